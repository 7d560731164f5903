"""Django's documented primary and replica router, with a replica that refuses any query made during our writes.

The replica is a second connection to the test database. Set KT_REPLICA=1 to run the whole suite on it.
"""

import traceback

from django.db import connections
from django.db.backends.signals import connection_created
from django.dispatch import receiver

WRITERS = ("kt_plugin/services/", "kt_plugin/sources/", "kt_plugin/receivers.py", "kt_plugin/nightly.py")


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
    ours = [
        frame.f_code.co_filename
        for frame, _line in traceback.walk_stack(None)
        if "/kt_plugin/" in frame.f_code.co_filename
    ]
    # A page renders the host's own records too, and only its writes are in question.
    in_transaction = connections["default"].in_atomic_block and any(
        "/pages/" not in name and "/admin.py" not in name for name in ours
    )
    if in_transaction or any(writer in name for name in ours for writer in WRITERS):
        raise AssertionError(f"The replica was read during a write: {sql}")
    return execute(sql, *arguments)


@receiver(connection_created)
def watch(connection, **kwargs):
    if connection.alias == "replica" and refuse_during_writes not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, refuse_during_writes)
