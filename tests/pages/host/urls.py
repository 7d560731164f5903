from django.urls import include, path

from tests.pages.host.office import site

urlpatterns = [path("admin/", site.urls), path("kt/", include(("kt_plugin.urls", "learning")))]
