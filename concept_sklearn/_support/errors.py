"""Exceptions that pass between packages, and what may be recorded of an error."""

import traceback
from dataclasses import dataclass

from .messages import quote_error, warn

# These put no cell of X into a message: scikit-learn's metrics and splitters do not read it.
_QUOTABLE_MODULES = (
    __name__.partition(".")[0] + ".",
    "sklearn.metrics.",
    "sklearn.model_selection._split",
)


@dataclass(frozen=True)
class Skipped:
    """Stands in a list for an item that does not apply, such as a route or a node's columns."""

    reason: str


class UndefinedScore(ValueError):
    """These rows cannot be scored. The message becomes the note beside the NaN."""


class Unsupported(Exception):
    """A fast method does not apply to this model. The message is recorded as the reason."""


def reason_to_record(error: Exception, *, warn_about: str = "") -> str:
    """Return what a note may say of an error. A model's or a user's text may quote a cell.

    Text that is left out goes into a warning, if ``warn_about`` says what failed.
    """
    if isinstance(error, UndefinedScore | Unsupported):  # these are written to be recorded
        return str(error).rstrip(".")
    cause: BaseException | None = error
    while cause is not None:
        frames = traceback.walk_tb(cause.__traceback__)
        modules = [frame.f_globals.get("__name__", "") for frame, _ in frames]
        if not modules or not modules[-1].startswith(_QUOTABLE_MODULES):
            if warn_about:
                warn(f"{warn_about} raised {quote_error(error)}")
            return f"{type(cause).__name__}, whose text is left out since it may quote a row"
        cause = cause.__cause__
    return str(error).rstrip(".")


def require(condition: object, reason: str) -> None:
    """Raise `Unsupported` with this reason unless the condition holds."""
    if not condition:
        raise Unsupported(reason)
