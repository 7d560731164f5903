"""Stores the answers among a request's statements, and counts what became of each."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from kt_plugin import access
from kt_plugin.errors import InvalidInput
from kt_plugin.formats.keys import moodle_quiz_of
from kt_plugin.formats.xapi import rules, statements
from kt_plugin.formats.xapi.statements import Omission, Statement
from kt_plugin.models import Course, Problem, XapiKey, XapiQuiz, sql
from kt_plugin.models.host import without_managed
from kt_plugin.models.xapi import EVENT_PREFIX
from kt_plugin.services import edits
from kt_plugin.services.attempts.answer import Answer
from kt_plugin.services.attempts.placing import Sender
from kt_plugin.services.attempts.streams import record_stream
from kt_plugin.services.people.repeats import quiz_titles
from kt_plugin.sources.xapi import outcomes, voiding
from kt_plugin.sources.xapi.routing import Router


class Receipt(NamedTuple):
    ids: list[str]
    # There were answers, and none was of a course that the key is for.
    is_misdirected: bool


def read_all(given: Sequence[Any]) -> list[Statement]:
    """One that is malformed refuses them all, as the standard says."""
    found = []
    for index, each in enumerate(given):
        try:
            found.append(statements.read(each))
        except rules.Malformed as fault:
            raise InvalidInput(f"Statement {index}: {fault}") from None
    ids = [each["id"].lower() for each in given if "id" in each]
    if len(set(ids)) < len(ids):
        raise InvalidInput("Two statements have the same id.")
    return found


def receive(key: XapiKey, batch: Sequence[Statement]) -> Receipt:
    counts = sql.retrying(lambda: _store(key, batch))
    misdirected = sum(count for (_course, outcome), count in counts.items() if outcome == "other_course")
    is_voiding = any(each.voids for each in batch)
    answers = sum(each.answer is not None for each in batch)
    return Receipt([each.id for each in batch], 0 < misdirected == answers and not is_voiding)


def note_refusal(key: XapiKey) -> None:
    with sql.writing():
        outcomes.lock(key)
        outcomes.add(key, {(key.course_id, "refused"): 1})


def _store(key: XapiKey, batch: Sequence[Statement]) -> outcomes.Counts:
    outcomes.lock(key)
    router, counts = Router(key), outcomes.Counts()
    answers: dict[Course, list[Statement]] = defaultdict(list)
    # Answers go first, since one may make the course that the others name.
    for each in sorted(batch, key=lambda each: each.answer is None):
        course = router.course_of(each)
        if course and each.answer:
            answers[course].append(each)
        else:
            unplaced = "other_course" if each.course else "no_course"
            counts[course.pk if course else key.course_id, "voiding" if each.voids else each.omission or unplaced] += 1
    voiding.void(key, {each.voids for each in batch if each.voids})
    for course in sorted(answers, key=lambda each: each.curriculum_id):
        counts.update({(course.pk, name): n for name, n in _store_answers(key, course, answers[course]).items() if n})
    outcomes.add(key, counts)
    return counts


def _store_answers(key: XapiKey, course: Course, batch: Sequence[Statement]) -> Counter[str]:
    counts, voided = Counter[str](), voiding.voided(course, (each.id for each in batch))
    answers: dict[str, Answer] = {}
    for each in batch:
        if each.id in voided or each.id in answers:
            counts["voided" if each.id in voided else "repeated"] += 1
            continue
        try:
            ids = {"course": course.key, "event_id": EVENT_PREFIX + each.id}
            answers[each.id] = Answer.of((each.answer or {}) | ids)
        except InvalidInput:
            counts[Omission.UNUSABLE] += 1
    taken = [(each, answers[each.id].problem.key) for each in batch if each.id in answers]
    _name_quizzes(course, {moodle_quiz_of(problem): each.quiz for each, problem in taken if each.quiz})
    stored, left_out = record_stream(course, list(answers.values()), Sender(is_host=key.made_by_id is None))
    texts = {problem: each.question for each, problem in taken if each.question}
    titles = {each.problem_id: texts[each.answer.problem.key] for each in stored if each.answer.problem.key in texts}
    _title_problems(key, course, titles)
    counts.update(left_out.values(), stored=len(stored))
    return counts


def _name_quizzes(course: Course, titles: Mapping[str, str]) -> None:
    known = quiz_titles(course.pk) if titles else {}
    for address, title in titles.items():
        if address not in known:
            XapiQuiz.objects.create(course=course, address=address, title=title)
        elif known[address] != title:
            XapiQuiz.objects.filter(course=course, address=address).update(title=title)


def _title_problems(key: XapiKey, course: Course, titles: Mapping[int, str]) -> None:
    """Only those that have no title, so that a teacher's own stays."""
    untitled = without_managed("problem.title", Problem.objects.filter(title=""))
    for batch in sql.batches(titles):
        wanted = untitled.filter(pk__in=batch)
        if key.made_by_id is not None and wanted.exists():
            wanted = wanted.filter(pk__in=access.changeable_problems(key.made_by, course.curriculum_id).values("pk"))
        edits.write_columns(Problem, ["title"], {pk: [titles[pk]] for pk in wanted.values_list("pk", flat=True)})
