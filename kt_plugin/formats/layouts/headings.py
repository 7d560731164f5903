"""What the heading of a column says on a teacher's mark sheet."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from kt_plugin.formats import cells, numbers, people
from kt_plugin.formats.headers import Header, plain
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


def response_columns(names: Sequence[str]) -> dict[str, int]:
    """Those such as "Q1 response", by the key of their question."""
    parts = ((at, _WITH_WORDS.fullmatch(" ".join(name[:100].split()))) for at, name in enumerate(names))
    return {question_key(found[1]): at for at, found in parts if found and plain(found[2]) in ("answer", "response")}


def join_header_lines(header: Header, top: Sequence[Header]) -> tuple[Header, int, dict[int, str]] | None:
    """Where merged headings have a line of parts or questions under them: one header, that line, and any skills."""
    below = next((row for row in top if row.line > header.line and row.filled), None)
    if not below or len(below) < 2 or (below.names[0] and not people.are_named(below, {})):
        return None
    uppers, lowers = zip(*zip_longest(header.names, below.names, fillvalue=""), strict=True)
    merged = [lower for upper, lower in zip(uppers[1:], lowers[1:], strict=True) if lower and not upper]
    # A line of numbers has maxima or marks.
    if not merged or any(re.fullmatch(r"[\W\d]+", lower) for lower in merged):
        return None
    names, skills, above = [], {}, ""
    for at, (upper, lower) in enumerate(zip(uppers, lowers, strict=True)):
        above = upper or above
        if not lower or people.are_named(Header([lower], 0), {}):
            names.append(lower or upper)
        elif is_numbered(_split_maximum(lower)[0]) and not is_numbered(above):
            names.append(lower)
            skills[at] = above
        else:
            names.append(f"{above} {lower}".strip())
    # Each skill may count its questions from 1.
    if len({names[at] for at in skills}) < len(skills):
        names = [f"{skills[at]} {name}" if at in skills else name for at, name in enumerate(names)]
    return Header(names, header.line, header.last_line), below.line, skills


def is_numbered(text: str) -> bool:
    return is_question_number(text) or bool(_WORD_AND_NUMBER.fullmatch(text))


def _split_maximum(text: str) -> tuple[str, float]:
    for pattern in _WITH_MAXIMUM:
        # In "Q1 (2019)" and "Q1 (4.2)", the brackets say where the question is from.
        if (found := pattern.fullmatch(text)) and not re.search(r"\((\d{4,}|\d+\.(?!0+\)|50?\))\d+)\)$", text):
            return found[1], numbers.number(found[2])
    # Neither "What is 8 / 2" nor "Spelling 9/12" has a maximum.
    if found := _OVER_MAXIMUM.fullmatch(text):
        is_set_apart = is_numbered(found[1]) and text[len(found[1])] == " "
        if is_set_apart or is_question_number(found[1]) or not found[1][-1].isdigit():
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
