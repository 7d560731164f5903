"""Uploaded files: kept between preview and import, and read by a worker where there is one."""

import logging
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from typing import IO, Any

from django.core.exceptions import ObjectDoesNotExist
from django.core.files import File
from django.db import DatabaseError, connections
from django.db.models import F, QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from kt_plugin.errors import InvalidInput, KTError, NotFound
from kt_plugin.limits import UNSTORABLE
from kt_plugin.models import Course, ImportKind, StagedUpload, UploadPart, UploadStatus, sql
from kt_plugin.services import workers
from kt_plugin.sources.files import history, placing
from kt_plugin.sources.files.choices import Choices
from kt_plugin.sources.files.outcomes import Outcome
from kt_plugin.sources.files.quizzes import WhichQuiz

logger = logging.getLogger("kt_plugin")

UPLOAD_BYTES = 500_000_000
PART_BYTES = 2_000_000
# For each user and course. A further upload pushes the oldest out.
UPLOADS_WAITING = 10
KEPT_FOR = timedelta(days=1)
SILENT_FOR = timedelta(minutes=2)
SECONDS_BETWEEN_REPORTS = 0.5
# Of a file's top, on each side of its header.
ROWS_SHOWN, COLUMNS_SHOWN, CELL_SHOWN = 5, 200, 200


