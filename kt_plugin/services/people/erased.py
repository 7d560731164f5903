"""Recognises erased students, and their answers, without keeping who they were."""

import hashlib
import hmac
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import QuerySet
from django.db.models.signals import post_migrate, post_save
from django.dispatch import receiver
from django.utils import timezone
from django.utils.encoding import force_bytes

from kt_plugin.formats.keys import name_words
from kt_plugin.models import Course, Erasure, ErasureKey, sql

# Stands for the course in the digest of a user, who is erased from all of them. No real key is empty.
EVERY_COURSE = ""
# A course's `lasting_key`, and a student's key.
Named = tuple[str, str]

_stored_keys: list[bytes] = []


class Claim(NamedTuple):
    """An answer that asks to be stored."""

    person: Named
    # In seconds since 1970. One with no time is taken to be old.
    time: float | None
    event_id: str | None
    # A row of the host's is the same answer, whichever course or student it comes to name.
    origin: str | None = None


def _derived_keys() -> list[bytes]:
    secrets = (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)
    return [hashlib.sha256(b"kt_plugin.erasure" + force_bytes(secret)).digest() for secret in secrets]


def _keys() -> set[bytes]:
    """None until someone is erased."""
    if not _stored_keys:
        _stored_keys.extend(map(bytes.fromhex, ErasureKey.objects.values_list("pk", flat=True)))
    return {*_stored_keys, *_derived_keys()} if _stored_keys else set()


def in_any_case(key: str) -> str:
    """Stands for the key in any capitals, and a name in any order. No real key has a control character."""
    return "\1" + (" ".join(sorted(name_words(key))) if " " in key else key.casefold())


def anyone() -> bool:
    return bool(_keys())


@receiver(post_migrate)
@receiver(post_save, sender=ErasureKey)
def _forget_keys(**kwargs: Any) -> None:
    _stored_keys.clear()


def _digest(key: bytes, parts: Sequence[str]) -> str:
    return hmac.digest(key, "\0".join(parts).encode(), "sha256").hex()


def _check(key: bytes) -> str:
    return _digest(key, (EVERY_COURSE, ""))[:16]


def under_lost_keys() -> QuerySet[Erasure]:
    return Erasure.objects.exclude(secret_check__in=map(_check, _keys()))


def keep_keys() -> None:
    """Store the key of any erasure that only a secret in the settings can still recognise."""
    for key in _derived_keys():
        if Erasure.objects.filter(secret_check=_check(key)).exists():
            ErasureKey.objects.get_or_create(key=key.hex())


def _found(wanted: Iterable[tuple[str, ...]]) -> dict[tuple[str, ...], datetime]:
    """When each of these was erased, if it was."""
    keys = _keys()
    digests = {_digest(key, parts): parts for parts in (wanted if keys else ()) for key in keys}
    rows = (Erasure.objects.filter(pk__in=batch).values_list("erased_at", "pk") for batch in sql.batches(digests))
    return {digests[digest]: at for at, digest in sorted(row for batch in rows for row in batch)}


def erased_at(people: Iterable[Named]) -> dict[Named, datetime]:
    """When each erased student among these was last erased."""
    names = {(course, key): ((course, key), (EVERY_COURSE, key)) for course, key in set(people)}
    found = _found(parts for both in names.values() for parts in both)
    times = {person: [found[parts] for parts in both if parts in found] for person, both in names.items() if found}
    return {person: max(theirs) for person, theirs in times.items() if theirs}


def _answer_names(key: str, time: float | None, event_id: str | None) -> list[tuple[str, ...]]:
    """They name no course, and count only where the student is erased."""
    return [(key, kind, text) for kind, text in (("event", event_id), ("time", time and f"{time // 1:.0f}")) if text]


def were_erased(claims: Sequence[Claim]) -> list[bool]:
    """Whether each answer was given before its student was erased, whatever time it now says that it has."""
    times = {person: at.timestamp() for person, at in erased_at(claim.person for claim in claims).items()}
    origins = _found((EVERY_COURSE, "origin", claim.origin) for claim in claims if claim.origin)
    if not (times or origins):
        return [False] * len(claims)
    old = [
        (EVERY_COURSE, "origin", c.origin) in origins
        or (c.person in times and (c.time is None or c.time <= times[c.person]))
        for c in claims
    ]
    names = [
        _answer_names(claim.person[1], claim.time, claim.event_id) if claim.person in times and not is_old else []
        for claim, is_old in zip(claims, old, strict=True)
    ]
    found = _found(name for theirs in names for name in theirs)
    return [is_old or any(name in found for name in theirs) for is_old, theirs in zip(old, names, strict=True)]


def remember(people: Iterable[Named], answers: Iterable[tuple[datetime | None, str | None, str | None]] = ()) -> None:
    """One student's names, and their answers' times, event ids and origins. A past time needs no digest of its own."""
    now, names = timezone.now(), set[tuple[str, ...]](people)
    names |= {(course, in_any_case(key)) for course, key in names if course != EVERY_COURSE}
    keys = {key for _course, key in names}
    for time, event_id, origin in answers:
        ahead = time.timestamp() if time and time > now else None
        names.update(name for key in keys for name in _answer_names(key, ahead, event_id))
        names.update([(EVERY_COURSE, "origin", origin)] if origin else [])
    _store(dict.fromkeys(names, now))


def remember_at(times: Mapping[Named, datetime]) -> None:
    """Further names of students who were erased at these times."""
    _store(times)


def carry(source: Course, destination: Course, keys: Sequence[str]) -> None:
    """For a student who came back after an erasure, and is now moved."""
    before, there = (erased_at((course.lasting_key, key) for key in keys) for course in (source, destination))
    wanted = {(destination.lasting_key, key): at for (_course, key), at in before.items()}
    _store({person: at for person, at in wanted.items() if person not in there or there[person] < at})


def _store(times: Mapping[Any, datetime]) -> None:
    if times:
        stored = (
            ErasureKey.objects.order_by("pk").first()
            or ErasureKey.objects.get_or_create(key=_derived_keys()[0].hex())[0]
        )
        key, as_stored = bytes.fromhex(stored.key), sql.connection().ops.adapt_datetimefield_value
        rows = sorted((_digest(key, parts), _check(key), as_stored(at)) for parts, at in times.items())
        sql.insert(Erasure, ["digest", "secret_check", "erased_at"], rows, or_update="erased_at")
