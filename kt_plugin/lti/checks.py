"""System checks, for a site that has turned LTI on."""

from django.core.checks import CheckMessage, Error
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string

from kt_plugin.conf import options


def check() -> list[CheckMessage]:
    try:
        from kt_plugin.lti import client  # noqa: F401
        from kt_plugin.lti.keys import public_key
    except ImportError:
        return [Error("LTI needs further packages.", hint="Install kt_plugin with its lti extra.", id="kt_plugin.E040")]
    try:
        public_key()
        if fill := options().LTI_FILL_USER:
            import_string(fill)
    except (ImproperlyConfigured, ImportError) as error:
        return [Error(str(error), hint="Correct LTI_KEY_FILE or LTI_FILL_USER.", id="kt_plugin.E041")]
    return []
