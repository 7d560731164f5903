"""Limits on one attempt, the same through every door."""

from datetime import UTC, datetime, timedelta

# At four bytes a character, a key still fits an index entry on PostgreSQL and MySQL.
KEY_LENGTH = 600
TITLE_LENGTH = 600
SKILLS_PER_PROBLEM = 50
SKILL_SEPARATOR = "~~"
# Bounds `attempt_number` and `hints`.
MAX_COUNT = 30_000
MAX_DURATION = 1e9
EARLIEST_TIME = datetime(1971, 1, 1, tzinfo=UTC)
# A wrong clock or zone is forgiven. An answer dated later would make every real one arrive late.
FUTURE_ALLOWANCE = timedelta(days=2)
BATCH_SIZE = 1000
