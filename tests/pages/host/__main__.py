import sys

import django
from django.conf import settings
from django.core.management import call_command

CONTRIB = ["admin.apps.SimpleAdminConfig", "auth", "contenttypes", "sessions", "messages", "staticfiles"]
PROCESSORS = ["template.context_processors.request", "contrib.auth.context_processors.auth"]
settings.configure(
    SECRET_KEY="only for this test",
    ALLOWED_HOSTS=["testserver"],
    INSTALLED_APPS=["tests.pages.host", "kt_plugin", *(f"django.contrib.{name}" for name in CONTRIB)],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.auth.middleware.LoginRequiredMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {
                "context_processors": [
                    f"django.{name}" for name in (*PROCESSORS, "contrib.messages.context_processors.messages")
                ]
            },
        }
    ],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:", "ATOMIC_REQUESTS": True}},
    MIGRATION_MODULES=dict.fromkeys(["admin", "auth", "contenttypes", "kt_plugin"]),
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    AUTH_USER_MODEL="host.Member",
    ROOT_URLCONF="tests.pages.host.urls",
    STATIC_URL="static/",
    USE_TZ=False,
    TIME_ZONE="Asia/Tokyo",
    # A decimal comma, and a point between thousands, which must stay out of ids and coordinates.
    LANGUAGE_CODE="de",
    USE_THOUSAND_SEPARATOR=True,
    KT_PLUGIN={"ADMIN_SITE": "tests.pages.host.office.site", "SIGN_IN_FORM": True},
)


def visit():
    import re

    from django.contrib import admin
    from django.contrib.auth.hashers import make_password
    from django.test import Client

    from kt_plugin.models import Course, Curriculum, Problem, Skill, Student
    from tests.pages.browsing import body, named_course, readable_pages
    from tests.pages.host.models import Member

    call_command("migrate", run_syncdb=True, verbosity=0, skip_checks=False)
    assert not admin.site.is_registered(Course)
    spare = Curriculum.objects.create(pk=5000, key="spare")
    Student.objects.create(pk=5000, course=Course.objects.create(pk=5000, key="spare", curriculum=spare), key="spare")
    for model in (Skill, Problem):
        model.objects.create(pk=5000, curriculum=spare, key="spare")
    teacher = Member.objects.create(email="a@example.org", password=make_password("a"), is_superuser=True)
    colleague = Member.objects.create(email="b@example.org")
    course, browser = named_course("c", "Class", teacher), Client()
    home = f"/kt/courses/{course.pk}/"

    login = browser.get(home).url
    assert login.startswith("/kt/sign-in/")
    assert "The host's banner" in body(browser.get(login))
    assert browser.post(login, {"username": teacher.email, "password": "a"}).url == home
    assert "Version 1" in body(browser.post(f"{home}health/retrain/", follow=True))
    for url in readable_pages(course, "/kt/") + readable_pages(course, "/admin/"):
        response = browser.get(url)
        assert response.status_code == 200, url
        assert ("The host's banner" in body(response)) == url.startswith("/kt/"), url
        assert not re.search(r'(href|value|name)="[^"]*\b5\.\d\d\d|(width|x)="\d+,', body(response)), url
    added = browser.post(f"{home}settings/instructors/add/", {"username": colleague.email}, follow=True)
    assert body(added).count("is now an instructor") == 1
    browser.post(f"{home}settings/instructors/remove/", {"user": colleague.pk})
    assert list(course.instructors.all()) == [teacher]
    browser.post("/kt/sign-out/")
    assert browser.get(home).url == login


django.setup()
assert "numpy" not in sys.modules
visit()
