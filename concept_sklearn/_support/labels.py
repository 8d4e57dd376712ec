"""How scales and numbers are written for readers."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

SCALES = {
    "log_odds": "log-odds",
    "probability": "probability",
    "log": "log of the prediction",
    "margin": "margin",
    "identity": "units of the target",
}
# A quadrant only says on which side of two medians a concept lies. It is no verdict on the concept.
QUADRANTS = {
    "well_designed": "more important, more coherent",
    "kitchen_sink": "more important, less coherent",
    "redundant": "less important, more coherent",
    "noise": "less important, less coherent",
    "undefined": "n/a",
}


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def number(value: float) -> str:
    if math.isnan(value):
        return "n/a"
    if abs(value) >= 1000 or value == 0:
        return f"{abs(value) if value == 0 else value:,.0f}"
    if abs(value) < 1e-4:
        return f"{value:.1e}"
    return f"{value:.4f}" if abs(value) < 0.1 else f"{value:#.3g}".rstrip(".")


def numbers_like(values: Iterable[float]) -> Callable[[float], str]:
    """Return a writer with one number of decimals for all these values, so that they line up."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0) or 1
    decimals = max(0, 3 - math.floor(math.log10(largest)) - (largest < 0.1))
    spec = f"z,.{decimals}f" if decimals <= 7 else ".1e"
    return lambda value: "n/a" if math.isnan(value) else format(value, spec)


def percent(value: float) -> str:
    return "n/a" if math.isnan(value) else f"{value:z.1%}"
