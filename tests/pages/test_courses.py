from django.contrib.auth.models import Permission

from kt_plugin.models import Course, Curriculum, Skill, Student
from kt_plugin.services.courses import create_course, ensure_course
from tests.classes import answer, assert_equals_replay

NEW = "/kt/courses/new/"


def test_a_new_course_has_its_own_content_unless_it_is_the_same_as_another(teacher):
    assert "Upload your first results" in teacher.posts(NEW, title="Algebra", content="own")
    teacher.posts(NEW, title="Algebra", content=teacher.course.pk)
    own, same = Course.objects.filter(title="Algebra", instructors=teacher.user).order_by("pk")
    assert own.curriculum != teacher.course.curriculum == same.curriculum
    assert "algebra" not in (own.key, same.key)
    assert 'already a course "c"' in teacher.posts(NEW, title="Again", key="c")


def test_joining_other_peoples_content_takes_the_further_permission_and_its_code(teacher):
    theirs = ensure_course("theirs")
    assert "Select a valid choice" in teacher.posts(NEW, title="A", content=theirs.pk)
    teacher.posts(NEW, title="B", content_key="theirs")
    assert theirs.curriculum.courses.count() == 1
    teacher.user.user_permissions.add(Permission.objects.get(codename="change_shared_curriculum"))
    assert "theirs" not in teacher.reads(NEW)
    assert "No content has the code" in teacher.posts(NEW, title="C", content_key="thiers")
    teacher.posts(NEW, title="C", content_key="theirs")
    joined = theirs.curriculum.courses.get(title="C")
    assert "theirs" not in teacher.reads(f"/kt/courses/{joined.pk}/settings/")


def test_a_course_moves_to_other_content_and_out_again(teacher):
    answer("1101")
    other = create_course("b", title="Section B", instructor=teacher.user)
    assert "Choose the content" in teacher.posts("settings/content/", content="")
    assert "Shared with: Section B" in teacher.posts("settings/content/", content=other.pk)
    assert "This course has its own" in teacher.posts("settings/content/", content="own")
    assert "3 of 4 right" in teacher.html("grid/")
    assert_equals_replay()


def test_a_course_is_renamed_archived_and_brought_back(teacher):
    answer("110")
    teacher.posts("settings/title/", title="Fractions")
    assert "Fractions 1 student · 3 answers Latest answer: March 2, 2026" in teacher.reads("/kt/")
    teacher.posts("settings/archive/", archived="1")
    assert "Fractions" not in teacher.reads("/kt/")
    assert "Fractions" in teacher.reads("/kt/?archived=1")
    teacher.posts("settings/archive/", archived="0")
    assert "Fractions" in teacher.reads("/kt/")


def test_instructors_are_added_by_name_and_the_last_cannot_leave(teacher, make_user):
    colleague = make_user("ms-lee")
    assert "ms-lee" not in teacher.reads("settings/")
    assert 'No account has the username "ms-le"' in teacher.posts("settings/instructors/add/", username="ms-le")
    assert "Add another instructor first" in teacher.posts("settings/instructors/remove/", user=teacher.user.pk)
    teacher.posts("settings/instructors/add/", username="ms-lee")
    assert "Tick the box" in teacher.posts("settings/instructors/remove/", user=teacher.user.pk)
    assert "No courses here" in teacher.posts("settings/instructors/remove/", user=teacher.user.pk, sure="on")
    assert list(teacher.course.instructors.all()) == [colleague]


def test_nobody_leaves_a_course_to_an_account_that_cannot_sign_in(teacher, make_user):
    teacher.course.instructors.add(make_user("gone", is_active=False))
    assert "Remove me" not in teacher.reads("settings/")
    assert "nobody who can sign in" in teacher.posts("settings/instructors/remove/", user=teacher.user.pk, sure="on")
    assert "switched off" in teacher.posts("settings/instructors/add/", username="gone")
    assert teacher.course.instructors.count() == 2


def test_only_a_course_with_no_answers_can_be_deleted(teacher):
    empty = create_course("b", instructor=teacher.user)
    Student.objects.create(course=empty, key="listed")
    answer("1")
    assert "Delete this course" not in teacher.reads("settings/")
    assert "Archive this one instead" in teacher.posts("settings/delete/", sure="on")
    assert "Tick the box" in teacher.posts(f"/kt/courses/{empty.pk}/settings/delete/")
    assert "is deleted" in teacher.posts(f"/kt/courses/{empty.pk}/settings/delete/", sure="on")
    assert [each.key for each in (*Course.objects.all(), *Curriculum.objects.all())] == ["c", "c"]


def test_a_title_cannot_be_empty(teacher):
    answer("1")
    teacher.posts("settings/title/", title="Algebra")
    for path in ("settings/title/", f"skills/{Skill.objects.get().pk}/rename/"):
        assert "cannot be empty" in teacher.posts(path, title="  ")
    assert teacher.course.title == "Algebra"
