"""Compiling kernels, and doing without them where numba fails.

Importing a kernel's module imports numba, so that is done on first use, inside `compiled`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

from .errors import Unsupported, require

KernelName = Literal["redraw", "SHAP", "AUC"]
_MESSAGE_LENGTH = 200  # numba's messages can fill pages
# A failure lasts for the process, so that no later call pays for compiling in vain.
_failures: dict[KernelName, str] = {}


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
            cause = (
                f"{type(error).__name__}: {cause[:_MESSAGE_LENGTH]}. If its cache is at fault, "
                "set NUMBA_CACHE_DIR to a new folder"
            )
        _failures[name] = f"numba could not run the {name} kernel ({cause})"
        raise Unsupported(_failures[name]) from error


def failure_of(name: KernelName) -> list[str]:
    """Return why this process does without the kernel, as a list of one reason or none."""
    return [_failures[name]] if name in _failures else []
