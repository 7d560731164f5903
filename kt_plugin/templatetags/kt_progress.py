"""A tag for a host's own pages."""

from typing import Any

from django import template
from django.core.exceptions import ImproperlyConfigured

from kt_plugin.models.fields import clean_key

register = template.Library()


@register.inclusion_tag("kt_plugin/parts/own_progress_tag.html", takes_context=True)
def kt_progress(context: Any, course: Any = None) -> dict[str, Any]:
    """The signed-in user's own progress in the course, by default their first. For anyone else it is empty."""
    from kt_plugin.pages import own_progress  # Loads numpy.

    if (request := getattr(context, "request", None) or context.get("request")) is None:
        raise ImproperlyConfigured("{% kt_progress %} needs a template that is rendered with the request.")
    user = getattr(request, "user", None)
    if course is None:
        student = own_progress.records_of(user).first()
    else:
        # A variable that is not set arrives as "".
        student = None if course == "" else own_progress.record_in(user, clean_key(course, "course"))
    return {"progress": student and own_progress.context_for(student)}
