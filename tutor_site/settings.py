"""Settings of the example site. It reads DATABASE_URL, CELERY_BROKER_URL, SECRET_KEY, ALLOWED_HOSTS and DEBUG."""

import os
from pathlib import Path
from typing import Any

import dj_database_url

from tutor_site.secret import stored_secret

BASE_DIR = Path(__file__).resolve().parent.parent
# Holds the SQLite database and the generated secret key.
VAR_DIR = BASE_DIR / "var"
VAR_DIR.mkdir(mode=0o700, exist_ok=True)

SECRET_KEY = os.environ.get("SECRET_KEY") or stored_secret(VAR_DIR / "secret-key")
DEBUG = os.environ.get("DEBUG") == "1"
ALLOWED_HOSTS = os.environ.get("ALLOWED_HOSTS", "localhost,127.0.0.1,[::1]").split(",")
# The weekly email is printed, and goes nowhere.
EMAIL_BACKEND = "django.core.mail.backends.console.EmailBackend"

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "rest_framework",
    "rest_framework.authtoken",
    "kt_plugin",
    "tutor_site.practice",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "tutor_site.middleware.content_security_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
ROOT_URLCONF = "tutor_site.urls"
WSGI_APPLICATION = "tutor_site.wsgi.application"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "home"
STATIC_URL = "static/"
TIME_ZONE = "UTC"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

_database: Any = dj_database_url.config(default=f"sqlite:///{VAR_DIR / 'site.sqlite3'}", conn_max_age=60)
if _database["ENGINE"].endswith("sqlite3"):
    # Lets pages read while a rebuild writes, and lets writers queue.
    _database["OPTIONS"] = {
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
    }
DATABASES = {"default": _database}

CELERY_BROKER_URL = os.environ.get("CELERY_BROKER_URL")
CELERY_TASK_ALWAYS_EAGER = not CELERY_BROKER_URL

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "rest_framework.authentication.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"console": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
}

KT_PLUGIN = {
    "NIGHTLY_AT": "02:30",
    "SOURCES": [
        {
            "model": "practice.Answer",
            "course": "section.key",
            "student": "user",
            "problem": "question.key",
            "correct": "correct",
            "timestamp": "answered_at",
            "duration": "took",
        }
    ],
    "COURSES": [
        {
            "model": "practice.Section",
            "course": "key",
            "title": "title",
            "curriculum": "unit.key",
            "curriculum_title": "unit.title",
        }
    ],
    "INSTRUCTORS": [{"model": "practice.Section", "course": "key", "user": "teachers"}],
    "ROSTER": [{"model": "practice.Section", "course": "key", "student": "students"}],
    "PROBLEMS": [
        {
            "model": "practice.Question",
            "curriculum": "unit.key",
            "problem": "key",
            "title": "text",
            "skills": "topics.key",
            "skill_title": "topics.title",
        }
    ],
}
