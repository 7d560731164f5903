from django.urls import include, path
from django.views.generic import RedirectView

urlpatterns = [
    # Only the platform's own page also ends the sign-in of its other apps, which rests on cookies of its own.
    path("sign-out/", RedirectView.as_view(pattern_name="logout")),
    path("", include("kt_plugin.urls")),
]
