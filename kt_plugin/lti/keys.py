"""The tool's own key. It stays in its file, so that no page, dump or copy of the database can hold it."""

import hashlib
from functools import lru_cache
from pathlib import Path
from typing import Any

import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from django.core.exceptions import ImproperlyConfigured
from django.views.decorators.debug import sensitive_variables
from jwt.algorithms import RSAAlgorithm

from kt_plugin.conf import options

ALGORITHM = "RS256"
LEAST_BITS = 2048


@lru_cache(maxsize=1)
@sensitive_variables()
def _read(path: Path, changed_at: int) -> jwt.PyJWK:
    key = load_pem_private_key(path.read_bytes(), None)
    if not isinstance(key, RSAPrivateKey) or key.key_size < LEAST_BITS:
        raise ValueError
    return jwt.PyJWK(RSAAlgorithm.to_jwk(key, as_dict=True), ALGORITHM)


def _private_key() -> jwt.PyJWK:
    try:
        path = Path(options().LTI_KEY_FILE or "")
        return _read(path, path.stat().st_mtime_ns)
    except (OSError, TypeError, ValueError, UnsupportedAlgorithm):
        # The setting's value is not quoted: it may be the key itself, put there by mistake.
        message = (
            f"LTI_KEY_FILE must name a readable PEM file, with an unencrypted RSA key of {LEAST_BITS} bits or more."
        )
    raise ImproperlyConfigured(message)


def public_key() -> dict[str, Any]:
    numbers = RSAAlgorithm.to_jwk(_private_key().key.public_key(), as_dict=True)
    kid = hashlib.sha256(numbers["n"].encode()).hexdigest()[:32]
    return {"kty": "RSA", "use": "sig", "alg": ALGORITHM, "kid": kid, "n": numbers["n"], "e": numbers["e"]}


def sign(claims: dict[str, Any]) -> str:
    return jwt.encode(claims, _private_key(), ALGORITHM, {"kid": public_key()["kid"]})
