"""What a model says that it predicts."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

Kind = Literal["binary", "multiclass", "regression", "quantile", "ranking", "survival", "anomaly"]
CLASSIFIERS: tuple[Kind, ...] = ("binary", "multiclass")


@dataclass(frozen=True)
class Purpose:
    """What a library reads from a model's objective. The default says nothing."""

    kind: Kind | None = None
    quantiles: tuple[float, ...] = ()
    """The level of each output of a quantile model."""
    predicts_time: bool = False
    """Whether a survival model's output grows with the time to the event, and not with its risk."""
    margins_from: str | None = None
    """The method that scores the classes where no link is known, as under a custom objective."""
    n_classes: int | None = None
    labels: tuple[Hashable, ...] = ()
    """The classes in the order of its outputs, where it remembers them."""
    pos_label: Hashable = None
    """The positive one of two classes, where their order does not say."""
    predicts_log: bool = False
    """Whether a regressor's ``predict`` leaves out its log link."""
    tweedie_power: float | None = None
    """Of a model of counts or costs: 1 for Poisson, 2 for gamma, or else its own."""
    unknown_objective: str | None = None
    """The name of an objective of the library's own whose output we cannot interpret."""


def tweedie_purpose(power: float | None) -> Purpose:
    """Describe a regressor of a mean. Below a power of 1, it is no model of counts or costs."""
    if power is None or power < 1:
        return Purpose("regression")
    return Purpose("regression", tweedie_power=float(f"{power:.6g}"))  # without float32's noise
