"""Keys that readers make up. Standard library only, so that a web process can use them."""

import hashlib

from kt_plugin import limits


def compose(*parts: str) -> str:
    """One key from several. Different parts never give the same key, however long."""
    key = " | ".join(part.replace("\\", "\\\\").replace("|", "\\|") for part in parts)
    if len(key) <= limits.KEY_LENGTH:
        return key
    return f"{key[: limits.KEY_LENGTH - 33]}…{hashlib.sha256(key.encode()).hexdigest()[:32]}"


def under_key(event_id: str, former: str, present: str) -> str:
    """The id that a quiz answer would have, had its student gone by another key."""
    return event_id.replace(f" | {compose(former)} | ", f" | {compose(present)} | ")
