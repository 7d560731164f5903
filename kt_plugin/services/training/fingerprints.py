"""Tells, in a few aggregate queries, whether a curriculum's data has changed."""

import hashlib
from typing import Any

from django.db.models import BigIntegerField, Count, F, Func, Q, Sum
from django.db.models.functions import Cast

from kt_plugin.models import Attempt, Problem
from kt_plugin.services.content import Tag


class Seconds(Func):
    """A time as whole seconds from some origin."""

    output_field = BigIntegerField()
    template = "date_part('epoch', %(expressions)s)::bigint"

    def as_mysql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, template="TO_SECONDS(%(expressions)s)")

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template="CAST(julianday(%(expressions)s) * 86400 AS INTEGER)")


def fingerprint(curriculum: int) -> str:
    """A digest of the curriculum's log and tags. It also moves for writes in plain SQL, which no signal announces."""
    # Weighting by id tells a swap of two rows' values from no change. The modulus keeps sums within 64 bits.
    weight = F("pk") % 1009 + 1
    columns = ("student", "problem", "attempt_number", "hints", "duration")
    attempts = Attempt.objects.filter(course__curriculum=curriculum).aggregate(
        count=Count("pk"),
        ids=Sum("pk"),
        right=Sum("pk", filter=Q(correct=True)),
        scores=Sum(weight * Cast(F("score") * 1_000_000, BigIntegerField()), output_field=BigIntegerField()),
        times=Sum(weight * (Seconds("timestamp") % 100_003), output_field=BigIntegerField()),
        **{f"{name}s": Sum(weight * Cast(name, BigIntegerField()), output_field=BigIntegerField()) for name in columns},
    )
    tags = Tag.objects.filter(problem__curriculum=curriculum).aggregate(
        count=Count("pk"), pairs=Sum((F("problem") % 100_003 + 1) * F("skill"), output_field=BigIntegerField())
    )
    described = Problem.objects.filter(curriculum=curriculum).values_list(*Problem.DESCRIPTORS).annotate(ids=Sum("pk"))
    set_aside = Problem.objects.filter(curriculum=curriculum, set_aside=True).order_by("pk").values_list("pk")
    facts = (attempts, tags, [*sorted(row for row in described if any(row[:-1])), *set_aside])
    return hashlib.sha256(repr(facts).encode()).hexdigest()
