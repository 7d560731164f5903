from celery import shared_task
from django.db import DatabaseError

from kt_plugin.services.workers import task_name
from kt_plugin.sources.openedx import jobs


@shared_task(
    name=task_name(jobs.follow_openedx_block), ignore_result=True, autoretry_for=(DatabaseError,), retry_backoff=30
)
def follow_openedx_block(user: int, course: str, block: str) -> None:
    jobs.follow_openedx_block(user, course, block)
