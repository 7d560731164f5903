"""What the pages about one student share."""

from collections import Counter
from functools import cached_property

from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from kt_plugin.models import Course, Skill
from kt_plugin.models.status import criterion_of
from kt_plugin.pages import dates, names, wording
from kt_plugin.reports.carelessness import count_flags
from kt_plugin.reports.classroom import Tally
from kt_plugin.reports.mastery import Mastery, Progress, mastery_of
from kt_plugin.reports.standings import Standing


class OneStudent:
    """As of the page's date, and under the name to show."""

    def __init__(self, request: HttpRequest, course: Course, pk: int) -> None:
        self.course, self.at = course, dates.cutoff(request)
        self.record = get_object_or_404(course.students, pk=pk)
        names.label_students(request, course, [self.record])
        # The proficiency from which a skill is mastered.
        self.goal = float(criterion_of(course).mastered) / 100

    @cached_property
    def skills(self) -> dict[int, Skill]:
        """All of the curriculum's, by id."""
        skills = Skill.objects.filter(curriculum=self.course.curriculum_id).in_bulk()
        names.label_skills(self.course, skills.values())
        return skills

    @cached_property
    def standings(self) -> list[tuple[Skill, Standing]]:
        """The most urgent first."""
        found = [each for each in Standing.of(Progress.of([self.record.pk], self.at)) if each.skill in self.skills]
        found.sort(key=lambda each: (not each.is_stuck, wording.URGENT_FIRST.index(each.status), each.proficiency))
        return [(self.skills[each.skill], each) for each in found]

    @cached_property
    def mastery(self) -> list[Mastery]:
        return mastery_of(self.course, [self.record], self.at)

    @cached_property
    def flagged(self) -> set[int]:
        """The ids of the attempts whose flags count."""
        return set(count_flags(self.course, "pk", self.at, student=self.record))

    def tally(self) -> Tally:
        counts = Counter(standing.status.value for _skill, standing in self.standings)
        return Tally(*(counts[status] for status in Tally._fields))
