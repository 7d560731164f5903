"""Runs the import of a file for each course that it has students for, all in one transaction."""

from collections.abc import Callable, Mapping
from typing import Any

from kt_plugin.formats.people import Person
from kt_plugin.formats.report import tally
from kt_plugin.models import Course, Import, Student, sql
from kt_plugin.sources.files import sections
from kt_plugin.sources.files.choices import Choices
from kt_plugin.sources.files.outcomes import Outcome

NAMES_SHOWN = 40


class Classes:
    """`keys` has the file's students for each course."""

    def __init__(self, course: Course, people: Mapping[str, Person], choices: Choices, user: Any) -> None:
        self._course, self._people = course, people
        self._split, self.is_split = sections.chosen(course, people, choices, user)
        self.keys = self._split.keys if self._split and self.is_split else {course: list(people)}

    def outcome(self, parts: Mapping[Course, Outcome], size: Callable[[list[str]], int]) -> Outcome:
        """That of the whole file. `size` counts what some students have in it."""
        whole = Outcome.of_parts(parts) if self.is_split else parts[self._course]
        if self._split:
            whole.elsewhere = sum(len(keys) for course, keys in self._split.keys.items() if course != self._course)
        if self._split and self.is_split:
            tally(whole.left_out, "unplaced", size(self._split.unplaced))
            whole.unplaced = [self._people[key].name or key for key in self._split.unplaced[:NAMES_SHOWN]]
            whole.together = [each.import_id for each in parts.values() if each.import_id]
            for record in Import.objects.filter(pk__in=whole.together):
                record.outcome["together"] = whole.together
                record.save(update_fields=["outcome"])
        return whole


def inactive_among(ids: Mapping[str, int]) -> dict[int, str]:
    """Their names, by id."""
    students = Student.objects.filter(active=False).order_by("pk")
    return {each.pk: str(each) for batch in sql.batches(ids.values()) for each in students.filter(pk__in=batch)}
