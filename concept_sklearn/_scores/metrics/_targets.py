"""What a metric takes and returns."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..._data import Sample, take_rows
from ..._support.cache import Cache
from ..._support.messages import listed
from ..._task import Predictions, Task, events_and_times

# The outputs that scikit-learn's scorers take. Probabilities that saturate tie where margins don't.
MARGINS_FIRST = ("decision_function", "predict_proba")
PROBABILITIES_FIRST = ("predict_proba", "decision_function")


class Estimate(NamedTuple):
    score: float
    influence: np.ndarray | None = None
    """Each row's first-order share of the score's sampling error.

    The influences sum to zero, and their squares to the score's variance. Without them, an
    interval needs the bootstrap.
    """


class Centre(NamedTuple):
    """Typical values, about which a score's terms keep their digits. Partitions must share one."""

    target: float
    rate: float
    """A positive one, per unit of exposure."""


class Targets:
    """What some rows' predictions are scored against.

    Attributes
    ----------
    labels, weights, groups, offset, threshold
        As the user gave them.
    intact
        The predictions for the unchanged rows.
    y
        Positions in the model's classes, or a regressor's targets as floats.
    shares
        Weights that sum to one.
    cache
        For what a metric can work out once, and use for every prediction.
    """

    def __init__(
        self,
        task: Task,
        labels: np.ndarray,
        weights: np.ndarray | None,
        *,
        groups: np.ndarray | None = None,
        offset: np.ndarray | None = None,
        threshold: float | None = None,
        centre: Centre | None = None,
        intact: Predictions | None = None,
        wants_influence: bool = False,
        is_large_job: bool = False,
    ) -> None:
        self.task, self.labels, self.weights = task, labels, weights
        self.wants_influence, self.is_large_job = wants_influence, is_large_job
        self.groups, self.intact = groups, intact
        self.offset = offset
        self.threshold = threshold
        self._centre = centre
        if labels.dtype.names is not None:
            self.y, self.n_classes = events_and_times(labels)[1], 0
        elif task.classes is None:
            self.y, self.n_classes = labels.astype(float), 0
        else:
            self.y, self.n_classes = task.positions_of(labels), len(task.classes)
        shares = np.ones(len(labels)) if weights is None else weights
        if not shares.any():
            raise ValueError("every row here has zero weight")
        self.shares = shares / shares.sum()
        self.cache = Cache()

    @classmethod
    def from_sample(cls, task: Task, sample: Sample, **options: Any) -> Targets:
        return cls(
            task,
            sample.targets,
            sample.weights,
            groups=sample.groups,
            offset=sample.offset,
            **options,
        )

    @cached_property
    def exposure(self) -> np.ndarray | None:
        """None unless the rows have an offset, and the model has a log link."""
        if self.offset is None or not self.task.has_exposure:
            return None
        return np.exp(self.offset[:, 0])

    @property
    def centre(self) -> Centre:
        if self._centre is None:
            exposure = 1.0 if self.exposure is None else self.exposure.mean()
            rate = float(np.abs(self.y).mean() / exposure)
            self._centre = Centre(float(np.median(self.y)), rate or 1.0)
        return self._centre

    def take(self, rows: np.ndarray) -> Targets:
        return Targets(
            self.task,
            self.labels[rows],
            take_rows(self.weights, rows),
            groups=take_rows(self.groups, rows),
            offset=take_rows(self.offset, rows),
        )

    def describe_absent_classes(self) -> str:
        """Name the model's classes that have no row here. Empty if there are none."""
        if self.task.classes is None:
            return ""
        is_absent = np.bincount(self.y, self.shares, minlength=self.n_classes) == 0
        if not is_absent.any():
            return ""
        return f"no scored row is of class {listed(self.task.classes[is_absent].tolist())}"


def class_scores(predictions: Predictions, methods: tuple[str, str]) -> np.ndarray:
    """Return the output of the first of these methods, or failing that of the second."""
    first, second = methods
    return predictions[first if first in predictions.methods else second]


def bessel_factor(count: int) -> float:
    """Deviations from a sample's own mean are too small by this factor."""
    return np.sqrt(count / (count - 1)) if count > 1 else np.nan
