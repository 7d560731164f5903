"""Puts the pages, and plain lists of the records for administrators, on the host's admin site.

The lists take Django's model permissions, and on top of those show only the user's own courses.
This module is loaded with Django, so it must not import the pages, which load numpy.
"""

from typing import Any

from django import forms
from django.apps import apps
from django.contrib import admin
from django.db.models import Prefetch, QuerySet, TextField, Value
from django.db.models.functions import Concat, Trim
from django.http import HttpRequest, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.urls import include, path, reverse
from django.utils.module_loading import import_string
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy

from kt_plugin import access
from kt_plugin.conf import options
from kt_plugin.models import Attempt, Course, Problem, Skill, Student
from kt_plugin.models.host import managed, managed_fields, mirrors_host
from kt_plugin.models.labels import HIDDEN_NAMES


def register() -> None:
    if name := options().ADMIN_SITE:
        site = import_string(name)
        for model, model_admin in ADMINS.items():
            site.register(model, model_admin)


def _with_key(record: Any) -> str:
    return str(record) if str(record) == record.key else f"{record} ({record.key})"


def _labelled(records: QuerySet[Any]) -> QuerySet[Any]:
    """For a pick-list, where two students or problems may have one name."""
    if records.model is Student:
        label = Concat("name", Value(" ("), "key", Value(", "), "course__key", Value(")"), output_field=TextField())
    else:
        label = Concat("title", Value(" ("), "key", Value(")"), output_field=TextField())
    return records.annotate(label=Trim(label))


class CourseFilter(admin.SimpleListFilter):
    title = gettext_lazy("course")
    parameter_name = "course"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [
            (str(each.pk), _with_key(each)) for each in access.visible(Course, request.user).order_by("title", "key")
        ]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not (chosen := self.value()):
            return queryset
        way = "course" if queryset.model in access.BY_COURSE else "curriculum__courses"
        return queryset.filter(**{way: chosen}) if chosen in dict(self.lookup_choices) else queryset.none()


class ScopedAdmin(admin.ModelAdmin):
    show_full_result_count = False
    list_filter = [CourseFilter]
    ordering = ["-pk"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return access.visible(self.model, request.user).order_by(*self.ordering)

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Any], search_term: str) -> Any:
        is_pick_list = getattr(request.resolver_match, "url_name", "") == "autocomplete"
        return super().get_search_results(request, _labelled(queryset) if is_pick_list else queryset, search_term)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """What the host manages would only come back."""
        return super().has_delete_permission(request, obj) and not (obj and self.is_hosts(obj))

    def is_hosts(self, record: Any) -> bool:
        return bool(managed_fields(record))

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return [
            *self.readonly_fields,
            *(name for name in (managed_fields(obj) if obj else ()) if name in (self.fields or ())),
        ]

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        """Only what was edited: a form shows a time without its milliseconds."""
        obj.save(update_fields=form.changed_data if change else None)


class CourseAdmin(ScopedAdmin):
    """The way in to the pages, which are where a course is made and changed."""

    list_filter = []

    def get_urls(self) -> list[Any]:
        from kt_plugin.pages import urls

        return [path("", include((urls.pages(""), urls.app_name)), {"site": self.admin_site}), *super().get_urls()]

    def has_module_permission(self, request: HttpRequest) -> bool:
        return access.may_use_pages(request.user)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return access.may_use_pages(request.user)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return access.may_create_course(request.user)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_delete_permission(request, obj) and not (obj and obj.attempts.exists())

    def _to_page(self, name: str, *args: Any) -> HttpResponseRedirect:
        return HttpResponseRedirect(reverse(f"admin:kt_pages:{name}", args=args, current_app=self.admin_site.name))

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseRedirect:
        return self._to_page("new_course")

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponseRedirect:
        course = get_object_or_404(self.get_queryset(request), pk=object_id if object_id.isdecimal() else None)
        return self._to_page("settings", course.pk)


