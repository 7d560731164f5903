"""Run by test_platform.py, in Studio's process."""

import pytest
from django.core.management import CommandError, call_command


def test_studio_serves_no_pages_and_loads_no_answers(live, client):
    assert client.get("/kt/").status_code == 404
    with pytest.raises(CommandError, match="Run this in the LMS"):
        call_command("kt_openedx_backfill")
