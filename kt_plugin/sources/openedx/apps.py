"""What the platform's loader reads. It imports this while the settings load, so nothing here may need them."""

from django.apps import AppConfig

SETTINGS = {stage: {"relative_path": "settings"} for stage in ("common", "production")}


class StudioConfig(AppConfig):
    """Studio is another process, and it is there that courses are made, rerun and given their staff."""

    name = "kt_plugin.sources.openedx"
    label = "kt_openedx"
    plugin_app: dict[str, object] = {"settings_config": {"cms.djangoapp": SETTINGS}}

    def ready(self) -> None:
        from kt_plugin.sources.openedx import checks, receivers

        checks.register()
        receivers.connect_reruns()


class LMSConfig(StudioConfig):
    plugin_app = {
        "settings_config": {"lms.djangoapp": SETTINGS},
        "url_config": {"lms.djangoapp": {"namespace": "", "regex": "^kt/", "relative_path": "urls"}},
    }

    def ready(self) -> None:
        from kt_plugin.sources.openedx import receivers

        super().ready()
        receivers.connect_learners()
