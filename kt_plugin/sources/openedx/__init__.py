"""The Open edX plugin: a second app, which only that platform's loader installs.

Courses, staff and enrolments are mappings in `settings.py`. Answers need more than a mapping can say.
"""
