"""Stores the answers of a sender that cannot act on a refusal. Each is stored or left out by itself."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kt_plugin.formats.keys import moodle_quiz_of
from kt_plugin.models import Course
from kt_plugin.models.fields import in_seconds
from kt_plugin.services.attempts import writing
from kt_plugin.services.attempts.answer import Answer, Placed
from kt_plugin.services.attempts.placing import Sender, StudentErased, place
from kt_plugin.services.attempts.recording import stored_events
from kt_plugin.services.people import finding, repeats
from kt_plugin.services.people.finding import Place


class Streamed(NamedTuple):
    stored: list[Placed]
    # By the answer's place in the list: repeated, uploaded, erased or moved.
    left_out: dict[int, str]


def record_stream(course: Course, answers: Sequence[Answer], sender: Sender) -> Streamed:
    """Inside a transaction. Each answer has an event id of its own, and a known one changes nothing."""
    people = finding.find({(course.pk, each.student) for each in answers})
    places = {
        index: at
        for index, each in enumerate(answers)
        if (at := people.get((course.pk, each.student))) and (sender.is_host or at.course == course.pk)
    }
    events = [(places[n].course if n in places else course.pk, each.event_id) for n, each in enumerate(answers)]
    known = stored_events(events)
    left_out = {index: "repeated" for index, event in enumerate(events) if event in known}
    left_out |= _stored_sittings(course, answers, {n: at for n, at in places.items() if n not in left_out})

    new = [index for index in range(len(answers)) if index not in left_out]
    placed: dict[int, Placed] = {}
    for index, found in zip(new, place([answers[index] for index in new], sender) if new else (), strict=True):
        if isinstance(found, Placed):
            placed[index] = found
        else:
            left_out[index] = "erased" if isinstance(found, StudentErased) else "moved"
    # A student who left for good took their answers along.
    elsewhere = {(at.course_id, at.answer.event_id): n for n, at in placed.items() if at.course_id != events[n][0]}
    left_out |= {elsewhere[event]: "repeated" for event in stored_events(elsewhere)}
    stored = [each for index, each in placed.items() if index not in left_out]
    writing.add_live([each.answer.as_attempt(**each.ids) for each in stored])
    return Streamed(stored, left_out)


def _stored_sittings(course: Course, answers: Sequence[Answer], places: Mapping[int, Place]) -> dict[int, str]:
    """The answers to Moodle quizzes that an export brought, or that were sent under another key of the student's."""
    times = {
        index: time
        for index in places
        if (time := answers[index].details["timestamp"]) and moodle_quiz_of(answers[index].problem.key)
    }
    if not times:
        return {}
    ours = repeats.stored({places[index].student for index in times}, near=times.values())
    held = {(each.student, each.problem, each.time) for sitting in ours.sent for each in sitting.answers}
    left_out, fresh = {}, []
    for index, time in times.items():
        answer, student = answers[index], places[index].student
        given = repeats.Given(
            index, student, answer.problem.key, answer.event_id or "", in_seconds(time), answer.correct
        )
        if (student, given.problem, given.time) in held:
            left_out[index] = "repeated"
        else:
            fresh.append(given)
    if ours.exported:
        pairs = repeats.pair(repeats.sittings_in(fresh).sent, ours.exported, repeats.quiz_titles(course.pk))
        for sent, exported in pairs.items():
            repeats.stand_for(exported, sent)
            left_out |= dict.fromkeys(sent.refs, "uploaded")
    return left_out
