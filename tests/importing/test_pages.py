from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from kt_plugin import api, nightly
from kt_plugin.management.commands import kt_import, kt_qmatrix, kt_roster
from kt_plugin.models import Attempt, Import, Problem, StagedUpload, UploadPart, Verdict
from kt_plugin.pages.uploads import columns, forms, urls
from kt_plugin.services import workers
from kt_plugin.sources.files import choices, staging
from tests.formats.files import upload
from tests.importing.files import everything, load, marks, moodle, plain, table, tags, timed


@pytest.mark.parametrize(("kind", "command"), [("answers", kt_import), ("roster", kt_roster), ("qmatrix", kt_qmatrix)])
def test_the_page_has_every_choice_of_the_command(kind, command):
    flags = {action.dest for action in command.Command().create_parser("", "")._actions} & choices.NAMES
    assert flags - {"no_quiz", *columns.CHOICES} == {*forms.FIELDS[kind]} - {"quiz_name"}


def test_a_quiz_is_previewed_imported_and_tagged_in_one_click(teacher):
    page = teacher.upload(moodle(ann="1-"), "Week 1-grades.csv")
    assert "Is this a new quiz, or an existing one?" in page
    assert "Blank answers: 1." in page
    assert not Attempt.objects.exists()
    assert "Your choices changed" in teacher.press(blanks_wrong="on")
    assert not Attempt.objects.exists()
    assert "One skill for this whole quiz" in teacher.press()
    assert (marks(), UploadPart.objects.count()) == ({"ann": "10"}, 0)
    record = Import.objects.get()
    assert record.created_by.username == "teacher"
    assert "2 questions tagged" in teacher.post(teacher.url("tag_import", record.pk), {"skill": "Halves"})
    assert tags() == {"Week 1 | Q. 1": ["Halves"], "Week 1 | Q. 2": ["Halves"]}


def test_questions_can_be_tagged_one_by_one_and_a_typed_name_finds_its_skill(teacher):
    load(table("student,problem,skills,correct", "bo,p,Halves,1"))
    record = load(moodle(ann="101"), quiz="w").import_id
    first, second, _ = Problem.objects.filter(key__startswith="w").order_by("key")
    typed = {f"skill-{first.pk}": " halves", f"skill-{second.pk}": "Thirds"}
    assert "1 question has no skill" in teacher.post(teacher.url("tag_import", record), typed)
    assert [skills for _key, skills in sorted(tags().items())] == [["Halves"], ["Halves"], ["Thirds"], []]


def test_a_second_quiz_under_the_same_file_name_is_new_and_a_corrected_one_is_recognised(teacher):
    for day in (2, 9):
        teacher.upload(moodle(day, ann="0"), "grades.csv")
        teacher.press()
    assert set(tags()) == {"grades | Q. 1", "grades (2) | Q. 1"}
    assert "1 mark changed" in teacher.upload(moodle(9, ann="1"), "fixed.csv")
    assert "A quiz has that name already" in teacher.press(quiz="new", quiz_name="grades")
    teacher.press(quiz="quiz:grades (2)")
    assert marks() == {"ann": "01"}


def test_a_refusal_shows_its_cause_as_text_and_offers_the_way_out(teacher):
    page = teacher.upload(table("login,problem,correct", "ann,p,1", "bo,p,<b>"))
    assert "Say what the columns are." in page
    assert "<td>&lt;b&gt;</td>" in page
    assert "Only one column can be" in teacher.press("preview", column_1="student", column_2="student")
    page = teacher.press("preview", column_1="student", column_2="")
    assert "Line 3, column “correct”: “&lt;b&gt;”" in page
    assert "skip_bad_rows" in [field.name for field in teacher.page.context["first"]["visible_fields"]]
    teacher.press(skip_bad_rows="on")
    assert marks() == {}
    teacher.press()
    assert marks() == {"ann": "1"}


def test_rosters_and_tags_come_in_through_their_own_pages(teacher):
    assert "1 new student" in teacher.upload(table("student,name", "ann,Ann"), page="roster")
    teacher.press()
    teacher.upload(table("problem,skill", "p,a"), page="qmatrix")
    teacher.press()
    assert (teacher.course.students.get().name, tags()) == ("Ann", {"p": ["a"]})
    assert teacher.client.get(teacher.url("download_qmatrix")).getvalue().decode("utf-8-sig").split()[1] == "p,,a"


