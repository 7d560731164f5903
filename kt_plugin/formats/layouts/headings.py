"""What the heading of a column says on a teacher's mark sheet."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from kt_plugin.formats import cells, numbers
from kt_plugin.formats.headers import plain
from kt_plugin.formats.keys import is_question_number, question_key

_NUMBER = r"(\d{1,6}(?:[.,]\d{1,6})?)"
_UNIT = r"(?:marks?|points?|pts?|mks?|m|p)\.?"
_WITH_MAXIMUM = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"(.+?) ?[(\[] ?(?:/|out of|max(?:imum)?\.?:?)? ?{_NUMBER} ?(?:[^\W\d]{{1,8}}\.?)? ?[)\]]",
        rf"(.+?),? (?:out of|max\.?:?) ?{_NUMBER}",
        rf"(.+?)[ ,:\u2013-]+{_NUMBER} ?{_UNIT}",
    )
]
_OVER_MAXIMUM = re.compile(rf"(.+?) ?/ ?{_NUMBER}(?: ?{_UNIT})?", re.I)
_WITH_WORDS = re.compile(r"((?:[a-z]{1,8}\.? ?)?\d{1,3}(?:\.\d{1,2})?[a-z]?)(?: ?[:)\u2013-] ?|\. |[ _])(\D.*)", re.I)
_WORD_AND_NUMBER = re.compile(r"[^\W\d]{1,15}\.?[ _]?#?\d{1,3}(?:\.\d{1,2})?[a-z]?")
_SUMMARY = re.compile(
    r"|(sub|grand)?totals?(score|marks?|points|percent|correct|outof)?\d*|.+total|.*(current|final)(score|points|grade)"
    r"|(overall|class|quiz|test|raw|student|number|no)?"
    r"(overall|sum|average|avg|mean|percent|percentage|pct|grade|score|marks?|points|result|rank|level|band|correct)"
    r"(score|mark|grade|correct)?"
)
_ABOUT_THE_STUDENT = re.compile(
    r"n|no|nr|num|number|row|index|roll(no|number)?|seat|age|gender|sex|dob|year|yeargroup|teacher|tutor|house|status"
    r"|attendance|present|absent|late|sen|send|eal|ell|iep|fsm|pp|target|effort|comments?|notes?|feedback|remarks?"
    r"|time(taken)?|duration|attempts?|version|outof|max(imum)?(score|marks?|points)?|possible|pointspossible"
    r"|(sis|integration|user|login|custom|submission|external)\w*id"
)
_WIDE_BRACKETS = str.maketrans("\uff08\uff09\uff3b\uff3d\uff0f", "()[]/")
_COMPANION = re.compile(r"comments?|notes?|feedback|time|answer|response", re.I)


class Heading(NamedTuple):
    """`maximum` is NaN where it gives none. `numbered` ones are such as Q1, 2b or Task 3."""

    key: str
    title: str
    maximum: float
    numbered: bool
    is_summary: bool = False
    # Such as Age or Time, which could also be a topic.
    may_be_of_student: bool = False


def read_headings(names: Mapping[int, str]) -> dict[int, Heading]:
    """By column, less the comments and the like that go with a question."""
    texts = {
        at: " ".join(cells.read(name)[:1000].translate(_WIDE_BRACKETS).split()) for at, name in names.items() if name
    }
    parts = {at: _split_maximum(text) for at, text in texts.items()}
    # Q1 (1) and Q1 (2) are the parts of a question.
    repeats = Counter(stem for stem, _maximum in set(parts.values()))
    parts = {at: (texts[at], math.nan) if repeats[part[0]] > 1 else part for at, part in parts.items()}
    headings = {at: _heading(*part) for at, part in parts.items()}
    keys = Counter(heading.key for heading in headings.values())
    for at, heading in list(headings.items()):
        if keys[heading.key] > 1 and (found := _WITH_WORDS.fullmatch(heading.title)):
            if _COMPANION.fullmatch(found[2]):
                del headings[at]
            elif plain(found[2]) not in ("score", "mark", "marks", "points"):
                headings[at] = heading._replace(key=question_key(heading.title))
    return headings


def is_numbered(text: str) -> bool:
    return is_question_number(text) or bool(_WORD_AND_NUMBER.fullmatch(text))


def _split_maximum(text: str) -> tuple[str, float]:
    for pattern in _WITH_MAXIMUM:
        if found := pattern.fullmatch(text):
            return found[1], numbers.number(found[2])
    # In "What is 8 / 2", the 2 is no maximum.
    if (found := _OVER_MAXIMUM.fullmatch(text)) and (is_numbered(found[1]) or not found[1][-1].isdigit()):
        return found[1], numbers.number(found[2])
    return text, math.nan


def _heading(text: str, maximum: float) -> Heading:
    is_summary, number = bool(_SUMMARY.fullmatch(plain(text))), unicodedata.normalize("NFKC", text)
    if is_question_number(number):
        return Heading(question_key(number), "", maximum, numbered=True)
    # "2 x 3" is a question's text, where "2: Halves" and "Q2 halves" have its number.
    found = _WITH_WORDS.fullmatch(number)
    if found and is_question_number(found[1]) and not re.match(r"[\d.]+ (?![:)\u2013-] )", number):
        return Heading(question_key(found[1]), text, maximum, numbered=True)
    title, of_student = "" if len(text) < 30 else text, bool(_ABOUT_THE_STUDENT.fullmatch(plain(text)))
    return Heading(question_key(text), title, maximum, is_numbered(text), is_summary, of_student)
