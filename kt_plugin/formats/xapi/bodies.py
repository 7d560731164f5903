"""From a request's body to its statements, as JSON values."""

import base64
import hashlib
import json
from email import message_from_bytes
from typing import Any

from kt_plugin.errors import InvalidInput

MAX_DEPTH = 32
SIGNATURE = "http://adlnet.gov/expapi/attachments/signature"
_HASHES = {56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}
_TOO_DEEP = f"The body is nested more than {MAX_DEPTH} deep."


def parse(body: bytes, content_type: str) -> tuple[Any, dict[str, bytes]]:
    """The JSON value, and the attachments that came with it, by their sums."""
    kind = content_type.partition(";")[0].strip().lower()
    if kind == "application/json":
        return _json(body), {}
    if kind != "multipart/mixed":
        raise InvalidInput("The Content-Type must be application/json, or multipart/mixed.")
    try:
        message = message_from_bytes(b"Content-Type: " + content_type.encode(errors="replace") + b"\r\n\r\n" + body)
    except RecursionError:
        raise InvalidInput(_TOO_DEEP) from None
    parts: Any = message.get_payload()
    if not (message.is_multipart() and parts and parts[0].get_content_type() == "application/json"):
        raise InvalidInput("The first part must be the statements, as application/json, between the boundaries.")
    return _json(parts[0].get_payload(decode=True)), dict(map(_attachment, parts[1:]))


def _attachment(part: Any) -> tuple[str, bytes]:
    content = part.get_payload(decode=True) or b""
    stated = str(part.get("X-Experience-API-Hash", "")).strip().lower()
    if len(stated) not in _HASHES or str(part.get("Content-Transfer-Encoding")).lower() != "binary":
        raise InvalidInput("An attachment needs an X-Experience-API-Hash, and a Content-Transfer-Encoding of binary.")
    if hashlib.new(_HASHES[len(stated)], content).hexdigest() != stated:
        raise InvalidInput("An attachment does not have the sum that its X-Experience-API-Hash gives.")
    return stated, content


def check_attachments(statements: list[dict[str, Any]], sent: dict[str, bytes]) -> None:
    """Of well-formed statements."""
    named = [each for statement in statements for each in statement.get("attachments", ())]
    if any("fileUrl" not in each and each["sha2"].lower() not in sent for each in named):
        raise InvalidInput("An attachment has no fileUrl, and is not among the parts of the body.")
    if sent.keys() - {each["sha2"].lower() for each in named}:
        raise InvalidInput("A part of the body is no statement's attachment.")
    signatures = {(each["contentType"], each["sha2"].lower()) for each in named if each["usageType"] == SIGNATURE}
    if not all(kind == "application/octet-stream" and _is_jws(sent.get(sha2, b"")) for kind, sha2 in signatures):
        raise InvalidInput("A signature must be a JWS of a statement, by RS256, RS384 or RS512, as an octet stream.")


def _is_jws(signature: bytes) -> bool:
    """Only its form is checked. It is the key that tells who sent a statement."""
    try:
        header, payload = (_json(base64.urlsafe_b64decode(part + b"==")) for part in signature.split(b".")[:-1])
    except (InvalidInput, ValueError):
        return False
    return type(header) is type(payload) is dict and header.get("alg") in ("RS256", "RS384", "RS512")


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is no number")


def _json(body: bytes) -> Any:
    try:
        value = json.loads(body.decode("utf-8-sig"), parse_constant=_refuse_constant)
    except RecursionError:
        raise InvalidInput(_TOO_DEEP) from None
    except ValueError as error:
        raise InvalidInput(f"The body is not JSON in UTF-8: {error}") from None
    level = [value] if type(value) in (dict, list) else []
    for _depth in range(MAX_DEPTH):
        inside = (each.values() if type(each) is dict else each for each in level)
        level = [each for values in inside for each in values if type(each) is dict or type(each) is list]
    if level:
        raise InvalidInput(_TOO_DEEP)
    return value
