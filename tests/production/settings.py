"""Settings of the processes that these tests start: the example site on the running test's database."""

import os

from tutor_site.settings import *  # noqa: F403
from tutor_site.settings import DATABASES, INSTALLED_APPS

DATABASES["default"]["NAME"] = os.environ["KT_TEST_DATABASE"]
# As on a host that has not set it.
DATABASES["default"].get("OPTIONS", {}).pop("transaction_mode", None)
INSTALLED_APPS = [*INSTALLED_APPS, "tests.production.pauses"]
EMAIL_BACKEND = "django.core.mail.backends.filebased.EmailBackend"
EMAIL_FILE_PATH = os.path.join(os.environ["KT_TEST_FOLDER"], "mail")
