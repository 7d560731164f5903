from importlib import import_module

from django.apps import AppConfig
from django.core.signals import setting_changed
from django.utils.translation import gettext_lazy as _


class KTPluginConfig(AppConfig):
    name = "kt_plugin"
    verbose_name = _("Knowledge tracing")
    default_auto_field = "django.db.models.BigAutoField"
    # Open edX's loader installs only the apps that have this. `sources/openedx/apps.py` has the rest.
    plugin_app: dict[str, object] = {}

    def ready(self) -> None:
        from kt_plugin import checks, receivers
        from kt_plugin.models import routing
        from kt_plugin.services import workers
        from kt_plugin.sources.orm import checks as mapping_checks
        from kt_plugin.sources.orm import following

        # Also for a host whose admin does not autodiscover.
        import_module("kt_plugin.admin")
        routing.install()
        setting_changed.connect(routing.install)
        checks.register()
        mapping_checks.register()
        receivers.connect()
        following.connect()
        workers.remember_host_app()
