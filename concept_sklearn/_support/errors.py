"""Exceptions that pass between packages."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Skipped:
    """Stands in a list for an item that does not apply, such as a route or a node's columns."""

    reason: str


class UndefinedScore(ValueError):
    """These rows cannot be scored. The message becomes the note beside the NaN."""


class Unsupported(Exception):
    """A fast method does not apply to this model. The message is recorded as the reason."""


def require(condition: object, reason: str) -> None:
    """Raise `Unsupported` with this reason unless the condition holds."""
    if not condition:
        raise Unsupported(reason)
