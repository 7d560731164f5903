"""Numbers as people write them. Each parser gives NaN for "unknown" and raises BadCell for nonsense."""

import math
import re
import unicodedata

from kt_plugin import limits
from kt_plugin.formats.headers import plain
from kt_plugin.formats.rows import BadCell

LONGEST_NUMBER = 60
_UNKNOWN = frozenset(
    {"", ".", "-", "--", "\u2013", "\u2014", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n", "<na>"}
)
_DECIMAL = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,3})?", re.I)
_OUT_OF = re.compile(r"(\S{1,30}?) ?(?:/|out of) ?(\S{1,30})", re.I)
_VERDICTS = {
    **dict.fromkeys(["true", "t", "yes", "y", "correct", "right"], 1.0),
    **dict.fromkeys(["false", "f", "no", "n", "incorrect", "wrong"], 0.0),
}
TICKS, CROSSES = frozenset("✓✔√☑✅"), frozenset("✗✘✕✖\u00d7❌")
_HALVES = {"½": 0.5, "¼": 0.25, "¾": 0.75}
_ABSENT = re.compile(r"ab|abs|absent|away|ex|exc|excused|exempt|ill|sick|missing|dns")


def is_unknown(text: str) -> bool:
    # Moodle guards its dash against spreadsheets with an apostrophe.
    return text.lower().removeprefix("'") in _UNKNOWN


def is_absent(text: str) -> bool:
    return bool(_ABSENT.fullmatch(plain(text)))


def number(text: str) -> float:
    """A number too small for thousands marks, so that a point or a comma can only be the decimal mark."""
    if is_unknown(text):
        return math.nan
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u066b", ".").removeprefix("'")
    if len(text) > LONGEST_NUMBER or not _DECIMAL.fullmatch(text) or math.isinf(value := float(text.replace(",", "."))):
        raise BadCell("is not a number")
    return value


def count(text: str) -> float:
    value = number(text)
    if not (math.isnan(value) or (value.is_integer() and 0 <= value <= limits.MAX_COUNT)):
        raise BadCell(f"is not a whole number from 0 to {limits.MAX_COUNT:,}")
    return value


def _mark(text: str) -> tuple[float, float]:
    """The points earned, and what they are out of if the cell says so, as 7/10, 70% and a tick do."""
    if is_unknown(text) or is_absent(text):
        return math.nan, math.nan
    if (word := plain(text)) in _VERDICTS:
        return _VERDICTS[word], 1
    if (sign := text.rstrip("\ufe0f")) in TICKS | CROSSES:
        return sign in TICKS, 1
    try:
        if text.endswith("%"):
            return number(text[:-1].strip()), 100
        if text[-1] in _HALVES:
            return number(text[:-1].strip() or "0") + _HALVES[text[-1]], math.nan
        if found := _OUT_OF.fullmatch(text):
            return number(found[1]), number(found[2])
        return number(text), math.nan
    except BadCell:
        raise BadCell("is not a mark. Write a number, as in 1, 0, 7/10 or 70%, or abs if absent") from None


def points(text: str) -> float:
    return float(_mark(text)[0])


def out_of(text: str) -> float:
    return float(_mark(text)[1])


def verdict(text: str) -> float:
    """Right or wrong, in words or as a score."""
    try:
        earned, possible = _mark(text)
        share = limits.without_rounding_error(earned if math.isnan(possible) else earned / possible)
    except (BadCell, ZeroDivisionError):
        share = -1
    if share < 0 or share > 1:
        raise BadCell("is not 1 or 0, true or false, or a score between 0 and 1")
    return share


def whole_id(text: str) -> str:
    """Undo the ".0" that a spreadsheet or pandas adds to an id, in formats whose ids are always whole numbers."""
    return text.partition(".")[0] if "." in text and re.fullmatch(r"\d+\.0+", text) else text
