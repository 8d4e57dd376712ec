"""Links from a model's additive output to its response, found by trial and not by name."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import expit, logit, ndtr, softmax

Scale: TypeAlias = Literal["identity", "probability", "log_odds", "log", "margin"]

# The relative error that a model's sums and link can gather, in each precision.
_FLOAT32_TOLERANCE = 2e-5
_FLOAT64_TOLERANCE = 1e-8
# Lets outputs that are all zero agree, for which a relative tolerance allows nothing.
_ABSOLUTE_TOLERANCE = 1e-15
# How far float32's rounding can carry a probability outside of [0, 1].
PROBABILITY_SLACK = 1e-6
# A sigmoid's slope is logit(response) / raw. Rounding swamps it where the response is this close
# to 0 or 1, or the raw output this close to 0.
_SATURATED = 1e-4
_SMALLEST_RAW = 1e-3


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
    "probit": ndtr,
    "complementary log-log": lambda raw: -np.expm1(-np.exp(raw)),
    "log-log": lambda raw: np.exp(-np.exp(-raw)),
    "complementary log": lambda raw: -np.expm1(raw),
    "cauchit": lambda raw: 0.5 + np.arctan(raw) / np.pi,
    "negative binomial": lambda raw: 1 / np.expm1(-raw),
}
_NEED_SEVERAL_OUTPUTS = ("softmax", "normalised sigmoid")


@dataclass(frozen=True)
class Link:
    """One of the functions above, applied to ``factor`` times the additive output.

    Its result is raised to ``power``, and multiplied by ``multiple``.
    """

    name: str = "identity"
    factor: float = 1.0
    power: float = 1.0
    multiple: float = 1.0

    def __call__(self, raw: np.ndarray) -> np.ndarray:
        """Map (rows, outputs) to the response. A binary classifier has one output."""
        if self.factor != 1:
            raw = raw * self.factor
        response = _FUNCTIONS[self.name](raw)
        if self.power != 1 or self.multiple != 1:
            return self.multiple * response**self.power
        return response

    def scale(self, response: np.ndarray, is_classifier: bool) -> Scale:
        """Name the scale of the output that this link takes to ``response``."""
        if self == Link():
            if not is_classifier:
                return "identity"
            if response.min() >= -PROBABILITY_SLACK and response.max() <= 1 + PROBABILITY_SLACK:
                return "probability"
        if self == Link("sigmoid") and response.shape[1] == 1:
            return "log_odds"
        if self.name == "exp":
            return "log"
        return "margin"


def agrees(
    ours: np.ndarray,
    theirs: np.ndarray,
    tolerance: float | None = None,
    size: np.ndarray | float | None = None,
) -> bool:
    """Whether two outputs are equal in every row, up to the rounding of the coarser precision."""
    if ours.shape != theirs.shape or not np.isfinite(theirs).all():
        return False
    if tolerance is None and ours.dtype == np.float32:
        tolerance = _FLOAT32_TOLERANCE
    return bool((np.abs(ours - theirs) <= rounding_of(theirs, tolerance, size)).all())


def rounding_of(
    output: np.ndarray, tolerance: float | None = None, size: np.ndarray | float | None = None
) -> np.ndarray:
    """Return how far rounding can have moved each row of an output, in a shape that broadcasts.

    It is relative to the row's own output, so that one huge row excuses no other. An output near
    zero is a sum of larger terms, and has their rounding. ``size`` is the size of those, per row
    or for all rows. By default a typical output stands for it.
    """
    if tolerance is None:
        tolerance = _FLOAT32_TOLERANCE if output.dtype == np.float32 else _FLOAT64_TOLERANCE
    own = np.abs(output.astype(float))
    if own.ndim == 2:
        own = own.max(axis=1)
    if size is None:
        size = typical_size(own)
    allowed = tolerance * np.maximum(own, size) + _ABSOLUTE_TOLERANCE
    return allowed[:, None] if output.ndim == 2 else allowed


def typical_size(values: np.ndarray | float) -> float:
    """Return the median magnitude of the values that are not zero."""
    sizes = np.abs(np.ravel(values))
    sizes = sizes[sizes > 0]
    return float(np.median(sizes)) if len(sizes) else 0.0


def find_link(raw: np.ndarray, response: np.ndarray) -> Link | None:
    """Return the link that takes ``raw`` to ``response``, or None if there is none."""
    if raw.shape != response.shape:
        return None
    candidates = [Link(name) for name in _FUNCTIONS]
    if raw.shape[1] == 1:
        candidates = [link for link in candidates if link.name not in _NEED_SEVERAL_OUTPUTS]
    slope = _sigmoid_slope(raw, response)
    if slope > 0:
        candidates.append(Link("sigmoid", slope))
    with np.errstate(all="ignore"):  # a wrong link may overflow
        # The links of a GLM that have a parameter.
        candidates.append(Link(power=_setting(np.log(response) / np.log(raw))))
        multiple = _setting(response / Link("negative binomial")(raw))
        candidates.append(Link("negative binomial", multiple=multiple))
        for link in candidates:
            if agrees(link(raw), response):
                return link
    return None


def _setting(estimates: np.ndarray) -> float:
    """Return a link's parameter from each row's estimate of it, without the rounding noise."""
    finite = estimates[np.isfinite(estimates)]
    return float(f"{np.median(finite):.12g}") if len(finite) else np.nan


def _sigmoid_slope(raw: np.ndarray, response: np.ndarray) -> float:
    """Estimate k in ``response = sigmoid(k * raw)``. NaN if no row tells."""
    is_unsaturated = (response > _SATURATED) & (response < 1 - _SATURATED)
    informative = is_unsaturated & (np.abs(raw) > _SMALLEST_RAW)
    if not informative.any():
        return np.nan
    slope = float(np.median(logit(response[informative]) / raw[informative]))
    return float(f"{slope:.6g}")  # the model's setting, such as 2, without the rounding noise
