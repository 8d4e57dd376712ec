"""Choosing an attribution method, and holding it to the model's own output."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np

from .._data import take_rows
from .._model import ModelView, Unsupported, agrees
from .._support.messages import unknown
from .._support.numbers import blocks, sample_rows
from .._support.parallel import Workers
from ._agnostic import AgnosticAttribution
from ._base import BaseAttribution, Reference, Route
from ._linear import LinearAttribution
from ._tree import TreeAttribution

_METHODS = {cls.name: cls for cls in (TreeAttribution, LinearAttribution, AgnosticAttribution)}
_CHECKED_ROWS = 20
_BLOCK_CELLS = 2**22


def as_attribution(attribution: Any) -> BaseAttribution | None:
    """Return the method that was asked for, or None for the automatic choice."""
    if attribution is None or attribution == "auto":
        return None
    if isinstance(attribution, BaseAttribution):
        return attribution
    if not isinstance(attribution, str) or attribution not in _METHODS:
        raise ValueError(unknown("attribution method", attribution, ["auto", *_METHODS]))
    return _METHODS[attribution]()


class Attributor:
    """The first method that adds up to the model's output, ready to explain any rows.

    The method and its expected value are then fixed. Every later block of rows is checked too,
    and passes to the method's next route if the first disagrees.
    """

    def __init__(self, view: ModelView, attribution: Any, reference: Reference) -> None:
        self.view, self.scale = view, view.output.scale
        self.sign = -1 if view.is_binary and view.positive == 0 else 1
        self.step = 0.0
        self.rejected: list[str] = []
        self.routes: list[Route] = []
        chosen = as_attribution(attribution)
        X = reference.X
        sample = take_rows(X, sample_rows(X.shape[0], _CHECKED_ROWS, reference.seed))
        for method in [cls() for cls in _METHODS.values()] if chosen is None else [chosen]:
            self.method = method.name
            for route in method._routes(view, reference):
                if isinstance(route, str):
                    self.rejected.append(f"{method.name}: {route}")
                elif self.routes or self._passes(route, sample):
                    self.routes.append(route)
            if self.routes:
                break
        else:
            raise ValueError(
                f"Cannot attribute this model's output ({'; '.join(self.rejected)}). "
                "Leave attribution at its default to fall back on a method for any model."
            )
        self.base = np.array(self.routes[0].expected_value, dtype=float)
        flipped = (self.scale == "probability") - self.base
        self.expected_value = self.base if self.sign == 1 else flipped

    def _passes(self, route: Route, sample: Any) -> bool:
        if self.method == "agnostic":  # adds up by construction
            return True
        try:
            values = route.values(sample, self.view.encode(sample), sample.shape[0])
            if adds_up(values, route.expected_value, self.view.raw(sample)):
                if self.method == "tree" and (largest := np.abs(values).max()):
                    # Contributions that are equal but for rounding must tie, or rank correlations
                    # would depend on the route. They are rounded to a step fixed here.
                    self.step = 2.0 ** (np.frexp(largest)[1] - 41)
                return True
            problem = "does not add up to the model's output"
        except Exception as error:
            problem = f"raises {type(error).__name__}: {str(error)[:200]}"
        self.rejected.append(f"{self.method}: the {route.name} route {problem}")
        return False

    def row_blocks(self, n_rows: int) -> list[slice]:
        affordable = (self.routes[0].row_limit() or 10**9) // 10
        return blocks(n_rows, min(_BLOCK_CELLS // (self.view.width * len(self.base)), affordable))

    def values(
        self, X: Any, raw: np.ndarray | None, workers: Workers, n_rows: int, used: set[str]
    ) -> np.ndarray:
        """Return (rows, columns, outputs) for one block, and note the route in ``used``."""
        size = -(-X.shape[0] // workers.count) if X.shape[0] > 16 else X.shape[0]
        parts = workers.threads(
            lambda rows: self._checked(take_rows(X, rows), take_rows(raw, rows), n_rows, used),
            blocks(X.shape[0], size),
        )
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _checked(self, X: Any, raw: np.ndarray | None, n_rows: int, used: set[str]) -> np.ndarray:
        Z = self.view.encode(X)
        if raw is None:  # first, so that the model itself refuses what it cannot take
            raw = self.view.final_raw(Z)
        for route in self.routes:
            with contextlib.suppress(Unsupported):
                values = route.values(X, Z, n_rows)
                if adds_up(values, self.base, raw):
                    used.add(route.name)
                    if self.step:
                        values = np.rint(values / self.step) * self.step
                    return values if self.sign == 1 else -values
        if not np.isfinite(raw).all():
            raise ValueError("The model's output is NaN or infinite for some rows. Remove them.")
        raise ValueError(
            f"The {self.method} contributions do not add up to the model's output on these rows. "
            "If the model changed after fit, fit again. If not, pass attribution='agnostic'."
        )

    def describe(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "scale": self.scale,
            "output_of": type(self.view.final).__name__,
            "expected_value": self.expected_value.tolist(),
            "rejected": list(self.rejected),
        } | self.routes[0].details()


def adds_up(values: np.ndarray, base: np.ndarray, raw: np.ndarray) -> bool:
    return agrees(values.sum(axis=1) + base, raw, size=float(np.abs(base).max()))
