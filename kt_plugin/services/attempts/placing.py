"""From an answer's keys to the ids of its course, student and problem, creating whatever is new."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from django.contrib.auth import get_user_model
from django.utils.translation import gettext as _

from kt_plugin.errors import Conflict, KTError, NotFound
from kt_plugin.models import Course, Listing, Problem, Student, locks, sql
from kt_plugin.models.host import Account
from kt_plugin.models.log import TAG_JOIN
from kt_plugin.services import content, courses, edits
from kt_plugin.services.attempts.answer import Answer, Placed
from kt_plugin.services.content import Offer, ProblemKey
from kt_plugin.services.people import erased, finding
from kt_plugin.services.people.finding import Person, Place


class Sender(NamedTuple):
    """What whoever sends an answer may do."""

    # A teacher's answer does not follow a student who was moved, since their new course may be someone else's.
    is_host: bool = True
    # Whether to tag a stored problem, on which other people's courses may rely.
    may_tag: bool = True


HOST = Sender()
# An answer's event may be stored already, or its key may have been that of a student who left.
IS_KNOWN = """EXISTS (SELECT 1 FROM kt_plugin_attempt a WHERE a.course_id = c.id AND a.event_id = %(event)s)
    OR EXISTS (SELECT 1 FROM kt_plugin_alias x WHERE x.event_id = %(event)s) OR"""
IS_REUSED = "EXISTS (SELECT 1 FROM kt_plugin_formerkey f WHERE f.course_id = c.id AND f.key = s.key)"


class StudentErased(Conflict):
    def __init__(self) -> None:
        super().__init__(_("The student was erased after this answer."), "student")


def _claim(answer: Answer, course: str) -> erased.Claim:
    return erased.Claim((course, finding.key_of(answer.student)), answer.time, answer.event_id, answer.origin)


def were_erased(answers: Sequence[Answer], known: Mapping[str, Course]) -> list[bool]:
    if not erased.anyone():
        return [False] * len(answers)
    lasting = {key: course.lasting_key for key, course in known.items()}
    return erased.were_erased([_claim(answer, lasting.get(answer.course, answer.course)) for answer in answers])


def place_quickly(answer: Answer, sender: Sender) -> Placed | None:
    """In one query, the usual case: a known student, a known problem that needs no tagging, and a new event."""
    student: Any
    if answer.record is not None:
        column, student = "id", answer.record.pk
    elif isinstance(answer.student, Account):
        column, student = "user_id", get_user_model()._meta.pk.get_db_prep_value(answer.student.pk, sql.connection())
    else:
        column, student = "key", answer.student
    rows = sql.fetch(
        f"""SELECT c.id, s.id, p.id, s.name, c.hashed_key, EXISTS (SELECT 1 FROM kt_plugin_erasurekey),
        c.key_chosen AND NOT s.from_host, {IS_KNOWN if answer.event_id else ""} {IS_REUSED},
        (SELECT k.key FROM kt_plugin_skill k WHERE k.id = t.skill_id)
        FROM kt_plugin_course c JOIN kt_plugin_student s ON s.course_id = c.id AND s.{column} = %(student)s
        JOIN kt_plugin_problem p ON p.curriculum_id = c.curriculum_id AND p.key = %(key)s AND p.hidden = %(hidden)s
        {TAG_JOIN} WHERE c.key = %(course)s""",
        {"student": student, "course": answer.course, "event": answer.event_id, **answer.problem._asdict()},
    )
    if not rows or rows[0][-2]:
        return None
    course, student, problem, name, hashed_key, any_erased, is_teachers, *_rest = rows[0]
    tags = tuple(sorted(row[-1] for row in rows if row[-1] is not None))
    if (answer.skills and not tags) or (answer.student_name and not name) or (is_teachers and sender.is_host):
        return None
    could_be_old = any_erased and (answer.event_id or answer.details["timestamp"])
    if could_be_old and erased.were_erased([_claim(answer, hashed_key or answer.course)])[0]:
        return None
    placed = Placed(answer, course, student, problem, tags)
    return placed if _kept([placed]) else None


def _kept(results: Sequence[Placed | KTError]) -> bool:
    placed = [each for each in results if isinstance(each, Placed)]
    has_events = any(each.answer.event_id for each in placed)
    students, problems = {each.student_id for each in placed}, {each.problem_id for each in placed}
    return locks.keep_rows(Student, students, has_events=has_events) and locks.keep_rows(Problem, problems)


def place(answers: Sequence[Answer], sender: Sender = HOST, *, past: bool = False) -> list[Placed | KTError]:
    """Each answer's place, or why it has none. Call it inside a transaction.

    The roster is read before `past` answers, so a student who is new to a course that has one has left that course.
    """
    if not past and (survey := _Survey(answers, sender)).is_complete() and _kept(results := survey.results()):
        return results
    wanted = {course.curriculum_id for course in courses.ensure_courses(each.course for each in answers).values()}
    held: set[int] = set()
    # While we waited, a course or a student may have moved to a curriculum whose lock we lack.
    while True:
        locks.lock_curricula(wanted - held)
        held |= wanted
        survey = _Survey(answers, sender)
        if (wanted := survey.curricula()) <= held:
            break
    rosters = Listing.objects.exclude(student=None).values_list("course", flat=True).distinct()
    survey.complete(inactive_in=set(rosters) if past else set())
    results = survey.results()
    if not past:
        _kept(results)
    return results


class _Survey:
    """What is stored of some answers' courses, students and problems. Answers are known by their place in the list."""

    def __init__(self, answers: Sequence[Answer], sender: Sender) -> None:
        self.answers, self.sender = answers, sender
        self.courses = courses.find_courses(answer.course for answer in answers)
        ids = {key: course.pk for key, course in self.courses.items()}
        self.people: list[Person] = [(ids.get(answer.course, 0), answer.student) for answer in answers]
        self.places = finding.find(set(self.people))
        left = finding.Departed(set(self.people))
        # An answer that a student took along is theirs, whoever has their key now.
        self.taken_along = {
            index: place
            for index, (answer, person) in enumerate(zip(answers, self.people, strict=True) if left else ())
            if (place := left.holder(person, answer.problem.key, answer.time, answer.event_id))
        }
        self.refusals: dict[int, KTError] = {
            index: refusal
            for index, is_erased in enumerate(were_erased(answers, self.courses))
            if (refusal := self._refusal(index, is_erased))
        }
        if sender.is_host and (chosen := [course.pk for course in self.courses.values() if course.key_chosen]):
            finding.mark_as_hosts(at.student for at in self.places.values() if at.course in chosen)
        self.problems: dict[int, dict[ProblemKey, int]] = {}
        self.tags: dict[int, tuple[str, ...]] = {}

    def _place(self, index: int) -> Place | None:
        return self.taken_along.get(index) or self.places.get(self.people[index])

    def _refusal(self, index: int, is_erased: bool) -> KTError | None:
        answer, person, at = self.answers[index], self.people[index], self._place(index)
        if is_erased:
            return StudentErased()
        if answer.record and not (at and finding.is_same(answer.record, self.courses[answer.course], at)):
            return NotFound(_('There is no student "%s".') % answer.student)
        if at and at.course != person[0] and not self.sender.is_host:
            return Conflict(_("The student has moved to another course."), "student")
        return None

    def _taken(self) -> Iterator[tuple[Answer, Person, Place | None]]:
        for index, (answer, person) in enumerate(zip(self.answers, self.people, strict=True)):
            if index not in self.refusals:
                yield answer, person, self._place(index)

    def _offers(self) -> dict[int, list[Offer]]:
        offers = defaultdict(list)
        for answer, _person, at in self._taken():
            if at:
                offers[at.curriculum].append((answer.problem, answer.skills))
        return offers

    def curricula(self) -> set[int]:
        return {course.curriculum_id for course in self.courses.values()} | {
            at.curriculum for at in (*self.places.values(), *self.taken_along.values())
        }

    def is_complete(self) -> bool:
        """Whether nothing has to be created, named or tagged."""
        if not all(at and (at.name or not answer.student_name) for answer, _person, at in self._taken()):
            return False
        for curriculum, offers in self._offers().items():
            wanted = content.first_skills(offers)
            ids = self.problems[curriculum] = content.find_problems(curriculum, wanted)
            self.tags |= content.read_tags(ids.values())
            if any(key not in ids or (skills and ids[key] not in self.tags) for key, skills in wanted.items()):
                return False
        return True

    def complete(self, inactive_in: set[int]) -> None:
        """Under the locks of `curricula`."""
        names: dict[Person, str] = {}
        for answer, person, at in self._taken():
            if at == self.places.get(person):
                names[person] = names.get(person) or answer.student_name
        unnamed = {
            at.student: name for each, name in names.items() if name and (at := self.places.get(each)) and not at.name
        }
        edits.write_texts(Student, "name", unnamed)
        if newcomers := {person: name for person, name in names.items() if person not in self.places}:
            self.places |= finding.enrol(newcomers, from_host=self.sender.is_host, inactive_in=inactive_in)
        for curriculum, offers in sorted(self._offers().items()):
            ensured = content.ensure_problems(curriculum, offers, may_tag=self.sender.may_tag)
            self.problems[curriculum] = ensured.ids
            self.tags |= ensured.tags

    def results(self) -> list[Placed | KTError]:
        results: list[Placed | KTError] = []
        for index, answer in enumerate(self.answers):
            if index in self.refusals or not (at := self._place(index)):
                results.append(self.refusals.get(index) or NotFound(_("That user no longer exists.")))
            else:
                problem = self.problems[at.curriculum][answer.problem]
                results.append(Placed(answer, at.course, at.student, problem, self.tags.get(problem, ())))
        return results
