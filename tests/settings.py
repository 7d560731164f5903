"""The example site, on the database that DATABASE_URL names. Each test process makes a database of its own."""

import os
import tempfile
from pathlib import Path

from tutor_site.settings import *  # noqa: F403
from tutor_site.settings import DATABASES

_name = f"test_kt_{os.getpid()}"
_database = DATABASES["default"]
# On SQLite it is a file, which the processes that tests start can open too.
_is_sqlite = _database["ENGINE"].endswith("sqlite3")
_database["TEST"] = {"NAME": str(Path(tempfile.gettempdir()) / f"{_name}.sqlite3") if _is_sqlite else _name}
if _database["ENGINE"].endswith("mysql"):
    _database["TEST"]["CHARSET"] = "utf8mb4"

CELERY_BROKER_URL = None
CELERY_TASK_ALWAYS_EAGER = True
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

if os.environ.get("KT_REPLICA"):
    DATABASES["replica"] = {**_database, "ATOMIC_REQUESTS": False, "TEST": {"MIRROR": "default"}}
    DATABASE_ROUTERS = ["tests.replica.Router"]
