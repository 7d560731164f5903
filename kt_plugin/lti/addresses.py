"""Which addresses belong to a platform."""

import re
from typing import Any

from kt_plugin.models.lti import URL_LENGTH, LtiPlatform

# Narrower than any parser, so that no two can disagree on the host.
_ADDRESS = re.compile(r"(https?)://([a-z0-9.-]+|\[::1\])(?::(\d{1,5}))?(?:[/?][!\"$-\[\]-~]*)?", re.I | re.A)
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


def origin(url: Any) -> str | None:
    """None unless it is a plain HTTPS address. HTTP will do on this machine, for a trial."""
    if not (isinstance(url, str) and len(url) <= URL_LENGTH and (found := _ADDRESS.fullmatch(url))):
        return None
    scheme, host = found[1].lower(), found[2].lower()
    if scheme == "http" and host not in _LOOPBACK:
        return None
    return f"{scheme}://{host}:{int(found[3] or (443 if scheme == 'https' else 80))}"


def belongs(url: Any, platform: LtiPlatform) -> bool:
    registered = (platform.issuer, platform.login_url, platform.token_url, platform.keys_url, *platform.service_origins)
    return origin(url) in set(map(origin, registered)) - {None}
