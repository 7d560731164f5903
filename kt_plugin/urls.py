from django.urls import include, path

urlpatterns = [
    path("", include("kt_plugin.admin.urls")),
]
