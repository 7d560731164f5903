"""Brings stored rows into line with partial credit as evidence. States are replayed when they are next needed."""

from typing import Any

from django.db import migrations
from django.db.models import Count, F, Q, Sum

TOLERANCE = 1e-6


def count_partial_credit(apps: Any, schema_editor: Any) -> None:
    def rows(model: str) -> Any:
        return apps.get_model("kt_plugin", model).objects.using(schema_editor.connection.alias)

    partial = rows("Attempt").filter(score__isnull=False)
    nearly_full, mostly_right = Q(score__gte=1 - TOLERANCE), Q(score__gt=0.5)

    for derived in ("Flag", "ErrorScore"):
        rows(derived).filter(attempt__in=partial.filter(mostly_right)).delete()

    states = rows("StudentState")
    states.update(errors=F("attempts") - F("right_answers"), total_score=F("right_answers"))
    counted = partial.filter(retry=False, pending=0).values_list("student")
    for student, full, no_errors, total in counted.annotate(
        full=Count("pk", filter=nearly_full), no_errors=Count("pk", filter=mostly_right), total=Sum("score")
    ):
        states.filter(pk=student).update(
            right_answers=F("right_answers") + full,
            errors=F("errors") - no_errors,
            total_score=F("total_score") + total,
        )

    partial.filter(nearly_full).update(correct=True, score=None)
    # Undoing an import compares these texts with the marks that are stored.
    regrades = rows("Change").filter(aspect="MARK")
    for column in ("before", "after"):
        for mark in set(regrades.values_list(column, flat=True)):
            if float(mark) >= 1 - TOLERANCE:
                regrades.filter(**{column: mark}).update(**{column: "1.0"})


class Migration(migrations.Migration):
    dependencies = [("kt_plugin", "0002_criterion_and_marks")]

    operations = [migrations.RunPython(count_partial_credit, migrations.RunPython.noop)]
