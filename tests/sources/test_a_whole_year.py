"""Any mix of changes, with answers that come live, from the host's rows and from files."""

from contextlib import suppress
from datetime import timedelta
from itertools import count

from django.contrib.auth.models import Permission, User
from django.core.management import call_command
from django.utils import timezone
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from kt_plugin import access, api
from kt_plugin.models import Attempt, Course, Import, Student
from kt_plugin.services import courses
from kt_plugin.services.people import erasure
from tests.classes import assert_equals_replay, run
from tests.importing.files import load, table
from tests.sources.school import School
from tutor_site.practice.models import Answer, Section

PICK, SECTION = st.integers(0, 1000), st.integers(0, 1)
WAYS = st.sampled_from(["live", "host", "file", "file with ids"])


class Year(RuleBasedStateMachine):
    """Each answer has a time of its own, by which it is known wherever it goes."""

    def __init__(self):
        super().__init__()
        self.school, self.numbers = School(), count()
        self.sections = [self.school.a, self.school.b]
        self.teachers = [User.objects.create(username=f"teacher {n}") for n in range(3)]
        for section, teacher in zip(self.sections, self.teachers, strict=False):
            section.teachers.add(teacher)
            section.students.add(self.school.ann)
        self.teachers[2].user_permissions.add(Permission.objects.get(codename="add_course"))
        self.sends, self.expected, self.erased, self.may_be_undone = [], set(), set(), set()
        for way in ("live", "host", "file"):
            self.answer(way, 0, 0, True, False)

    def teardown(self):
        call_command("flush", interactive=False, verbosity=0)

    def sender(self, way, section, who, correct, time):
        """A function that sends the answer, under the section's key of the day."""
        number = next(self.numbers)
        question = self.school.questions[time.microsecond % 4]
        if way == "host":
            return Answer(section=section, user=who, question=question, correct=correct, answered_at=time).save
        if way == "live":
            given = {"student": who, "problem": question.key, "correct": correct, "timestamp": time, "event_id": number}
            return lambda: api.record_attempt(course=section.key, **given)
        row = [who, question.key, int(correct), time.isoformat(), f"f{number}" * (way != "file")]
        return lambda: load(table("student,problem,correct,timestamp,event_id", row), section.key)

    def now(self, ahead=False):
        return timezone.now() + timedelta(hours=ahead, seconds=next(self.numbers) * 100 * ahead)

    def send(self, send, time):
        self.sends.append(send)
        outcome = send()
        if not getattr(outcome, "left_out", None):
            self.expected.add(time)

    @rule(way=WAYS, section=SECTION, who=st.integers(0, 1), correct=st.booleans(), ahead=st.booleans())
    def answer(self, way, section, who, correct, ahead):
        users, time = (self.school.ann, self.school.bob), self.now(ahead)
        person = users[who] if way == "host" or (way == "live" and who) else ("cat", "dan")[who]
        self.send(self.sender(way, self.sections[section], person, correct, time), time)

    @rule(ways=st.tuples(WAYS, WAYS.filter(lambda way: way != "host")), section=SECTION, swap=st.booleans())
    def answer_under_two_keys_and_merge(self, ways, section, swap):
        time, where, number = self.now(), self.sections[section], next(self.numbers)
        people = [User.objects.create(username=number) if ways[0] == "host" else f"old{number}", f"new{number}"]
        for way, person in zip(ways, people, strict=True):
            self.send(self.sender(way, where, person, True, time), time)
        api.merge_students(course=where.key, duplicate=people[swap], into=people[not swap])

    @rule(number=PICK)
    def resend(self, number):
        try:
            self.sends[number % len(self.sends)]()
        except api.Conflict as refusal:
            assert "erased" in str(refusal)  # noqa: PT017

    def student(self, number):
        students = list(Student.objects.select_related("course").order_by("pk"))
        return students[number % len(students)]

    @precondition(lambda self: Student.objects.exists())
    @rule(number=PICK, section=SECTION)
    def move(self, number, section):
        student = self.student(number)
        with suppress(api.Conflict):
            api.move_student(course=student.course, student=student, to=self.sections[section].key, merge=True)

    @precondition(lambda self: Student.objects.exists())
    @rule(one=PICK, other=PICK)
    def merge(self, one, other):
        with suppress(api.InvalidInput, api.NotFound):
            api.merge_students(course=self.student(one).course, duplicate=self.student(one), into=self.student(other))

    @precondition(lambda self: Student.objects.exists())
    @rule(number=PICK, everywhere=st.booleans())
    def erase(self, number, everywhere):
        before, student = set(self.times()), self.student(number)
        assert api.erase_student(student=student) if everywhere else erasure.erase([student])
        self.erased |= before - set(self.times())

    @precondition(lambda self: Import.objects.filter(undone_at=None).exists())
    @rule(number=PICK)
    def undo(self, number):
        records = list(Import.objects.filter(undone_at=None).order_by("pk"))
        record = records[number % len(records)]
        self.may_be_undone |= set(record.attempts.values_list("timestamp", flat=True))
        api.undo_import(course=record.course, import_id=record.pk)

    @rule(section=SECTION, heard=st.booleans(), taken=st.booleans())
    def rename(self, section, heard, taken):
        row, key = self.sections[section], f"key-{next(self.numbers)}"
        if taken:
            courses.create_course(key, instructor=self.teachers[2], key_chosen=True)
        old, row.key = row.key, key
        if heard:
            row.save()
        else:
            Section.objects.filter(pk=row.pk).update(key=key)
            self.backfill()
        Section.objects.create(key=old, unit=self.school.unit).teachers.add(self.teachers[2])

    @rule()
    def backfill(self):
        run("kt_backfill")

    @rule()
    def retrain(self):
        run("kt_train")

    def times(self):
        return list(Attempt.objects.values_list("timestamp", flat=True))

    @invariant()
    def each_answer_counts_once_and_nothing_erased_returns(self):
        times = self.times()
        assert len(times) == len(set(times))
        assert not self.erased & set(times)
        assert self.expected - self.erased - self.may_be_undone <= set(times)

    @invariant()
    def each_teacher_sees_their_own_and_no_others(self):
        own = [{section.key} for section in self.sections] + [set()]
        for teacher, keys in zip(self.teachers, own, strict=True):
            assert set(access.visible(Student, teacher)) == set(Student.objects.filter(course__key__in=keys))
            assert set(access.visible(Attempt, teacher)) == set(Attempt.objects.filter(student__course__key__in=keys))
        assert not Student.objects.exclude(course__in=Course.objects.filter(key__in=own[0] | own[1])).exists()

    @invariant()
    def live_equals_replay(self):
        assert_equals_replay()


def test_any_mix_of_changes_by_any_way_in(live):
    quick = settings(
        max_examples=12,
        stateful_step_count=25,
        deadline=None,
        derandomize=True,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Year, settings=quick)
