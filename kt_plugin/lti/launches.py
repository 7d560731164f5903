"""The two steps of a launch: sending the browser to the platform, and checking what it brings back."""

import secrets
import time
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

import jwt
from django.db import IntegrityError
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_variables

from kt_plugin.errors import KTError
from kt_plugin.lti import claims, keys
from kt_plugin.lti.claims import CORE, identifier, part
from kt_plugin.lti.client import Client, PlatformError
from kt_plugin.models import sql
from kt_plugin.models.lti import LtiNonce, LtiPlatform, LtiRole

# From the first step to the second.
LAUNCH_SECONDS = 600
CLOCK_LEEWAY = 60
KEYS_WAIT, KEYS_RETRY, KEYS_FRESH, KEYS_USABLE = 4, 10, 3600, 86_400


class Refused(KTError):
    pass


class Begun(NamedTuple):
    """What the browser keeps between the steps."""

    platform: int
    state: str
    nonce: str


class Launch(NamedTuple):
    platform: LtiPlatform
    subject: str
    name: str
    role: LtiRole
    context_id: str
    title: str
    roster_url: str
    columns_url: str
    column_url: str


def begin(given: Mapping[str, Any], launch_url: str) -> tuple[Begun, str]:
    """Also returns where to send the browser. Nothing is stored or fetched, since anyone can ask."""
    registered = LtiPlatform.objects.filter(issuer=identifier(given.get("iss")))
    if "client_id" in given:
        registered = registered.filter(client_id=identifier(given["client_id"]))
    if len(found := list(registered[:2])) != 1:
        raise Refused(_("This learning platform is not registered here. Ask your administrator."))
    if not given.get("login_hint"):
        raise Refused(_("The platform did not say who is signing in."))
    platform, begun = found[0], Begun(found[0].pk, secrets.token_hex(16), secrets.token_hex(16))
    query = {"scope": "openid", "response_type": "id_token", "response_mode": "form_post", "prompt": "none"}
    query |= {"client_id": platform.client_id, "redirect_uri": launch_url, "state": begun.state, "nonce": begun.nonce}
    query |= {name: given[name] for name in ("login_hint", "lti_message_hint") if name in given}
    return begun, f"{platform.login_url}{'&' if '?' in platform.login_url else '?'}{urlencode(query)}"


def _public_keys(platform: LtiPlatform, kid: Any) -> list[jwt.PyJWK]:
    """From the registered address alone, whatever a token's header names. Stored ones bridge a day's outage."""

    def matching() -> list[dict[str, Any]]:
        return [key for key in platform.keys if kid in (None, key.get("kid"))]

    now, stored = time.time(), LtiPlatform.objects.filter(pk=platform.pk)
    if (now - platform.keys_at > KEYS_FRESH or not matching()) and now - platform.keys_tried_at > KEYS_RETRY:
        try:
            fetched = part(Client(platform, KEYS_WAIT).send("GET", platform.keys_url).json(dict), "keys", list)
        except PlatformError:
            pass
        else:
            named = (
                {name: part(key, name, str) for name in ("kty", "kid", "n", "e")}
                for key in fetched
                if isinstance(key, dict)
            )
            platform.keys = [key for key in named if key["kty"] == "RSA" and "".join(key.values()).isprintable()]
            platform.keys_at = now
        # Only now, so that a class which clicks together does not find an attempt noted and no keys.
        stored.update(keys_tried_at=now, **({"keys": platform.keys, "keys_at": now} if platform.keys_at == now else {}))
    if now - platform.keys_at > KEYS_USABLE:
        raise Refused(_("The platform's keys could not be fetched. Try again in a minute."))
    usable = []
    for each in matching():
        try:
            usable.append(jwt.PyJWK(each, keys.ALGORITHM))
        except (jwt.PyJWTError, ValueError):
            continue
    return [each for each in usable if each.key.key_size >= keys.LEAST_BITS]


