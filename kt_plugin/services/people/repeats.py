"""The sittings of a Moodle quiz that came both by xAPI and in an export. Whichever came first stands, whole.

A statement has no question number and an export has no question id, so single answers cannot be paired.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from kt_plugin.formats.keys import JOINT, moodle_quiz_of, name_words, split
from kt_plugin.models import Alias, Attempt, Student, Verdict, XapiQuiz, sql
from kt_plugin.models.fields import in_seconds
from kt_plugin.models.xapi import EVENT_PREFIX

# An export cuts the time to the minute, and Moodle logs the event a moment after it.
LATEST_SECONDS = 65
# An export has its downloader's time zone.
QUARTER_HOUR, DAY = 900, 86_400
# So many sittings with one shift show a time zone, whatever the quiz is called.
FEWEST_AGREEING = 3
_EXPORTED = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d ?){2}")


class Given(NamedTuple):
    """An answer. `ref` is whatever the caller knows it by."""

    ref: Any
    student: int
    problem: str
    event_id: str
    time: float
    correct: bool


@dataclass(eq=False)
class Sitting:
    student: int
    # An export's name for it, or its address in Moodle.
    quiz: str
    time: float
    answers: list[Given] = field(default_factory=list)

    @property
    def refs(self) -> list[Any]:
        return [each.ref for each in self.answers]

    @property
    def right(self) -> int:
        return sum(each.correct for each in self.answers)


class Sittings(NamedTuple):
    sent: list[Sitting]
    exported: list[Sitting]


def sittings_in(answers: Iterable[Given]) -> Sittings:
    """Other answers than a Moodle quiz's are passed over."""
    sent: dict[Any, Sitting] = {}
    exported: dict[Any, Sitting] = {}
    for each in answers:
        if each.event_id.startswith(EVENT_PREFIX) and (quiz := moodle_quiz_of(each.problem)):
            side, key, time = sent, str(each.time), each.time
        elif each.event_id.startswith(each.problem + JOINT) and _EXPORTED.match(key := split(each.event_id)[-1]):
            side, quiz, time = exported, split(each.problem)[0], each.time // 60 * 60
        else:
            continue
        side.setdefault((each.student, quiz, key), Sitting(each.student, quiz, time)).answers.append(each)
    return Sittings(list(sent.values()), list(exported.values()))


def stored(students: Iterable[int], near: Collection[datetime] = (), *, only_sent: bool = False) -> Sittings:
    """The students' sittings, by attempt id: all, or those that could be at one of these times in some zone."""
    is_sent = Q(event_id__startswith=EVENT_PREFIX)
    attempts = Attempt.objects.filter(is_sent if only_sent else is_sent | Q(event_id__contains=JOINT))
    if near:
        attempts = attempts.filter(timestamp__range=(min(near) - timedelta(days=1), max(near) + timedelta(days=1)))
    columns = ("pk", "student", "problem__key", "event_id", "timestamp", "correct")
    return sittings_in(
        Given(pk, student, problem, event, in_seconds(time), correct)
        for batch in sql.batches(students)
        for pk, student, problem, event, time, correct in attempts.filter(student__in=batch).values_list(*columns)
        if time and event
    )


def quiz_titles(*courses: int) -> dict[str, str]:
    return dict(XapiQuiz.objects.filter(course__in=courses).order_by("pk").values_list("address", "title"))


def is_same_name(title: str, exported: str) -> bool:
    """An export's file has the course's name around the quiz's."""
    words = name_words(title)
    return bool(words) and words <= name_words(exported)


def pair(sent: list[Sitting], exported: list[Sitting], titles: Mapping[str, str]) -> dict[Sitting, Sitting]:
    """For each sitting that was sent and is also among the exported, that one."""
    by_student = defaultdict(list)
    for each in exported:
        by_student[each.student].append(each)
    candidates = []
    for one in sent:
        for other in by_student[one.student]:
            quarters, late = divmod(one.time - other.time, QUARTER_HOUR)
            if late < LATEST_SECONDS and abs(one.time - other.time) < DAY:
                candidates.append((quarters, is_same_name(titles.get(one.quiz, ""), other.quiz), one, other))
    agreeing = Counter((quarters, one.quiz, other.quiz) for quarters, _is_named, one, other in candidates)
    sizes = Counter(each.quiz for each in sent), Counter(each.quiz for each in exported)
    pairs: dict[Sitting, Sitting] = {}
    used: set[Sitting] = set()
    for quarters, is_named, one, other in sorted(candidates, key=lambda each: (each[0] != 0, not each[1])):
        count = agreeing[quarters, one.quiz, other.quiz]
        is_common = count >= max(FEWEST_AGREEING, min(sizes[0][one.quiz], sizes[1][other.quiz]) / 2)
        # Moodle sends no mark for some kinds of question, so an export may have more right answers, but not fewer.
        is_likely = is_named and not quarters % 2 and one.right <= other.right
        if one not in pairs and other not in used and (not quarters or is_common or (is_likely and _is_free(other))):
            pairs[one] = other
            used.add(other)
    return pairs


def _is_free(exported: Sitting) -> bool:
    """Whether no statements have been taken for it yet. Others, at another time, are then of a resit."""
    events = [each.event_id for each in exported.answers]
    aliases = Alias.objects.filter(attempt__student=exported.student, attempt__event_id__in=events)
    return not aliases.filter(event_id__startswith=EVENT_PREFIX).exists()


def stand_for(exported: Sitting, sent: Sitting) -> None:
    """The stored export answers to the statements' ids from now on. No undo takes it, since they brought it too."""
    holder = min(exported.refs)
    sql.insert(Alias, ["attempt_id", "event_id"], [(holder, each.event_id) for each in sent.answers])
    QuerySet.update(Attempt.objects.filter(pk__in=exported.refs), imported_by=None)


def drop_repeats(duplicate: Student, into: Student) -> None:
    """Before a merge. The later of two copies goes, unless only that one has verdicts."""
    theirs, ours = stored([duplicate.pk]), stored([into.pk])
    for sent, exported in ((theirs.sent, ours.exported), (ours.sent, theirs.exported)):
        if not (sent and exported):
            continue
        for each in sent:
            each.student = exported[0].student
        for both in pair(sent, exported, quiz_titles(duplicate.course_id, into.course_id)).items():
            going = max(both, key=lambda each: (not Verdict.objects.filter(pk__in=each.refs).exists(), min(each.refs)))
            if going is both[0]:
                stand_for(both[1], going)
            QuerySet.delete(Attempt.objects.filter(pk__in=going.refs))
