"""One of the processes that record at once: `python -m tests.production.recorder NUMBER`."""

import logging
import os
import random
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import django

PROCESSES, ATTEMPTS, STUDENTS = 8, 4000, 5


def events(process):
    """This process's share, and a tenth of its neighbour's, which both send at about the same moment."""
    for turn in range(ATTEMPTS // PROCESSES):
        yield turn * PROCESSES + process
        if turn % 10 == 0:
            yield turn * PROCESSES + (process + 1) % PROCESSES


def main(process):
    django.setup()
    from django.db import connection, transaction

    from kt_plugin import api

    failures = []
    handler = logging.Handler(logging.ERROR)
    handler.emit = failures.append
    logging.getLogger().addHandler(handler)
    folder = Path(os.environ["KT_TEST_FOLDER"])
    (folder / f"ready-{process}").touch()
    while len(list(folder.glob("ready-*"))) < PROCESSES:
        time.sleep(0.01)

    # Half stand for hosts with ATOMIC_REQUESTS, which on SQLite need transaction_mode IMMEDIATE.
    request = transaction.atomic if process % 2 and connection.vendor != "sqlite" else nullcontext
    for event in events(process):
        chance = random.Random(event)
        problem = chance.randrange(300)
        with request():
            api.record_attempt(
                course="c",
                student=f"live-{chance.randrange(STUDENTS)}",
                problem=f"live-{problem}",
                skills=[f"skill-0{1 + problem % 4}"],
                correct=chance.random() < 0.7,
                duration=chance.randrange(1, 60),
                attempt_number=1 + (chance.random() < 0.1),
                event_id=event,
            )
    return len(failures)


if __name__ == "__main__":
    sys.exit(min(main(int(sys.argv[1])), 1))
