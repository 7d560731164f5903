"""Reads a statement as an answer, a voiding or neither, allowing for each sender's quirks."""

import hashlib
import json
import re
from datetime import datetime
from enum import Enum, StrEnum, auto
from html import unescape
from typing import Any, NamedTuple
from uuid import UUID

from kt_plugin import limits
from kt_plugin.formats.keys import account_key, moodle_quiz_of, shortened, site_key
from kt_plugin.formats.xapi import rules

ANSWERED = "http://adlnet.gov/expapi/verbs/answered"
EVALUATED = "https://w3id.org/xapi/acrossx/verbs/evaluated"
COURSE_TYPES = (
    "https://w3id.org/xapi/cmi5/activitytype/course",
    "http://adlnet.gov/expapi/activities/course",
    "http://id.tincanapi.com/activitytype/lms/course",
)
MOODLE_INFO = "http://lrs.learninglocker.net/define/extensions/info"
MOODLE_CHOICE = "http://learninglocker.net/xapi/cmi/choice/response"
EDX_VERSION = "https://w3id.org/xapi/openedx/extension/transformer-version"
EDX_ATTEMPT = "http://id.tincanapi.com/extension/attempt-id"
H5P_CONTENT = "http://h5p.org/x-api/h5p-local-content-id"
_COURSE_ADDRESS = re.compile(r"(.+?)/course/(?:view\.php\?id=(\d+)|((?:course|ccx)-v1:.+))")
_SECONDS = re.compile(r"PT(?:([\d.]+)H)?(?:([\d.]+)M)?(?:([\d.]+)S)?")


class Dialect(Enum):
    STANDARD = auto()
    MOODLE = auto()
    OPEN_EDX = auto()
    H5P = auto()


class Omission(StrEnum):
    """Why a statement holds no answer."""

    NO_ANSWER = auto()
    UNMARKED = auto()
    BLANK = auto()
    PART = auto()
    GROUP = auto()
    UNUSABLE = auto()


class OutsideName(NamedTuple):
    site: str
    outside_id: str


class Statement(NamedTuple):
    """It has an `answer`, or `voids` another, or else an `omission`."""

    id: str
    course: OutsideName | None
    course_title: str
    # As `services.attempts.answer.FIELDS` names them.
    answer: dict[str, Any] | None = None
    question: str = ""
    # The name of a Moodle quiz.
    quiz: str = ""
    voids: str = ""
    omission: Omission | None = None


def read(given: Any) -> Statement:
    """Raises `rules.Malformed`. A statement with no id gets one that is the same whenever it is sent."""
    dialect = _dialect(given)
    (rules.statement if dialect is Dialect.STANDARD else rules.outline)(given)
    related = _related(given)
    course = next((each for each in related if _is_course(each)), {})
    named = course_name(course["id"]) if course else None
    found = Statement(given.get("id", "").lower(), named, _text(_at(course, "definition", "name")))
    if given["verb"]["id"] == rules.VOIDED:
        found = found._replace(voids=given["object"]["id"].lower())
    elif omission := _omission(given, dialect, related):
        found = found._replace(omission=omission)
    else:
        try:
            found = _with_answer(found, given, dialect, related)
        except (ArithmeticError, TypeError, ValueError):
            found = found._replace(omission=Omission.UNUSABLE)
    return found if found.id else found._replace(id=_lasting_id(given, found, related))


def course_name(address: str) -> OutsideName:
    """Moodle's and Open edX's ids are those that an LTI launch gives."""
    address = _plain(address)
    if found := _COURSE_ADDRESS.fullmatch(address):
        return OutsideName(site_key(found[1]), found[2] or found[3])
    return OutsideName(site_key(address).partition("/")[0], address)


