"""Plain changes to records' own columns, such as titles and names. Nothing that is derived depends on those."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db.models import Model

from kt_plugin.models import Problem, sql
from kt_plugin.models.fields import clean_text
from kt_plugin.models.host import refuse_managed


def edit(record: Model, values: Mapping[str, Any]) -> None:
    """Save these columns alone, so that what another process changed meanwhile stays."""
    for name, given in values.items():
        value = clean_text(given, name).strip() if name in ("title", "name") else given
        if value != getattr(record, name):
            refuse_managed(f"{record._meta.model_name}.{name}", [record.pk])
        setattr(record, name, value)
    if values:
        record.save(update_fields=list(values))


def read_texts(model: Any, field: str, ids: Iterable[int]) -> dict[int, str]:
    found = (model.objects.filter(pk__in=batch).values_list("pk", field) for batch in sql.batches(ids))
    return {pk: text for rows in found for pk, text in rows}


def write_columns(model: Any, fields: Sequence[str], values: Mapping[int, Sequence[Any]]) -> None:
    """By id. `bulk_update` takes many times as long."""
    assignments = ", ".join(f"{sql.connection().ops.quote_name(field)} = %s" for field in fields)
    rows = [(*row, pk) for pk, row in sorted(values.items())]
    sql.execute_many(f"UPDATE {model._meta.db_table} SET {assignments} WHERE id = %s", rows)


def write_texts(model: Any, field: str, texts: Mapping[int, str]) -> set[int]:
    """Returns the ids of the records whose text was another."""
    changed = {pk: [texts[pk]] for pk, stored in read_texts(model, field, texts).items() if stored != texts[pk]}
    write_columns(model, [field], changed)
    return set(changed)


def set_problem_titles(curriculum: int, titles: Mapping[int, str]) -> int:
    """By problem id. Returns how many changed."""
    own = Problem.objects.filter(curriculum=curriculum, hidden=False, pk__in=titles).values_list("pk", flat=True)
    with sql.writing():
        changed = write_texts(Problem, "title", {pk: clean_text(titles[pk], "title").strip() for pk in own})
        refuse_managed("problem.title", changed)
    return len(changed)
