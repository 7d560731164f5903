"""Imports the file that is named into the course "c", and waits halfway until the second file named is deleted."""

import sys
import time
from pathlib import Path

import django

if __name__ == "__main__":
    django.setup()
    from kt_plugin.sources.files import logs, storing
    from kt_plugin.sources.files.choices import Choices

    file, signal = map(Path, sys.argv[1:])

    def pause(step, done):
        if (step, done) == ("storing", 0.5):
            signal.touch()
            while signal.exists():
                time.sleep(0.05)

    storing.ROWS_AT_ONCE = 100
    print(logs.import_log(file, "c", Choices(), progress=pause).headline())
