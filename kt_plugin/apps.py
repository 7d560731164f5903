from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class KTPluginConfig(AppConfig):
    name = "kt_plugin"
    verbose_name = _("Knowledge tracing")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from kt_plugin import checks, receivers
        from kt_plugin.services import workers

        checks.register()
        receivers.connect()
        workers.remember_host_app()
