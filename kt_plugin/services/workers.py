"""Hands a job to the host's Celery workers where it has them."""

import logging
import sys
from collections.abc import Callable
from typing import Any

from kt_plugin.conf import options

logger = logging.getLogger("kt_plugin")

BROKER_TIMEOUT = 2

_host_app: Any = None


def remember_host_app() -> None:
    """Celery's current app is per thread, so a threaded web server finds it only in the thread that set Django up."""
    global _host_app
    _host_app = _configured_app()


def _configured_app() -> Any:
    # A host with a Celery app has imported Celery. The others are spared that cost.
    if "celery.app.base" not in sys.modules:
        return None
    from celery import current_app

    app = current_app._get_current_object()
    return None if app.main == "default" else app


def _app() -> Any:
    app = _configured_app() or _host_app
    return app if app and options().USE_WORKER and app.conf.broker_url and not app.conf.task_always_eager else None


def available() -> bool:
    return _app() is not None


def task_name(job: Callable[..., object]) -> str:
    return f"kt_plugin.{job.__name__}"


def send(job: Callable[..., object], *arguments: Any) -> bool:
    """Queue a job that `tasks.py` registers. False if there are no workers, or the broker does not answer."""
    if not (app := _app()):
        return False
    try:
        # Celery's own defaults would hold a web request for as long as the broker is down.
        quick = {"max_retries": 0, "socket_connect_timeout": BROKER_TIMEOUT, "socket_timeout": BROKER_TIMEOUT}
        with app.connection_for_write(connect_timeout=BROKER_TIMEOUT, transport_options=quick) as connection:
            # One try for each broker in a list of alternatives.
            connection.ensure_connection(max_retries=max(len(connection.alt) - 1, 0), interval_start=0, interval_step=0)
            app.send_task(task_name(job), arguments, connection=connection, retry=False, ignore_result=True)
    except Exception:
        logger.exception("Could not queue %s.", task_name(job))
        return False
    return True


def submit(job: Callable[..., object], *arguments: Any) -> None:
    """Queue the job, or else run it here and now."""
    if not send(job, *arguments):
        job(*arguments)
