"""A small example host for kt_plugin."""

from tutor_site.celery import app as celery_app

__all__ = ["celery_app"]
