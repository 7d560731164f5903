"""Keys that readers make up. Standard library only, so that a web process can use them."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable

from kt_plugin import limits

JOINT = " | "
# The sitting of a quiz that gives no time.
UNDATED_SITTING = "undated"
# Leaves room in an event id for the quiz, the student and the sitting.
_QUESTION_LENGTH = 120
_QUESTION_NUMBER = re.compile(
    r"(?:(?:q|qn|qu|question|item|no)\.?[ _]?)?#?(\d{1,3}(?:\.\d{1,2})?)(?: ?\(?([a-z]|[ivx]{2,4})\)?)?\.?", re.I
)


def shortened(key: str, length: int = limits.KEY_LENGTH) -> str:
    """Different keys stay different."""
    return key if len(key) <= length else f"{key[: length - 33]}…{hashlib.sha256(key.encode()).hexdigest()[:32]}"


def compose(*parts: str) -> str:
    """One key from several. Different parts never give the same key, however long."""
    return shortened(JOINT.join(part.replace("\\", "\\\\").replace("|", "\\|") for part in parts))


def split(key: str) -> list[str]:
    """The parts of a composed key."""
    return [re.sub(r"\\(.)", r"\1", part) if "\\" in part else part for part in key.split(JOINT)]


def site_key(site_url: str) -> str:
    """One spelling of an outside site's address: with no scheme, usual port, query or last slash."""
    address = re.sub(r"^https?://|[?#].*", "", site_url.strip(), flags=re.I | re.S)
    host, slash, path = address.partition("/")
    return (re.sub(r":(80|443)$", "", host.lower()) + slash + path).rstrip("/")


def account_key(site_url: str, name: str) -> str:
    """The student key for an account on an outside site: xAPI's homePage and name, or LTI's issuer and sub."""
    return shortened(f"{site_key(site_url)}#{name}")


def moodle_quiz_of(problem: str) -> str:
    """What the keys of a quiz's questions share when Moodle sends them by xAPI. It is empty for any other key."""
    quiz, joint, _question = problem.rpartition("&id=")
    return quiz if joint and "/question/question.php?cmid=" in quiz else ""


def under_key(event_id: str, former: str, present: str) -> str:
    """The id that a quiz answer would have, had its student gone by another key."""
    head, joint, tail = event_id.rpartition(compose("", former, ""))
    return f"{head}{compose('', present, '')}{tail}" if joint else event_id


def is_question_number(text: str) -> bool:
    return bool(_QUESTION_NUMBER.fullmatch(text))


def question_key(text: str) -> str:
    """Within its quiz. Q1, q 1, Question 1 and 1 are the same question."""
    if found := _QUESTION_NUMBER.fullmatch(text):
        return f"Q. {found[1]}{(found[2] or '').lower()}"
    return shortened(text, _QUESTION_LENGTH)


def name_words(name: str) -> frozenset[str]:
    """The same for a name in any order, case, accents or punctuation."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    return frozenset(re.findall(r"[^\W_]+", re.sub(r"[\u0300-\u036f'\u2019]", "", letters)))


def one_spelling(keys: Iterable[str]) -> dict[str, str]:
    """For each email address that is also written in other capitals, the spelling that stands for them all."""
    addresses = sorted(key for key in keys if "@" in key)
    chosen = {key.casefold(): key for key in addresses}
    return {key: chosen[key.casefold()] for key in addresses if chosen[key.casefold()] != key}
