"""The pages' addresses. `urlpatterns` is the mount outside the admin; `registry.py` makes the one inside it."""

from django.urls import URLPattern, URLResolver, include, path

from kt_plugin.admin import placeholder, signin
from kt_plugin.admin.uploads.urls import urlpatterns as upload_pages

COURSE_PAGES: list[URLPattern | URLResolver] = [
    path("", placeholder.course, name="overview"),
    *(
        path(f"{name}/", placeholder.course, name=name)
        for name in ("grid", "skills", "students", "flags", "problems", "health", "settings")
    ),
    *upload_pages,
]


def pages(course_prefix: str) -> list[URLPattern | URLResolver]:
    return [
        path("", placeholder.home, name="home"),
        path(f"{course_prefix}<int:course>/", include(COURSE_PAGES)),
    ]


app_name = "kt_pages"
urlpatterns = [
    *pages("courses/"),
    path("sign-in/", signin.sign_in, name="sign_in"),
    path("sign-out/", signin.sign_out, name="sign_out"),
]
