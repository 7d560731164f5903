"""Takes answers out of the log for a corrected export, and puts them back as they were."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from django.contrib.auth import get_user_model
from django.core import serializers
from django.db.models import QuerySet

from kt_plugin.models import Alias, Attempt, Change, Course, Import, Pending, Verdict, Withdrawal, sql
from kt_plugin.services.attempts import writing
from kt_plugin.services.carrying import carry_over
from kt_plugin.services.history import NO, YES, Aspect, note
from kt_plugin.services.states import store


def set_aside(attempts: Collection[int]) -> None:
    for batch in sql.batches(attempts):
        hanging = defaultdict(list)
        for row in (*Verdict.objects.filter(attempt__in=batch), *Alias.objects.filter(attempt__in=batch)):
            hanging[vars(row)["attempt_id"]].append(row)
        Withdrawal.objects.bulk_create(
            Withdrawal(
                attempt=each.pk,
                student_id=each.student_id,
                problem_id=each.problem_id,
                event_id=each.event_id or "",
                imported_by=each.imported_by_id or 0,
                records=serializers.serialize("python", [each, *hanging[each.pk]]),
            )
            for each in Attempt.objects.filter(pk__in=batch)
        )
        changes = list(Change.objects.filter(attempt__in=batch))
        writing.remove(batch)
        Change.objects.bulk_create(changes)


def with_verdicts(record: Import) -> set[int]:
    """Those of the import's answers that are set aside with a verdict."""
    rows = Withdrawal.objects.filter(imported_by=record.pk).values_list("pk", "records")
    return {pk for pk, records in rows if any(each["model"] == Verdict._meta.label_lower for each in records)}


def put_back(course: Course, attempts: Iterable[int]) -> dict[int, int]:
    """Those of the attempts that are set aside, under their own ids. Returns them, each with its student."""
    students: dict[int, int] = {}
    for batch in sql.batches(attempts):
        withdrawals = list(Withdrawal.objects.filter(pk__in=batch, student__course=course))
        # A file or a host may have sent one again under its own id.
        taken = set(
            course.attempts.filter(event_id__in=[each.event_id for each in withdrawals]).values_list(
                "event_id", flat=True
            )
        )
        rows: dict[Any, list[Any]] = {Attempt: [], Verdict: [], Alias: []}
        for each in (each for each in withdrawals if each.event_id not in taken):
            each.records[0]["fields"] |= {"student": each.student_id, "problem": each.problem_id, "pending": Pending.NO}
            for found in serializers.deserialize("python", each.records, ignorenonexistent=True):
                rows[type(found.object)].append(found.object)
            students[each.pk] = each.student_id
        users = get_user_model()._base_manager.in_bulk({verdict.given_by_id for verdict in rows[Verdict]} - {None})
        for verdict in rows[Verdict]:
            verdict.given_by_id = verdict.given_by_id if verdict.given_by_id in users else None
        store.mark_stale({each.student_id for each in withdrawals})
        for model, objects in rows.items():
            QuerySet.bulk_create(model.objects.all(), objects)
        Withdrawal.objects.filter(pk__in=[each.pk for each in withdrawals]).delete()
        # The course may have been given other content since.
        carry_over(Attempt.objects.filter(pk__in=[each.pk for each in rows[Attempt]]), course.curriculum_id)
    return students


def withdraw(
    record: Import, going: Sequence[int], gone: Sequence[int], returned: Sequence[int], contained: np.ndarray
) -> None:
    """Set aside those that are `going`, and note the import's word on each answer that has ever been withdrawn."""
    set_aside(going)
    earlier = Aspect.PRESENT.changes().filter(source__course=record.course_id).values_list("attempt", flat=True)
    changes = dict.fromkeys(np.intersect1d(contained, list(earlier)).astype(int).tolist(), (YES, YES))
    for attempts, change in ((going, (YES, NO)), (gone, (NO, NO)), (returned, (NO, YES))):
        changes |= dict.fromkeys(attempts, change)
    note(record, Aspect.PRESENT, changes)
