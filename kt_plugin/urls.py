from django.urls import include, path

urlpatterns = [
    path("api/v1/", include("kt_plugin.rest.urls")),
    path("xapi/", include("kt_plugin.rest.xapi.urls")),
    path("", include("kt_plugin.pages.urls")),
]
