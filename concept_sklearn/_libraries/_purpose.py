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
