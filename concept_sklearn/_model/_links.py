"""Links from a model's additive output to its response, found by trial and not by name."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, softmax


def _sigmoid(raw: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):  # several times faster than scipy's expit
        return 1 / (1 + np.exp(-raw))


_FUNCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": lambda raw: raw,
    "sigmoid": _sigmoid,
    "softmax": lambda raw: softmax(raw, axis=1),
    "normalised sigmoid": lambda raw: expit(raw) / expit(raw).sum(axis=1, keepdims=True),
    "exp": np.exp,
    "signed square": lambda raw: raw * np.abs(raw),
}


@dataclass(frozen=True)
class Link:
    name: str = "identity"
    factor: float = 1.0

    def __call__(self, raw: np.ndarray) -> np.ndarray:
        """Map (rows, outputs) to the response. A binary classifier has one output."""
        return _FUNCTIONS[self.name](raw if self.factor == 1 else raw * self.factor)

    def scale(self, response: np.ndarray, is_classifier: bool) -> str:
        if self.name == "identity" and not is_classifier:
            return "identity"
        if self.name == "identity":
            return (
                "probability"
                if response.min() >= -1e-6 and response.max() <= 1 + 1e-6
                else "margin"
            )
        if self == Link("sigmoid") and response.shape[1] == 1:
            return "log_odds"
        return "log" if self.name == "exp" else "margin"


def agrees(
    ours: np.ndarray, theirs: np.ndarray, tolerance: float | None = None, size: float = 0
) -> bool:
    """Whether two outputs are equal, up to the rounding of the coarser one's precision.

    The tolerance is relative to the largest output, or to ``size`` if that is larger.
    """
    if ours.shape != theirs.shape:
        return False
    if tolerance is None:
        tolerance = 2e-5 if np.float32 in (ours.dtype, theirs.dtype) else 1e-8
    size = float(np.abs(theirs).max(initial=size))
    return bool(np.isfinite(size) and (np.abs(ours - theirs) <= tolerance * size + 1e-15).all())


def find_link(raw: np.ndarray, response: np.ndarray, tolerance: float | None = None) -> Link | None:
    """Return the link that takes ``raw`` to ``response``, or None if there is none."""
    if raw.shape != response.shape:
        return None
    names = [
        n for n in _FUNCTIONS if raw.shape[1] > 1 or n not in ("softmax", "normalised sigmoid")
    ]
    candidates = [Link(name) for name in names]
    informative = (response > 1e-4) & (response < 1 - 1e-4) & (np.abs(raw) > 1e-3)
    if informative.any():
        slope = float(np.median(logit(response[informative]) / raw[informative]))
        candidates += [Link("sigmoid", float(f"{slope:.6g}"))] if slope > 0 else []
    with np.errstate(all="ignore"):
        return next((link for link in candidates if agrees(link(raw), response, tolerance)), None)
