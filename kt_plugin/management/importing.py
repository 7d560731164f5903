"""What the commands that read a file share."""

import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from kt_plugin.formats import options as reading
from kt_plugin.formats.files import Source
from kt_plugin.models import Course
from kt_plugin.models.fields import clean_key
from kt_plugin.sources.files.outcomes import STEPS, Outcome, Progress


def add_file_arguments(parser: ArgumentParser, *, of_logs: bool = False) -> None:
    parser.add_argument("--course", metavar="KEY", required=True, help="created if it is new")
    parser.add_argument("--dry-run", action="store_true", help="report what would happen, and store nothing")
    reading.add_arguments(parser, of_logs=of_logs)


def add_student_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("finding the students").add_argument
    add("--split", action="store_true", help="send each student to their section's course on the same curriculum")
    add(
        "--match",
        action="append",
        metavar="KEY",
        help="take this new student for the one they look like; or all, or none",
    )


def source(file: str) -> Source:
    return sys.stdin.buffer if file == "-" else file


def reporter(course: str, write: Callable[[str], object]) -> Callable[[Outcome], None]:
    """Gives the function that prints the outcome. It names a new course, since that may be a typing error."""
    is_new = not Course.objects.filter(key=clean_key(course, "course")).exists()

    def report(outcome: Outcome) -> None:
        undo = f"To take this back: kt_undo {outcome.import_id}" + " --all-sections" * (len(outcome.together) > 1)
        last = "This was a dry run: nothing was stored." if outcome.dry_run else undo
        write("\n".join([str(outcome), *[f'The course "{course}" is new.'] * is_new, last]))

    return report


@contextmanager
def progress_bar(options: dict[str, Any]) -> Iterator[Progress]:
    """Shown only on a terminal."""
    shape = "{desc}{percentage:3.0f}%|{bar}| {elapsed}"
    with tqdm(total=1, disable=None if options["verbosity"] else True, leave=False, bar_format=shape) as bar:

        def show(step: str, done: float) -> None:
            bar.n = done
            bar.set_description(str(STEPS[step]))

        yield show
