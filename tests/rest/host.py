"""A host unlike the example site, run as a process with the argument "bare" or "opinionated". Prints what it saw."""

import json
import sys
import uuid
from base64 import b64encode

import django
from django.conf import settings
from django.core.management import call_command
from django.urls import include, path

APPS = ["django.contrib.auth", "django.contrib.contenttypes", "tests.rest.accounts", "kt_plugin"]
BARE = {
    "INSTALLED_APPS": APPS,
    "DATABASES": {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:", "ATOMIC_REQUESTS": True}},
    "TEMPLATES": [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
    "PASSWORD_HASHERS": ["django.contrib.auth.hashers.MD5PasswordHasher"],
    "MIGRATION_MODULES": dict.fromkeys(("auth", "contenttypes", "kt_plugin")),
    "AUTH_USER_MODEL": "accounts.Member",
    "ROOT_URLCONF": __name__,
    "ALLOWED_HOSTS": ["testserver"],
    "SECRET_KEY": uuid.uuid4().hex,
    "STATIC_URL": "/static/",
    "TIME_ZONE": "Asia/Tokyo",
}
OPINIONS = {
    "INSTALLED_APPS": [*APPS, "rest_framework", "drf_spectacular"],
    "USE_TZ": False,
    "CACHES": {"default": {"BACKEND": "django.core.cache.backends.dummy.DummyCache"}},
    "REST_FRAMEWORK": {
        "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAdminUser"],
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.StaticHTMLRenderer"],
        "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.FormParser"],
        "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
        "DEFAULT_FILTER_BACKENDS": ["rest_framework.filters.SearchFilter"],
        "DEFAULT_VERSIONING_CLASS": "rest_framework.versioning.NamespaceVersioning",
        "DEFAULT_THROTTLE_CLASSES": ["rest_framework.throttling.UserRateThrottle"],
        "DEFAULT_THROTTLE_RATES": {"user": "0/day"},
        "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
        "EXCEPTION_HANDLER": "builtins.print",
        "ALLOWED_VERSIONS": ["9"],
        "PAGE_SIZE": 1,
        "DATETIME_FORMAT": "%d.%m.%Y",
        "DATETIME_INPUT_FORMATS": ["%d.%m.%Y"],
        "COERCE_BIGINT_TO_STRING": True,
        "UNAUTHENTICATED_USER": None,
    },
    "SPECTACULAR_SETTINGS": {
        "TITLE": "The host's",
        "OAS_VERSION": "3.1.0",
        "CAMELIZE_NAMES": True,
        "COMPONENT_SPLIT_REQUEST": True,
        "ENFORCE_NON_BLANK_FIELDS": True,
        "GENERIC_ADDITIONAL_PROPERTIES": None,
        "SECURITY": [{"theirs": []}],
        "AUTHENTICATION_WHITELIST": [],
        "PARSER_WHITELIST": [],
    },
}
urlpatterns = []


def loaded(*modules):
    return [name for name in modules if name in sys.modules]


def use_the_api():
    from django.contrib.auth import get_user_model
    from django.contrib.auth.hashers import make_password
    from django.test import Client

    from kt_plugin import api

    def signed_in(email):
        password = uuid.uuid4().hex
        user = get_user_model().objects.create(email=email, password=make_password(password))
        return user, Client(headers={"Authorization": "Basic " + b64encode(f"{email}:{password}".encode()).decode()})

    (instructor, teacher), (student, pupil) = signed_in("teacher@example.com"), signed_in("pupil@example.com")
    api.add_instructor(course="c", user=instructor)
    api.link_student(course="c", student="s", user=student)
    answer = {"course": "c", "student": "s", "skills": ["add"], "timestamp": "2026-03-02T09:00:00Z"}
    teacher.post("/learning/attempts/batch/", [{**answer, "correct": True}] * 12, "application/json")
    receipt = teacher.post("/learning/attempts/", {**answer, "correct": False}, "application/json").json()
    verdict = teacher.put(f"/learning/verdicts/{receipt['id']}/", {"decision": "confirmed"}, "application/json").json()
    reads = ["mastery", "mastery/history", "predictions", "recommendations", "attempts", "flags", "flags/rates/skills"]
    return {
        "receipt": receipt,
        "given_by": verdict["given_by"],
        "rows": {
            name: len(
                teacher.get(f"/learning/{name}/?course=c" + "&student=s" * ("rates" not in name)).json()["results"]
            )
            for name in reads
        },
        "own": pupil.get("/learning/mastery/").json(),
        "error": teacher.get("/learning/mastery/?limit=0").json(),
        "statuses": [client.get("/learning/").status_code for client in (teacher, Client())],
        "schema": teacher.get("/learning/schema/").json(),
    }


def main(opinionated):
    settings.configure(**BARE | (OPINIONS if opinionated else {}))
    django.setup()
    urlpatterns.append(path("learning/", include("kt_plugin.rest.urls")))
    seen = {"loaded_by_urls": loaded("numpy", "rest_framework.views", "drf_spectacular.openapi")}
    call_command("migrate", run_syncdb=True, verbosity=0)
    seen |= use_the_api() | {"loaded_by_requests": loaded("pandas", "scipy", "sklearn", "numba")}
    if opinionated:
        from drf_spectacular.generators import SchemaGenerator

        seen["their_schema"] = SchemaGenerator().get_schema(public=True)
    print(json.dumps(seen))


if __name__ == "__main__":
    main(sys.argv[1] == "opinionated")
