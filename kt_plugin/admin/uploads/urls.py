"""These come after the course's id. The other pages link to `upload`, `imports`, `roster` and `qmatrix`."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
