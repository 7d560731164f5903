"""Tags and filters of the instructor pages."""

from typing import Any

from django import template
from django.urls import NoReverseMatch

from kt_plugin.admin.navigation import TABS, Tab, current_tab
from kt_plugin.admin.pages import page_url

register = template.Library()


@register.simple_tag(takes_context=True)
def kt_url(context: Any, name: str, *args: Any) -> str:
    try:
        return page_url(context.request, name, *args)
    except NoReverseMatch:
        if name in ("upload", "imports", "roster", "qmatrix"):
            return "#"
        raise


@register.simple_tag(takes_context=True)
def kt_tabs(context: Any) -> list[Tab]:
    current = current_tab(context.request.resolver_match.route)
    return [Tab(kt_url(context, name, context["course"].pk), label, name == current) for name, label in TABS.items()]
