"""What the app raises when it refuses something. Each message names the cause, and is fit to show a user."""


class KTError(Exception):
    """The base of every refusal."""


class InvalidInput(KTError, ValueError):
    """A value or a file cannot be used. `field` names the argument at fault, where there is one."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class Conflict(InvalidInput):
    """The input contradicts what is already stored."""


class TooOften(KTError):
    """A limit of rate is reached, for this many seconds more."""

    def __init__(self, message: str, wait: int) -> None:
        super().__init__(message)
        self.wait = wait


class NotFound(KTError, LookupError):
    """No course, student, problem or other record has the given key."""