class NamingAdmin(ScopedAdmin):
    """For records that show students' names."""

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        records = super().get_queryset(request)
        return records.none() if HIDDEN_NAMES in request.session else records

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        if HIDDEN_NAMES in request.session:
            self.message_user(
                request, gettext_lazy("Names are hidden. Press “Show names” on a course's page to list these.")
            )
        return super().changelist_view(request, extra_context)

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if HIDDEN_NAMES in request.session:
            return HttpResponseRedirect(
                reverse(f"admin:kt_plugin_{self.opts.model_name}_changelist", current_app=self.admin_site.name)
            )
        return super().changeform_view(request, *args, **kwargs)

    @admin.display(description=gettext_lazy("course"), ordering="course")
    def shown_course(self, record: Any) -> str:
        return _with_key(record.course)


class StudentAdmin(NamingAdmin):
    list_display = ["__str__", "key", "shown_course", "active"]
    list_select_related = ["course"]
    search_fields = ["name", "key"]
    fields = ["course", "key", "name", "active"]
    readonly_fields = ["course", "key"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Erasing, on the student's page, also keeps their answers from coming back."""
        return False


class ContentAdmin(ScopedAdmin):
    list_display = ["__str__", "key", "shown_courses"]
    search_fields = ["title", "key"]
    readonly_fields = ["key"]
    # Deleting many at once would skip the check on each one's curriculum until after listing what hangs on it.
    actions = None

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        theirs = Prefetch("curriculum__courses", access.visible(Course, request.user).order_by("title", "key"))
        return super().get_queryset(request).prefetch_related(theirs)

    @admin.display(description=gettext_lazy("courses"))
    def shown_courses(self, record: Any) -> str:
        return Truncator(", ".join(map(_with_key, record.curriculum.courses.all()))).chars(100)

    def _may_change(self, request: HttpRequest, record: Any) -> bool:
        return record is None or access.may_change_curriculum(request.user, record.curriculum_id)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_change_permission(request, obj) and self._may_change(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_delete_permission(request, obj) and self._may_change(request, obj)


class SkillAdmin(ContentAdmin):
    fields = ["key", "title"]

    def is_hosts(self, record: Skill) -> bool:
        return super().is_hosts(record) or bool(managed("problem.skills", record.problems.values_list("pk", flat=True)))


class ProblemAdmin(ContentAdmin):
    fields = ["key", "title", *Problem.DESCRIPTORS]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Django's refusal would list the answers, other courses' among them."""
        return super().has_delete_permission(request, obj) and not (obj and obj.attempts.exists())


class AttemptForm(forms.ModelForm):
    def clean(self) -> dict[str, Any]:
        """Where only one of the two was edited, the other follows it."""
        given, edited = self.cleaned_data, {"correct", "score"} & set(self.changed_data)
        if edited == {"correct"}:
            given["score"] = None
        elif edited == {"score"} and given.get("score") is not None:
            given["correct"] = given["score"] == 1
        return super().clean() or given


class AttemptAdmin(NamingAdmin):
    form = AttemptForm
    list_display = ["__str__", "shown_course", "shown_student", "problem", "shown_mark", "timestamp"]
    list_select_related = ["course", "student", "problem"]
    search_fields = ["student__name", "student__key", "event_id"]
    autocomplete_fields = ["student", "problem"]
    readonly_fields = ["probability", "retry"]

    @admin.display(description=gettext_lazy("student"), ordering="student")
    def shown_student(self, attempt: Attempt) -> str:
        return _with_key(attempt.student)

    @admin.display(description=gettext_lazy("mark"))
    def shown_mark(self, attempt: Attempt) -> str:
        return f"{attempt.mark:.0%}"

    def is_hosts(self, record: Attempt) -> bool:
        return mirrors_host(record.origin)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return admin.ModelAdmin.has_add_permission(self, request)

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        choices = _labelled(access.visible(db_field.related_model, request.user))
        return super().formfield_for_foreignkey(db_field, request, **kwargs | {"queryset": choices})


ADMINS = {Course: CourseAdmin, Student: StudentAdmin, Skill: SkillAdmin, Problem: ProblemAdmin, Attempt: AttemptAdmin}

if apps.is_installed("django.contrib.admin"):
    register()