def _at(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if type(value) is dict else None
    return value


def _plain(text: str) -> str:
    return " ".join(limits.UNSTORABLE.sub("", text[: 4 * limits.TITLE_LENGTH]).split())[: limits.TITLE_LENGTH]


def _text(by_language: Any, *, is_html: bool = False) -> str:
    texts = by_language.values() if type(by_language) is dict else ()
    text = next((each for each in texts if each and type(each) is str), "")
    return _plain(unescape(re.sub(r"</?[a-zA-Z][^<>]*>", " ", text)) if is_html else text)


def _dialect(given: Any) -> Dialect:
    for path, mark, dialect in (
        (("context",), MOODLE_INFO, Dialect.MOODLE),
        (("context",), EDX_VERSION, Dialect.OPEN_EDX),
        (("object", "definition"), H5P_CONTENT, Dialect.H5P),
    ):
        if _at(given, *path, "extensions", mark) is not None:
            return dialect
    return Dialect.OPEN_EDX if _at(given, "object", "objectType") == "GroupActivity" else Dialect.STANDARD


def _related(given: dict[str, Any]) -> list[dict[str, Any]]:
    lists = (_at(given, "context", "contextActivities", name) for name in ("parent", "grouping"))
    activities = (each for some in lists for each in (some if type(some) is list else [some]))
    return [each for each in activities if type(_at(each, "id")) is str]


def _is_course(activity: dict[str, Any]) -> bool:
    return _at(activity, "definition", "type") in COURSE_TYPES or bool(_COURSE_ADDRESS.fullmatch(activity["id"][:999]))


def _omission(given: dict[str, Any], dialect: Dialect, related: list[dict[str, Any]]) -> Omission | None:
    target = given["object"]
    is_activity = target.get("objectType", "Activity") in ("Activity", "GroupActivity")
    # H5P's containers, such as a question set, total the answers that they have sent already.
    is_total = dialect is Dialect.H5P and _at(target, "definition", "interactionType") == "compound"
    if given["verb"]["id"] not in (ANSWERED, EVALUATED) or not is_activity or is_total:
        return Omission.NO_ANSWER
    if given["actor"].get("objectType") == "Group":
        return Omission.GROUP
    if any(each.get("objectType") == "GroupActivity" for each in related):
        return Omission.PART
    return None


def _with_answer(found: Statement, given: dict[str, Any], dialect: Dialect, related: list[dict[str, Any]]) -> Statement:
    target, result, is_html = given["object"], given.get("result", {}), dialect is Dialect.H5P
    if (score := _score(result)) is None:
        return found._replace(omission=Omission.UNMARKED)
    if type(target.get("id")) is not str:
        return found._replace(omission=Omission.UNUSABLE)
    definition, problem = target.get("definition"), shortened(target["id"])
    is_quiz = bool(moodle_quiz_of(problem))
    if is_quiz and not score and result.get("response", "given") in ("", None):
        return found._replace(omission=Omission.BLANK)
    # Open edX describes a problem of several parts by its first part alone.
    is_whole = target.get("objectType") != "GroupActivity"
    answer = {
        "student": _student(given["actor"]),
        "student_name": _plain(given["actor"].get("name", "")),
        "problem": problem,
        "score": score,
        "timestamp": datetime.fromisoformat(given["timestamp"]) if "timestamp" in given else None,
        "response": _response(result, definition, is_html) if is_whole else None,
        # H5P counts from when the activity began.
        "duration": _seconds(result.get("duration")) if dialect is Dialect.STANDARD else None,
        # As in its export, every sitting of a Moodle quiz is evidence.
        "attempt_number": 1 if is_quiz else _attempt_number(definition) if dialect is Dialect.OPEN_EDX else None,
    }
    question = _text(_at(definition, "description"), is_html=is_html) or _text(_at(definition, "name"), is_html=is_html)
    quiz = next((each for each in related if "/mod/quiz/view.php" in each["id"]), None) if is_quiz else None
    return found._replace(answer=answer, question=question, quiz=_text(_at(quiz, "definition", "name")))


def _student(actor: dict[str, Any]) -> str:
    if "account" in actor:
        if not actor["account"]["name"].strip():
            raise ValueError
        return account_key(actor["account"]["homePage"], actor["account"]["name"])
    return shortened(actor.get("mbox", "").removeprefix("mailto:") or actor.get("mbox_sha1sum") or actor["openid"])


def _score(result: Any) -> float | None:
    """A score says more than `success`, which may only mean a pass. A penalty counts as no marks."""
    scaled, raw, low, high = (_at(result, "score", name) for name in ("scaled", "raw", "min", "max"))
    if high == 0 and not low:
        return None
    if scaled is None and raw is not None and high is not None:
        scaled = (raw - (floor := max(low or 0, 0))) / (high - floor)
    if scaled is not None:
        return max(scaled, 0)
    return float(success) if type(success := _at(result, "success")) is bool else None


def _response(result: dict[str, Any], definition: Any, is_html: bool) -> str | None:
    """In words, where the sender gives the ids of choices."""
    response = _at(result, "extensions", MOODLE_CHOICE) or result.get("response")
    if type(response) is not str:
        return None
    choices = _at(definition, "choices")
    words = {
        str(_at(each, "id")): _text(_at(each, "description"), is_html=is_html)
        for each in (choices if type(choices) is list else ())
    }
    parts = response.split("[,]", limits.RESPONSE_LENGTH)
    return "; ".join(words.get(part) or part.replace("[.]", " → ") for part in parts)


def _seconds(duration: str | None) -> float | None:
    found = _SECONDS.fullmatch(duration or "")
    return sum(float(part or 0) * 60**power for power, part in enumerate(found.groups()[::-1])) if found else None


def _attempt_number(definition: Any) -> int | None:
    number = _at(definition, "extensions", EDX_ATTEMPT)
    return number if type(number) is int and 1 <= number <= limits.MAX_COUNT else None


def _lasting_id(given: dict[str, Any], found: Statement, related: list[dict[str, Any]]) -> str:
    """Moodle builds a statement anew for each sending, with that session's registration and that day's mark."""
    facts: list[Any] = [given["verb"]["id"], given["object"].get("id")]
    if answer := found.answer:
        time = answer["timestamp"]
        facts += [answer["student"], time and (time.timestamp() if time.tzinfo else time.isoformat())]
        if time and moodle_quiz_of(answer["problem"]):
            facts += [each["id"] for each in related if "/mod/quiz/attempt.php" in each["id"]]
        else:
            facts += [given["result"], None if time else _at(given, "context", "registration")]
    else:
        facts += [given["actor"], given.get("timestamp")]
    return str(UUID(bytes=hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).digest()[:16], version=5))
