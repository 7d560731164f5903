"""The example site with no broker, on a scratch database that `scratch.py` makes."""

import os

from tutor_site.settings import *  # noqa: F403
from tutor_site.settings import DATABASES, LOGGING

DATABASES["default"]["NAME"] = os.environ.get("KT_SCRATCH_DATABASE", DATABASES["default"]["NAME"])
ALLOWED_HOSTS = ["testserver"]
LOGGING = {**LOGGING, "loggers": {"django.request": {"level": "ERROR"}}}
CELERY_BROKER_URL = None
CELERY_TASK_ALWAYS_EAGER = True
