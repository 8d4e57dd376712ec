"""A cache that threads can share and that pickles as empty."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")


class Cache:
    """Computes each value once, even when several threads ask for it together."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        # A lock per key, so that computing one value never waits for an unrelated one.
        self._locks: dict[Hashable, threading.RLock] = {}

    def __reduce__(self) -> tuple:
        return Cache, ()

    def get(self, key: Hashable, compute: Callable[[], T], keep: int | None = None) -> T:
        """Return the value under ``key``. With ``keep``, only that many newest values stay."""
        with suppress(KeyError):
            return self._values[key]
        with self._locks.setdefault(key, threading.RLock()):
            with suppress(KeyError):  # another thread computed it while this one waited
                return self._values[key]
            value = self._values[key] = compute()
        if keep is not None:
            for old in list(self._values)[:-keep]:
                self._values.pop(old, None)
        return value

    def peek(self, key: Hashable) -> Any:
        """Return the value if it has been computed, else None."""
        return self._values.get(key)

    def clear(self) -> None:
        self._values.clear()
