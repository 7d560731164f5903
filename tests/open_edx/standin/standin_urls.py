from django.conf import settings
from django.contrib import admin
from django.http import HttpResponse
from django.urls import path
from edx_django_utils.plugins import get_plugin_url_patterns

urlpatterns = [
    path("admin/", admin.site.urls),
    path("logout", lambda request: HttpResponse("Signed out everywhere"), name="logout"),
    *get_plugin_url_patterns(settings.PROJECT),
]
