"""Pieces of error messages, and warnings that point at the user's line."""

from __future__ import annotations

import difflib
import importlib
import sys
import unicodedata
import warnings
from collections.abc import Iterable
from pathlib import Path
from types import FrameType, ModuleType

_PACKAGE = str(Path(__file__).parents[1])
_MOST_QUOTED = 200  # characters. A library's message can hold a whole stack trace


def listed(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items and count the rest."""
    items = list(items)
    text = ", ".join(repr(item) for item in items[:most])
    return text if len(items) <= most else f"{text} and {len(items) - most} more"


def loosely(name: str) -> str:
    """Return a name without its differences in case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def closest(name: object, options: Iterable[object], cutoff: float = 0.6) -> list[str]:
    """Return up to three options that are spelt most like ``name``."""
    folded = {str(option).casefold(): str(option) for option in options}
    found = difflib.get_close_matches(str(name).casefold(), folded, n=3, cutoff=cutoff)
    return [folded[match] for match in found]


def unknown(what: str, name: object, options: Iterable[object]) -> str:
    """Say that ``name`` is not among the options, and suggest some."""
    options = list(options)
    near = closest(name, options)
    hint = f"Did you mean {listed(near)}?" if near else f"Choose from {listed(options, 16)}."
    return f"Unknown {what} {name!r}. {hint}"


def quote_error(error: Exception) -> str:
    """Return the kind of a library's error, and the start of its message."""
    return f"{type(error).__name__}: {str(error)[:_MOST_QUOTED]}"


def check_choice(what: str, value: object, options: Iterable[str]) -> None:
    options = list(options)
    if not isinstance(value, str) or value not in options:
        raise ValueError(unknown(what, value, options))


def warn(message: str) -> None:
    """Warn, attributing the warning to the first caller outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, UserWarning, stacklevel=level)


def require_module(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs {module}. Run `pip install {module}`, or install this project "
            f'with its {extra!r} extra: `pip install ".[{extra}]"` in a clone.'
        ) from error
