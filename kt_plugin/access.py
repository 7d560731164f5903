"""Who may see and do what. Every page, endpoint, filter and export starts from here."""

from typing import Any, NamedTuple, TypeVar

from django.db.models import Exists, F, Model, OuterRef, QuerySet
from django.utils.translation import gettext_lazy as _

from kt_plugin import models
from kt_plugin.models import Attempt, Change, Course, Curriculum, Problem, Student

M = TypeVar("M", bound=Model)

# The way from each record to the course, or the curriculum, that decides who sees it.
BY_COURSE: dict[type[Model], str] = {
    models.Course: "pk",
    models.Student: "course",
    models.Attempt: "course",
    models.Flag: "student__course",
    models.Verdict: "attempt__course",
    models.Import: "course",
}
BY_CURRICULUM: dict[type[Model], str] = {
    models.Curriculum: "pk",
    models.Unit: "curriculum",
    models.Skill: "curriculum",
    models.Problem: "curriculum",
    models.ModelVersion: "curriculum",
    models.TrainingRun: "curriculum",
}


SHARED_CONTENT = _(
    "Other people's courses use this content, so changing it takes a further permission. "
    "Ask your administrator or a colleague who teaches all of them, or give your course its own content in Settings."
)


class Launched(NamedTuple):
    """All that an LTI session reaches, whatever else its account has: courses to teach, and its own records."""

    name: str
    courses: frozenset[int]
    students: frozenset[int]


def launched(user: Any) -> Launched | None:
    return getattr(user, "kt_launched", None)


def is_signed_in(user: Any) -> bool:
    return bool(user and user.is_authenticated and user.is_active)


def is_superuser(user: Any) -> bool:
    return is_signed_in(user) and not launched(user) and bool(getattr(user, "is_superuser", False))


def _has_permission(user: Any, codename: str) -> bool:
    if launched(user):
        return False
    return is_signed_in(user) and hasattr(user, "has_perm") and bool(user.has_perm(f"kt_plugin.{codename}"))


def visible(model: type[M], user: Any) -> QuerySet[M]:
    """The records that the user sees as an instructor: those of their own courses, or all for a superuser."""
    records = model._default_manager.all()
    if is_superuser(user):
        return records
    if not is_signed_in(user):
        return records.none()
    theirs = {"pk__in": scope.courses} if (scope := launched(user)) else {"instructors": user.pk}
    if model is Course:
        return records.filter(**theirs)
    taught = Course.objects.filter(**theirs)
    if model in BY_COURSE:
        return records.filter(**{f"{BY_COURSE[model]}__in": taught.values("pk")})
    return records.filter(**{f"{BY_CURRICULUM[model]}__in": taught.values("curriculum")})


def students_with_readable_progress(user: Any) -> QuerySet[Student]:
    """Those whose mastery and predictions the user may read: the students whom they teach, and themselves."""
    taught = visible(Student, user)
    return taught | own_records(user) if is_signed_in(user) and not is_superuser(user) else taught


def own_records(user: Any) -> QuerySet[Student]:
    """The user as a student, in each course."""
    if scope := launched(user):
        return Student.objects.filter(pk__in=scope.students)
    return Student.objects.filter(user=user.pk) if is_signed_in(user) else Student.objects.none()


def may_create_course(user: Any) -> bool:
    return _has_permission(user, "add_course")


def may_use_pages(user: Any) -> bool:
    return is_superuser(user) or visible(Course, user).exists() or may_create_course(user)


def may_change_curriculum(user: Any, curriculum: Curriculum | int) -> bool:
    """Whether the user may tag any of the curriculum's problems, retrain it or roll it back.

    It takes a course of their own on it and, if a course that they do not teach uses it too, a further permission.
    """
    return is_superuser(user) or (
        visible(Course, user).filter(curriculum=curriculum).exists()
        and (may_change_shared_curricula(user) or sees_whole_curriculum(user, curriculum))
    )


def changeable_problems(user: Any, curriculum: int) -> QuerySet[Problem]:
    """Those that the user may tag or retitle.

    On shared content, nobody else's course has answered those, and either a file of the user's brought them, or
    their course has answered them and they have no skill yet.
    """
    problems = Problem.objects.filter(curriculum=curriculum, hidden=False)
    if may_change_curriculum(user, curriculum):
        return problems
    answers, own = Attempt.objects.filter(problem=OuterRef("pk")), visible(Course, user).values("pk")
    creations = Change.objects.filter(problem=OuterRef("pk"), aspect="PROBLEM", before="", source__course__in=own)
    untagged = ~Exists(Problem.skills.through.objects.filter(problem=OuterRef("pk")))
    theirs = Exists(creations) | (untagged & Exists(answers.filter(course__in=own)))
    return problems.filter(theirs, ~Exists(answers.exclude(course__in=own)))


def may_change_shared_curricula(user: Any) -> bool:
    return is_superuser(user) or _has_permission(user, "change_shared_curriculum")


def other_peoples_courses(user: Any) -> QuerySet[Course]:
    return Course.objects.exclude(pk__in=visible(Course, user).values("pk"))


def sees_whole_curriculum(user: Any, curriculum: Curriculum | int) -> bool:
    """Whether every course on it is the user's, so that its training counts tell of nobody else's."""
    return not other_peoples_courses(user).filter(curriculum=curriculum).exists()


def joinable_curricula(user: Any) -> QuerySet[Curriculum]:
    """Those on which the user may start a course: the ones that they teach or, with the further permission, any."""
    return Curriculum.objects.all() if may_change_shared_curricula(user) else visible(Curriculum, user)


def receptive_curricula(user: Any) -> QuerySet[Curriculum]:
    """Those that the user may join by their code, or move answers into, which brings problems and tags along."""
    if may_change_shared_curricula(user):
        return Curriculum.objects.all()
    return visible(Curriculum, user).exclude(pk__in=other_peoples_courses(user).values("curriculum"))


def withheld_codes(user: Any) -> QuerySet[Curriculum]:
    """The curricula whose key, with which a course can join one, is someone else's to give out.

    A curriculum takes the key of its first course, and whoever teaches that one knows it.
    """
    shared = Curriculum.objects.filter(pk__in=other_peoples_courses(user).values("curriculum"))
    return shared.exclude(pk__in=visible(Course, user).filter(key=F("curriculum__key")).values("curriculum"))
