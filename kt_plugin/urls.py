from django.urls import include, path

from kt_plugin.conf import options

urlpatterns = [
    path("api/v1/", include("kt_plugin.rest.urls")),
    path("xapi/", include("kt_plugin.rest.xapi.urls")),
    path("", include("kt_plugin.pages.urls")),
]
if options().LTI_KEY_FILE:
    urlpatterns.append(path("lti/", include("kt_plugin.pages.launching")))
