"""Compiling kernels, and doing without them where numba fails.

Importing a kernel's module imports numba, so that is done on first use, inside `compiled`.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from .errors import Unsupported, require
from .messages import quote_error

KernelName = Literal["redraw", "SHAP", "coalition", "mixture", "AUC", "correlation"]
# A failure lasts for the process, so that no later call pays for compiling in vain.
_failures: dict[KernelName, str] = {}


class JobSize(NamedTuple):
    whole: float
    here: float
    """The part that is about to be done, such as one fold or one block of rows."""

    def times(self, factor: float) -> JobSize:
        return JobSize(self.whole * factor, self.here * factor)


@dataclass
class Ledger:
    """Decides when a kernel is worth having, from the work that this process did without it."""

    source: Path
    function: str
    spent: float = 0
    is_in_use: bool = False

    def is_worthwhile(self, work: JobSize, cost: float) -> bool:
        """``cost`` is the work that slower code does in the time that compiling takes."""
        if not self.is_in_use:
            self.is_in_use = max(work.whole, self.spent) > cost or self._is_cached()
            self.spent += work.here
        return self.is_in_use

    def _is_cached(self) -> bool:
        """Look for numba's index file. To ask numba would cost its import, on every small job."""
        python = f"py{sys.version_info.major}{sys.version_info.minor}"
        name = f"{self.source.stem}.{self.function}-*.{python}.nbi"
        if chosen := os.environ.get("NUMBA_CACHE_DIR"):
            indices = Path(chosen).glob(f"*/{name}")
        else:
            indices = self.source.with_name("__pycache__").glob(name)
        return any(index.stat().st_mtime >= self.source.stat().st_mtime for index in indices)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile without the GIL, and cache on disk if any cache folder can be written."""
    import numba

    require(not getattr(numba.config, "DISABLE_JIT", False), "NUMBA_DISABLE_JIT is set")
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:
        return numba.njit(**options)(function)


@contextmanager
def compiled(name: KernelName) -> Iterator[None]:
    """Import and call a kernel in this block. Any failure becomes `Unsupported`."""
    if name in _failures:
        raise Unsupported(_failures[name])
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # a damaged cache is a bad pickle, which can raise anything
        cause = str(error)
        if not isinstance(error, Unsupported):
            advice = "If its cache is at fault, set NUMBA_CACHE_DIR to a new folder"
            cause = f"{quote_error(error)}. {advice}"
        _failures[name] = f"numba could not run the {name} kernel ({cause})"
        raise Unsupported(_failures[name]) from error


def failure_of(name: KernelName) -> list[str]:
    """Return why this process does without the kernel, as a list of one reason or none."""
    return [_failures[name]] if name in _failures else []
