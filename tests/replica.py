"""Django's documented primary and replica router, with a replica that refuses any query made during our writes.

The replica is a second connection to the test database. Set KT_REPLICA=1 to run the whole suite on it.
"""

import traceback

from django.db import connections
from django.db.backends.signals import connection_created
from django.dispatch import receiver

WRITERS = ("services/", "sources/", "receivers.py", "nightly.py")
WRITERS_IN_A_TRANSACTION = ("api/", "models/", "pages/views/", "pages/uploads/", "rest/resources/")


class Router:
    def db_for_read(self, model, **hints):
        return "replica"

    def db_for_write(self, model, **hints):
        return "default"

    def allow_relation(self, one, other, **hints):
        return True

    def allow_migrate(self, db, app_label, **hints):
        return db == "default"


def refuse_during_writes(execute, sql, *arguments):
    files = [frame.f_code.co_filename for frame, _line in traceback.walk_stack(None)]
    writers = WRITERS + (WRITERS_IN_A_TRANSACTION if connections["default"].in_atomic_block else ())
    if any(f"/kt_plugin/{writer}" in name for name in files for writer in writers):
        raise AssertionError(f"The replica was read during a write: {sql}")
    return execute(sql, *arguments)


@receiver(connection_created)
def watch(connection, **kwargs):
    if connection.alias == "replica" and refuse_during_writes not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, refuse_during_writes)
