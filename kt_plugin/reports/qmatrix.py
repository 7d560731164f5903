"""A curriculum's problems and their skills, as a table that imports again."""

import csv
import io

from kt_plugin.formats.qmatrix_rows import long_rows, wide_rows
from kt_plugin.models import Course, Problem


def qmatrix_text(course: Course, *, wide: bool = False) -> str:
    tags: dict[str, list[str]] = {}
    titles = {}
    problems = Problem.objects.filter(curriculum=course.curriculum_id, hidden=False)
    for key, title, skill in sorted(problems.values_list("key", "title", "skills__key")):
        tags.setdefault(key, []).extend([skill] if skill else [])
        titles[key] = title
    text = io.StringIO()
    csv.writer(text).writerows((wide_rows if wide else long_rows)(tags, titles))
    return text.getvalue()