def stage(course: Course, kind: str, file: Any, user: Any) -> StagedUpload:
    """Keep one of Django's uploaded files."""
    if file.size > UPLOAD_BYTES:
        message = _("The file is over the limit of %d MB. Compress it with gzip, or use the kt_import command.")
        raise InvalidInput(message % (UPLOAD_BYTES // 1_000_000), "file")
    with sql.writing():
        theirs = StagedUpload.objects.filter(course=course, created_by=user.pk).order_by("-pk")
        StagedUpload.objects.filter(pk__in=list(theirs.values_list("pk", flat=True)[UPLOADS_WAITING - 1 :])).delete()
        theirs.filter(file_name=history.file_name(file), status=UploadStatus.REFUSED).delete()
        upload = theirs.create(course=course, kind=kind, file_name=history.file_name(file), created_by_id=user.pk)
        file.seek(0)
        while part := file.read(PART_BYTES):
            UploadPart.objects.create(upload=upload, content=part)
    return upload


def discard(upload: StagedUpload) -> None:
    StagedUpload.objects.filter(pk=upload.pk).delete()


def expire() -> None:
    StagedUpload.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()


def request(upload: StagedUpload, choices: dict[str, Any], *, dry_run: bool) -> None:
    """Start the preview or the import. `choices` are the arguments of `Choices.of`."""
    Choices.of(**choices)
    fresh = {"status": UploadStatus.WAITING, "step": "", "progress": 0, "heard_at": timezone.now(), "result": {}}
    if _as_it_was(upload).update(choices=choices, dry_run=dry_run, job=F("job") + 1, **fresh):
        sql.after_commit(workers.submit, run_upload, upload.pk, upload.job + 1, translation.get_language())


def is_silent(upload: StagedUpload) -> bool:
    """Whether its worker may have died. Running it again is safe, since the same file twice adds nothing."""
    return timezone.now() - upload.heard_at > SILENT_FOR


def _as_it_was(upload: StagedUpload) -> QuerySet[StagedUpload]:
    return StagedUpload.objects.filter(pk=upload.pk, job=upload.job)


def run_upload(upload_id: int, job: int, language: str | None) -> None:
    waiting = StagedUpload.objects.filter(pk=upload_id, job=job)
    if not waiting.filter(status=UploadStatus.WAITING).update(status=UploadStatus.RUNNING) or not (
        upload := waiting.first()
    ):
        return
    with translation.override(language):
        try:
            result: dict[str, Any] = {"outcome": _run(upload).as_dict()}
            status = UploadStatus.PREVIEWED if upload.dry_run else UploadStatus.DONE
        except KTError as refusal:
            status, result = UploadStatus.REFUSED, _explained(refusal)
        except Exception:
            logger.exception("Upload %s failed.", upload.pk)
            status, result = (
                UploadStatus.REFUSED,
                {"error": _("Something went wrong, and it has been logged. Try again.")},
            )
        if status != UploadStatus.DONE:
            result |= _top(upload, result.get("outcome", {}).get("reading", {}).get("header_line"))
    if waiting.update(status=status, result=result) and status == UploadStatus.DONE:
        upload.parts.all().delete()


def _explained(refusal: KTError) -> dict[str, Any]:
    return {"error": str(refusal), "choices": list(getattr(refusal, "choices", [getattr(refusal, "field", None)]))}


def _top(upload: StagedUpload, found: int | None) -> dict[str, Any]:
    """The file's first rows by their lines, less an erased student's, for the user to say what the columns are."""
    from kt_plugin.formats.tables import first_rows  # Loads pandas.

    try:
        with _opened(upload) as file:
            rows, line = first_rows(file, Choices.of(**upload.choices).reading)
    except KTError:
        return {}
    line = upload.choices.get("header_line", line if found is None else found)
    rows = [row for row in rows if row.line <= line][-ROWS_SHOWN:] + [row for row in rows if row.line > line][
        :ROWS_SHOWN
    ]
    cells = {row.line: [UNSTORABLE.sub("?", name[:CELL_SHOWN]) for name in row.names[:COLUMNS_SHOWN]] for row in rows}
    gone = placing.find_people(upload.course, list({cell for row in cells.values() for cell in row} - {""})).erased
    top = [[number, row] for number, row in cells.items() if number == line or gone.keys().isdisjoint(row)]
    return {"top": top, "header_line": line}


def _run(upload: StagedUpload) -> Outcome:
    from kt_plugin.sources.files import logs, qmatrix, rosters  # These load pandas.

    choices = Choices.of(**upload.choices, ask=upload.dry_run)
    given: dict[str, Any] = {"user": upload.created_by, "dry_run": upload.dry_run}
    with _opened(upload) as file:
        if upload.kind != ImportKind.ANSWERS:
            run = rosters.import_roster if upload.kind == ImportKind.ROSTER else qmatrix.import_qmatrix
            return run(file, upload.course, choices, **given)
        try:
            return logs.import_log(file, upload.course, choices, progress=_Reporter(upload), **given)
        except WhichQuiz as question:
            if not upload.dry_run:
                raise
            # The preview is of the likeliest answer, and the page asks.
            upload.choices["quiz"] = question.name
    return _run(upload)


@contextmanager
def _opened(upload: StagedUpload) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as file:
        try:
            for part in list(upload.parts.order_by("pk").values_list("pk", flat=True)):
                file.write(UploadPart.objects.get(pk=part).content)
            _as_it_was(upload).only("pk").get()
        except ObjectDoesNotExist:
            raise NotFound(_("The upload is gone.")) from None
        yield File(file, upload.file_name)


class _Reporter:
    """Tells the page how far a job is. During the import's transaction that takes a connection of its own."""

    def __init__(self, upload: StagedUpload) -> None:
        self.upload, self.last = upload, ("", 0.0)

    def __call__(self, step: str, done: float) -> None:
        if step == self.last[0] and time.monotonic() < self.last[1] + SECONDS_BETWEEN_REPORTS:
            return
        self.last, own = (step, time.monotonic()), sql.connection()
        if not own.in_atomic_block:
            _as_it_was(self.upload).update(step=step, progress=done, heard_at=timezone.now())
        elif own.vendor != "sqlite":  # SQLite has one writer at a time.
            statement = "UPDATE kt_plugin_stagedupload SET step = %s, progress = %s, heard_at = %s WHERE id = %s"
            values: list[Any] = [step, done, own.ops.adapt_datetimefield_value(timezone.now()), self.upload.pk]
            with (
                suppress(DatabaseError),
                closing(connections.create_connection(own.alias)) as other,
                other.cursor() as cursor,
            ):
                cursor.execute(statement, values)