@sensitive_variables()
def _verified(platform: LtiPlatform, token: str) -> dict[str, Any]:
    expected: dict[str, Any] = {"audience": platform.client_id, "issuer": platform.issuer, "leeway": CLOCK_LEEWAY}
    # `identifier` checks the subject, which may be a number.
    expected["options"] = {"require": ["exp", "iat", "nonce"], "verify_sub": False}
    try:
        for key in _public_keys(platform, jwt.get_unverified_header(token).get("kid")):
            try:
                return jwt.decode(token, key, [keys.ALGORITHM], **expected)
            except jwt.InvalidSignatureError:
                continue
    except (jwt.ExpiredSignatureError, jwt.ImmatureSignatureError):
        raise Refused(_("The launch has expired, or one of the two sites has the wrong time.")) from None
    except (jwt.InvalidAudienceError, jwt.InvalidIssuerError):
        raise _misaddressed() from None
    except (jwt.PyJWTError, TypeError, ValueError, RecursionError):
        raise Refused(_("The launch is incomplete, or is not signed as LTI 1.3 requires.")) from None
    raise Refused(_("The launch is not signed by the registered platform."))


def _misaddressed() -> Refused:
    return Refused(_("The launch is addressed to another tool."))


def _check_address(message: dict[str, Any], platform: LtiPlatform, host: str) -> None:
    only_ours = message["aud"] in (platform.client_id, [platform.client_id])
    if message.get("azp", platform.client_id if only_ours else None) != platform.client_id:
        raise _misaddressed()
    try:
        target = urlsplit(part(message, f"{CORE}target_link_uri", str)).hostname
    except ValueError:
        raise _misaddressed() from None
    if target != urlsplit(f"//{host}").hostname:
        raise _misaddressed()
    if (deployment := identifier(message.get(f"{CORE}deployment_id"))) not in platform.deployments:
        raise Refused(_('The deployment "%s" is not registered here. Ask your administrator.') % deployment)


def _spend(nonce: str) -> None:
    now = time.time()
    try:
        with sql.atomic():
            LtiNonce.objects.create(nonce=nonce, used_at=now)
    except IntegrityError:
        raise Refused(_("This launch has been used already.")) from None
    LtiNonce.objects.filter(used_at__lt=now - 2 * LAUNCH_SECONDS).delete()


@sensitive_variables()
def finish(begun: Begun, token: str, host: str) -> Launch:
    if not (platform := LtiPlatform.objects.filter(pk=begun.platform).first()):
        raise Refused(_("This learning platform is not registered here. Ask your administrator."))
    message = _verified(platform, token)
    if message["nonce"] != begun.nonce:
        raise Refused(_("This launch has been used already, or was begun in another browser."))
    _check_address(message, platform, host)
    _spend(begun.nonce)
    if (message.get(f"{CORE}message_type"), message.get(f"{CORE}version")) != ("LtiResourceLinkRequest", "1.3.0"):
        raise Refused(_("This tool opens only from a plain link in a course. Turn off deep linking for it."))
    context, grades = part(message, f"{CORE}context"), part(message, claims.GRADES)
    subject, context_id = identifier(message.get("sub")), identifier(context.get("id"))
    if not (subject.strip() and context_id.strip()):
        raise Refused(_("The launch does not say who you are, or which course it is from."))
    scopes = part(grades, "scope", list)
    takes_scores = claims.SCORE_SCOPE in scopes
    return Launch(
        platform,
        subject,
        claims.name_of(message),
        claims.role_among(part(message, f"{CORE}roles", list)),
        context_id,
        claims.text(context, "title") or claims.text(context, "label"),
        _address(part(message, claims.ROSTER), "context_memberships_url"),
        _address(grades, "lineitems") if takes_scores and claims.COLUMN_SCOPE in scopes else "",
        _address(grades, "lineitem") if takes_scores else "",
    )


def _address(service: dict[str, Any], name: str) -> str:
    """One that is not the platform's is kept too: it is refused when it is used, and Settings then says so."""
    return url if (url := part(service, name, str)).isprintable() else ""
