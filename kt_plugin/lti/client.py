"""Every request to a platform: only to its own addresses, and within limits of time and size."""

import json
import secrets
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any, NamedTuple
from urllib.parse import urljoin

import requests
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_variables

from kt_plugin.errors import KTError
from kt_plugin.lti import addresses, keys
from kt_plugin.models.lti import LtiPlatform

REQUEST_SECONDS = 30
SMALL_REPLY, LARGE_REPLY = 2**18, 2**24
MOST_PAGES = 1000
ASSERTION_SECONDS = 300


class PlatformError(KTError):
    """Its message holds no address, token or text of the platform's. `status` is None if there was no usable reply."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Unreachable(PlatformError):
    pass


class Reply(NamedTuple):
    status: int
    # It is cut short once it is over the limit.
    body: bytes
    next_page: str | None

    def json(self, kind: type) -> Any:
        try:
            if isinstance(value := json.loads(self.body), kind):
                return value
        except (ValueError, RecursionError):
            pass
        raise unreadable()


def unreadable() -> PlatformError:
    return PlatformError(_("The platform's reply could not be read."))


@sensitive_variables()
def _exchange(result: Future[Reply | None], until: float, limit: int, method: str, url: str, **given: Any) -> None:
    reply, wait = None, until - time.monotonic()
    try:
        # With no `auth`, requests would put a password from ~/.netrc in the token's place.
        given |= {"timeout": wait, "stream": True, "allow_redirects": False, "auth": lambda request: request}
        with requests.request(method, url, **given) as response:
            body = bytearray()
            for piece in response.iter_content(4096):
                body += piece
                if time.monotonic() > until:
                    return
                if len(body) > limit:
                    break
            reply = Reply(response.status_code, bytes(body), response.links.get("next", {}).get("url"))
    except (requests.RequestException, ValueError):
        pass
    finally:
        result.set_result(reply)


class Client:
    """Talks to one platform, for at most `seconds` in all."""

    def __init__(self, platform: LtiPlatform, seconds: float) -> None:
        self.platform, self.until = platform, time.monotonic() + seconds
        self._token = ""

    @sensitive_variables()
    def send(self, method: str, url: str, *, limit: int = SMALL_REPLY, headers: Any = None, **given: Any) -> Reply:
        if not addresses.belongs(url, self.platform):
            raise PlatformError(_("The platform gave an address that is not registered as its own."))
        headers = (headers or {}) | ({"Authorization": f"Bearer {self._token}"} if self._token else {})
        reply, now = None, time.monotonic()
        if (until := min(self.until, now + REQUEST_SECONDS)) > now:
            # A socket's timeout bounds neither a name's lookup nor a reply that drips, so the wait is on a thread.
            result = Future[Reply | None]()
            arguments = (result, until, limit, method, url)
            threading.Thread(target=_exchange, args=arguments, kwargs=given | {"headers": headers}, daemon=True).start()
            try:
                reply = result.result(until - now)
            except TimeoutError:
                reply = None
        if reply is None:
            raise Unreachable(_("The platform could not be reached, or did not answer in time."))
        if not 200 <= reply.status < 300:
            raise PlatformError(_("The platform answered with status %d.") % reply.status, reply.status)
        if len(reply.body) > limit:
            raise PlatformError(_("The platform's reply was too large."))
        return reply

    @sensitive_variables()
    def authorise(self, *scopes: str) -> None:
        """Get the token that later requests carry."""
        now, platform = int(time.time()), self.platform
        claims = {"iss": platform.client_id, "sub": platform.client_id, "aud": platform.token_url}
        form = {
            "grant_type": "client_credentials",
            "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
            "client_assertion": keys.sign(
                claims | {"iat": now - 5, "exp": now + ASSERTION_SECONDS, "jti": secrets.token_hex(16)}
            ),
            "scope": " ".join(scopes),
        }
        token = self.send("POST", platform.token_url, data=form).json(dict).get("access_token")
        if not (isinstance(token, str) and token and token.isascii() and token.isprintable()):
            raise unreadable()
        self._token = token

    def pages(self, url: str, media_type: str, kind: type) -> Iterator[Any]:
        """The limit of size is on all of them together."""
        seen, room = set[str](), LARGE_REPLY
        while url not in seen and len(seen) < MOST_PAGES:
            seen.add(url)
            reply = self.send("GET", url, limit=room, headers={"Accept": media_type})
            yield reply.json(kind)
            if not reply.next_page:
                return
            room -= len(reply.body)
            try:
                url = urljoin(url, reply.next_page)
            except ValueError:
                raise unreadable() from None
        raise PlatformError(_("The platform's list of pages does not end."))
