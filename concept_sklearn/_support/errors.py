"""Exceptions that pass between packages."""


class Unsupported(Exception):
    """A fast method does not apply to this model. The message is recorded as the reason."""


def require(condition: object, reason: str) -> None:
    """Raise `Unsupported` with this reason unless the condition holds."""
    if not condition:
        raise Unsupported(reason)
