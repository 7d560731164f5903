"""The further keys that imports give students, such as the email address beside a name."""

from collections.abc import Mapping

from kt_plugin.models import Change, FormerKey, Import, sql
from kt_plugin.services.history import Aspect
from kt_plugin.sources.files import placing


def keep(record: Import, aliases: Mapping[str, str], ids: Mapping[str, int]) -> None:
    """`ids` has the students whom the import took. It notes the aliases that it made or used, for an undo."""
    wanted = {alias: ids[key] for alias, key in aliases.items() if key in ids}
    taken = placing.find_people(record.course, list(wanted))
    new = {alias: pk for alias, pk in wanted.items() if alias not in taken.ids and alias not in taken.moved}
    rows = (FormerKey(course=record.course, key=alias, student_id=pk) for alias, pk in new.items())
    FormerKey.objects.bulk_create(rows, 2000, ignore_conflicts=True)
    earlier = Aspect.KEY.changes().filter(source__course=record.course_id).values_list("after", "student").distinct()
    used = [(alias, pk) for alias, pk in earlier if alias in ids or alias in wanted]
    rows_noted = [
        (record.pk, Aspect.KEY.name, record.last_attempt, pk, "", alias) for alias, pk in (*new.items(), *used)
    ]
    sql.insert(Change, ["source_id", "aspect", "last_attempt", "student_id", "before", "after"], rows_noted)


def take_back(record: Import) -> None:
    """Those that no other import used."""
    noted = Aspect.KEY.changes().filter(source__course=record.course_id).values_list("student", "after")
    going = set(noted.filter(source=record)) - set(noted.exclude(source=record))
    for batch in sql.batches(alias for _student, alias in going):
        FormerKey.objects.filter(course=record.course_id, student__course=record.course_id, key__in=batch).delete()