def test_undo_warns_of_verdicts_first(teacher):
    url = teacher.url("undo_import", load(plain("ann,p,0")).import_id)
    Verdict.objects.create(attempt=Attempt.objects.get(), decision="confirmed", kind="slip")
    assert "1 verdict on a flag would be deleted" in teacher.post(url, {"verdicts": 0})
    assert marks() == {"ann": "0"}
    assert "was undone" in teacher.post(url, {"verdicts": 1})
    assert marks() == {}


def test_a_shared_curriculum_is_not_tagged_without_the_further_permission(teacher):
    load(plain("bo,p,1"), "theirs", curriculum="maths")
    teacher.upload(table("student,problem,skills,correct", "ann,p,a,1"))
    assert "takes a further permission" in teacher.press()
    record = Import.objects.get(course=teacher.course)
    assert teacher.client.post(teacher.url("tag_import", record.pk), {"skill": "a"}).status_code == 403
    assert (marks(), tags()) == ({"ann": "1"}, {"p": []})


def test_no_page_reaches_a_course_that_the_user_does_not_teach(teacher, make_user):
    theirs = Import.objects.get(pk=load(timed("bo,p,1,00"), "theirs").import_id)
    staged = StagedUpload.objects.create(course=theirs.course, created_by=make_user("other"), file_name="secret")
    before = everything("theirs")
    for pattern in urls.urlpatterns:
        ids = [(staged if "upload/" in str(pattern.pattern) else theirs).pk] if pattern.pattern.converters else []
        url, data = reverse(f"kt_pages:{pattern.name}", args=[theirs.course_id, *ids]), {"skill": "a", "import": ""}
        assert teacher.client.get(url).status_code == 404
        assert teacher.client.post(url, data | {"file": upload(plain("ann,p,1"))}).status_code == 404
        assert "secret" not in teacher.post(teacher.url(pattern.name, *ids), data)
    assert everything("theirs") == before
    assert StagedUpload.objects.get().job == 0


def test_a_waiting_upload_shows_progress_and_a_silent_one_can_be_started_again(teacher, monkeypatch):
    sent = []
    monkeypatch.setattr(workers, "send", lambda job, *arguments: not sent.append(arguments))
    assert "Waiting for a worker" in teacher.upload(plain("ann,p,1"))
    staged = StagedUpload.objects.get()
    teacher.post(teacher.url("upload_again", staged.pk))
    assert len(sent) == 1
    StagedUpload.objects.update(heard_at=timezone.now() - timedelta(hours=1))
    assert teacher.client.get(teacher.url("upload_progress", staged.pk)).json()["silent"]
    teacher.post(teacher.url("upload_again", staged.pk))
    for arguments, finished in zip(sent, (False, True), strict=True):
        staging.run_upload(*arguments)
        assert teacher.client.get(teacher.url("upload_progress", staged.pk)).json()["finished"] == finished


def test_a_file_larger_than_mysqls_packet_limit_is_staged_and_one_past_ours_is_refused(teacher, monkeypatch):
    content = table("student,problem,correct,note", *(f"ann,p{n},1,{'x' * 100_000}" for n in range(180)))
    assert "180 new answers" in teacher.upload(content)
    monkeypatch.setattr(staging, "UPLOAD_BYTES", 10)
    assert "over the limit" in teacher.upload(plain("ann,p,1"))
    assert StagedUpload.objects.count() == 1


def test_staged_files_go_when_discarded_expired_or_a_student_is_erased(teacher):
    load(plain("ann,p,1"))

    def expire():
        nightly.prepare()
        assert UploadPart.objects.exists()
        StagedUpload.objects.update(created_at=timezone.now() - timedelta(days=2))
        nightly.prepare()

    for remove in (
        lambda: teacher.post(teacher.url("discard_upload", StagedUpload.objects.get().pk)),
        expire,
        lambda: api.erase_student(course="c", student="ann"),
    ):
        teacher.upload(plain("ann,q,1"))
        remove()
        assert (StagedUpload.objects.count(), UploadPart.objects.count()) == (0, 0)


def test_a_picture_is_refused_in_words(teacher):
    page = teacher.upload(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)) * 9, "class.png")
    assert "This is not a table" in page
    assert "IHDR" not in page
