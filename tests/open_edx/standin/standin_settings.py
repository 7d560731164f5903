"""Built in the platform's steps, by its real loader. SERVICE_VARIANT is "lms" or "cms"."""

import os

from edx_django_utils.plugins import add_plugins, get_plugin_apps
from edx_django_utils.plugins.registry import DjangoAppRegistry

from tests import settings as ours

SERVICE_VARIANT = os.environ["SERVICE_VARIANT"]
PROJECT = f"{SERVICE_VARIANT}.djangoapp"
# The LTI tests install another plugin, which needs the real platform.
DjangoAppRegistry.get_available_plugins(PROJECT).pop("lti_consumer", None)

SECRET_KEY = "only for these tests"
USE_TZ, TIME_ZONE = True, "UTC"
DATABASES = {"default": {**ours.DATABASES["default"], "ATOMIC_REQUESTS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
ROOT_URLCONF = "standin_urls"
LOGIN_URL = "/login"
STATIC_URL = "/static/"
RETIRED_USERNAME_PREFIX = "retired__user_"
INSTALLED_APPS = [
    *(f"django.contrib.{name}" for name in ("admin", "auth", "contenttypes", "messages", "sessions", "staticfiles")),
    *("rest_framework", "courseware", "student", "course_overviews", "course_action_state", "submissions"),
    *get_plugin_apps(PROJECT),
]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
_processors = [
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "OPTIONS": {"loaders": ["django.template.loaders.app_directories.Loader"], "context_processors": _processors},
    }
]
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["rest_framework.authentication.SessionAuthentication"],
    "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
    "PAGE_SIZE": 10,
    "URL_FORMAT_OVERRIDE": None,
}
add_plugins(__name__, PROJECT, "common")

# As the site's own configuration file would.
KT_PLUGIN = {"MASTERED_FROM": 0.85}
add_plugins(__name__, PROJECT, "production")
