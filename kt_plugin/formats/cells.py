"""Keeps text inert in a spreadsheet, and gets it back unchanged."""

import re

# Leading apostrophes count as part of the pattern, so that text which already looks escaped gets one more.
_RUNS = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def escape(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return "'" + text if _RUNS.match(text) else text


def unescape(text: str) -> str:
    """Undo `escape`."""
    return text[1:] if text.startswith("'") and _RUNS.match(text) else text
