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
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple:
        return Cache, ()

    def get(self, key: Hashable, compute: Callable[[], T], keep: int | None = None) -> T:
        """Return the value under ``key``. With ``keep``, only that many newest values stay."""
        with suppress(KeyError):  # a finished value does not wait for one that is being computed
            return self._values[key]
        with self._lock:
            if key not in self._values:
                self._values[key] = compute()
                for old in list(self._values)[: -keep if keep else 0]:
                    del self._values[old]
            return self._values[key]

    def peek(self, key: Hashable) -> Any:
        return self._values.get(key)
