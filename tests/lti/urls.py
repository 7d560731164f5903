"""The example site's addresses, as they are when it starts with LTI on."""

import runpy
from importlib.util import find_spec

from django.urls import include, path

from tutor_site.urls import urlpatterns as of_the_site

urlpatterns = [
    *(each for each in of_the_site if str(each.pattern) != "kt/"),
    path("kt/", include(runpy.run_path(find_spec("kt_plugin.urls").origin)["urlpatterns"])),
]
