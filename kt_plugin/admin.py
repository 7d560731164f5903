"""Puts the pages, and plain lists of the records for administrators, on the host's admin site.

The lists take Django's model permissions, and on top of those show only the user's own courses.
This module is loaded with Django, so it must not import the pages, which load numpy.
"""

from typing import Any

from django.apps import apps
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.urls import include, path, reverse
from django.utils.module_loading import import_string
from django.utils.translation import gettext_lazy

from kt_plugin import access
from kt_plugin.conf import options
from kt_plugin.models import Attempt, Course, Problem, Skill, Student
from kt_plugin.models.host import managed, managed_fields, mirrors_host


def register() -> None:
    if name := options().ADMIN_SITE:
        site = import_string(name)
        for model, model_admin in ADMINS.items():
            site.register(model, model_admin)


class ScopedAdmin(admin.ModelAdmin):
    show_full_result_count = False
    ordering = ["-pk"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return access.visible(self.model, request.user).order_by(*self.ordering)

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


class StudentAdmin(ScopedAdmin):
    list_display = ["__str__", "key", "course", "active"]
    list_select_related = ["course"]
    search_fields = ["name", "key"]
    fields = ["course", "key", "name", "active"]
    readonly_fields = ["course", "key"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Erasing, on the student's page, also keeps their answers from coming back."""
        return False


class ContentAdmin(ScopedAdmin):
    list_display = ["__str__", "key"]
    search_fields = ["title", "key"]
    readonly_fields = ["key"]
    # Deleting many at once would skip the check on each one's curriculum until after listing what hangs on it.
    actions = None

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


class AttemptAdmin(ScopedAdmin):
    list_display = ["__str__", "course", "student", "problem", "shown_mark", "timestamp"]
    list_select_related = ["course", "student", "problem"]
    search_fields = ["student__name", "student__key", "event_id"]
    autocomplete_fields = ["student", "problem"]
    readonly_fields = ["probability", "retry"]

    @admin.display(description=gettext_lazy("mark"))
    def shown_mark(self, attempt: Attempt) -> str:
        return f"{attempt.mark:.0%}"

    def is_hosts(self, record: Attempt) -> bool:
        return mirrors_host(record.origin)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return admin.ModelAdmin.has_add_permission(self, request)

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        choices = access.visible(db_field.related_model, request.user)
        return super().formfield_for_foreignkey(db_field, request, **kwargs | {"queryset": choices})


ADMINS = {Course: CourseAdmin, Student: StudentAdmin, Skill: SkillAdmin, Problem: ProblemAdmin, Attempt: AttemptAdmin}

if apps.is_installed("django.contrib.admin"):
    register()
