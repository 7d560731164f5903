"""Choosing a course's content: its own, or the same as another's."""

from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from kt_plugin import access, limits
from kt_plugin.models import Course
from kt_plugin.pages.names import label_courses

OWN = "own"


class ContentForm(forms.Form):
    """Cleans to a `curriculum`, which is None for a new one."""

    content = forms.ChoiceField(
        label=_("Content"),
        required=False,
        help_text=_("Courses with the same content share problems and skills, and learn from each other's answers."),
    )
    # Typed, not picked: a list would name other people's courses.
    content_key = forms.CharField(
        label=_("Or a colleague's content code"),
        required=False,
        max_length=limits.KEY_LENGTH,
        help_text=_("They will find it in their course's settings."),
    )

    def __init__(self, user: Any, data: Any = None, leaving: Course | None = None) -> None:
        super().__init__(data)
        self.joinable = access.receptive_curricula(user) if leaving else access.joinable_curricula(user)
        self.leaving = leaving
        others = access.visible(Course, user).filter(curriculum__in=self.joinable).order_by("archived", "title", "key")
        if leaving:
            others = others.exclude(curriculum=leaving.curriculum_id)
        field: Any = self.fields["content"]
        field.choices = [
            *([("", gettext("Choose…"))] if leaving else []),
            (OWN, gettext("Its own problems and skills")),
            *(
                (course.pk, gettext("Same content as %s") % course)
                for course in label_courses(others.only("key", "title"))
            ),
        ]
        if not access.may_change_shared_curricula(user):
            del self.fields["content_key"]

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        choice, given["curriculum"] = given.get("content"), None
        if key := given.get("content_key"):
            given["curriculum"] = self.joinable.filter(key=key).first()
            if given["curriculum"] is None:
                self.add_error("content_key", gettext('No content has the code "%s".') % key)
        elif choice and choice != OWN:
            given["curriculum"] = self.joinable.get(courses=choice)
        elif self.leaving and choice == "":
            self.add_error("content", gettext("Choose the content to move to."))
        return given


class NewCourseForm(ContentForm):
    field_order = ["title", "content", "content_key", "key"]

    title = forms.CharField(label=_("Title"), max_length=limits.TITLE_LENGTH)
    key = forms.CharField(
        label=_("Course code (optional)"),
        required=False,
        max_length=limits.KEY_LENGTH,
        help_text=_(
            "Only needed if another system will send answers to this course. "
            "If your learning platform has a course with this code, that one keeps it."
        ),
    )
