import os
import time
from datetime import timedelta
from pathlib import Path

from kt_plugin.services.states import rebuilding, store
from kt_plugin.services.training import fitting, leases

FOLDER = Path(os.environ["KT_TEST_FOLDER"])


def pausing(point, function):
    """While the file hold-POINT exists, wait after the function, and say so in at-POINT-PID."""

    def paused(*args, **kwargs):
        result = function(*args, **kwargs)
        while (FOLDER / f"hold-{point}").exists():
            (FOLDER / f"at-{point}-{os.getpid()}").touch()
            time.sleep(0.05)
        return result

    return paused


leases.LEASE = timedelta(seconds=4)
rebuilding.CHUNK_STUDENTS = 3
fitting.fit = pausing("fit", fitting.fit)
rebuilding.read_stored = pausing("read", rebuilding.read_stored)
store.write = pausing("write", store.write)
