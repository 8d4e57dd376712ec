"""A bare function ``f(y, prediction)``, which says neither what it takes nor which way is up."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._data import Sample
from .._libraries import Predictor
from .._support.identity import parameters_text, value_text
from .._support.messages import warn
from .._task import Predictions, Task, position_of
from ._made import ScoreFunction, chance_of, is_from_scikit_learn
from ._scorers import Scorer, check_reads_output, check_takes_weights, weight_argument
from ._trials import (
    nearly_perfect_quantities,
    perfect_predictions,
    shuffled_predictions,
    wrong_predictions,
)
from .metrics import Estimate, Targets

_ROUNDING = 1e-9  # relative to the largest value that the function gave
_USE_MAKE_SCORER = (
    "Pass sklearn.metrics.make_scorer(f, greater_is_better=..., response_method=...) instead."
)


@dataclass(frozen=True)
class _Trial:
    """For each worse prediction: 1 if perfect ones score higher, -1 if lower, and else 0."""

    shuffled: list[int]
    wrong: list[int]

    @property
    def directions(self) -> set[int]:
        return {*self.shuffled, *self.wrong} - {0}


class _Refused(Exception):
    """The function raises on this kind of prediction."""


@dataclass(frozen=True)
class MetricFunction(Scorer):
    """``f(y, prediction)``. The fields after ``function`` say how `settle` read it."""

    function: ScoreFunction
    method: str = "predict"
    column: int | None = None
    """The position of the one class whose probability or margin it gets."""
    gets_indicator: bool = False
    """Whether it gets y as 1 for that class and 0 for the other."""
    is_loss: bool = False

    def check_task(self, task: Task) -> None:
        check_reads_output(self.label, self.function, task)

    def settle(self, model: Predictor, task: Task, sample: Sample) -> list[Scorer]:
        """Take the first reading under which the function tells good predictions from bad."""
        check_takes_weights(self.label, self.function, sample)
        # Under unequal weights a shuffle would move even a plain mean, in either direction.
        weights = None if sample.weights is None else np.ones(sample.n_rows)
        targets = Targets(task, sample.targets, weights)
        refusals: list[_Refused] = []
        is_undefined = False
        for reading in self._readings(task):
            try:
                trial = _try_out(reading, targets)
            except _Refused as refusal:
                refusals.append(refusal)
                continue
            if trial is None:
                is_undefined = True
            elif trial.directions:  # else it ignores them, as `y == p` does probabilities
                return [_with_direction(reading, trial, targets)]

        if absence := targets.describe_absent_classes():
            return [replace(self, problem=f"{absence}: the score is undefined")]
        if is_undefined:
            return [replace(self, problem="it is undefined here, even for perfect predictions")]
        if refusals:
            raise ValueError(
                f"The scorer {self.label!r} works on no output of this {task.kind} model. "
                f"{_USE_MAKE_SCORER} It raised: {refusals[0]}"
            ) from refusals[0].__cause__
        raise _unknown_direction(self.label)

    def _readings(self, task: Task) -> Iterator[MetricFunction]:
        """Yield what it may be meant to get, the most informative first."""
        bound = getattr(self.function, "keywords", {})  # those of a functools.partial
        is_known = is_from_scikit_learn(self.function)
        for method in ("predict_proba", "decision_function"):
            if method not in task.methods or task.classes is None:
                continue
            whole = replace(self, method=method)
            if bound.get("pos_label") is not None:
                yield replace(whole, column=position_of(bound["pos_label"], task.classes))
            elif is_known and task.is_binary and "labels" in bound:
                yield replace(whole, column=int(np.argsort(task.classes)[1]))
            elif is_known and task.is_binary:
                # scikit-learn's take the column for the greater label's, whichever it is for.
                yield replace(whole, column=task.positive, gets_indicator=True)
            elif not is_known and task.positive is not None:
                yield replace(whole, column=task.positive)
            if not task.is_binary:
                yield whole
        if "predict" in task.methods:
            yield self

    def _score(self, targets: Targets, predictions: Predictions) -> Estimate:
        value = self.apply(targets, predictions[self.method])
        return Estimate(-value if self.is_loss else value)

    def apply(self, targets: Targets, values: np.ndarray) -> float:
        """Return the function's own value, for the output of ``method``."""
        classes, y = targets.task.classes, targets.labels
        if classes is not None and self.method == "predict":
            values = classes[values]
        elif self.column is not None and values.ndim == 2:
            values = values[:, self.column]
        elif self.column == 0:  # the one margin of two classes points to the second
            values = -values
        elif classes is not None and values.ndim == 2 and is_from_scikit_learn(self.function):
            values = values[:, np.argsort(classes)]  # the order that it takes for granted
        if self.gets_indicator:
            y = (targets.y == self.column).astype(int)
        weights = weight_argument(self.function, targets)
        return float(self.function(y.copy(), values.copy(), **weights))  # it may write to them

    def identity(self, task: Task) -> dict[str, Any]:
        parameters = {"response_method": self.method, "greater_is_better": not self.is_loss}
        if self.column is not None and task.classes is not None:
            parameters["pos_label"] = task.classes[self.column]
        classes = [] if task.classes is None else task.classes.tolist()
        return {
            "family": value_text(self.function, classes),
            "parameters": parameters_text(parameters, self.function, classes),
            "chance": chance_of(self.function),
        }


def _try_out(reading: MetricFunction, targets: Targets) -> _Trial | None:
    """Return None if perfect predictions have no finite score, and raise if they are refused."""
    perfect = perfect_predictions(targets, reading.method)
    if targets.task.classes is None and not np.isfinite(_value_or_nan(reading, targets, perfect)):
        perfect = nearly_perfect_quantities(targets)  # a deviance refuses a prediction of zero
    best = _value(reading, targets, perfect)
    if not np.isfinite(best):
        return None
    shuffled = shuffled_predictions(perfect)
    wrong = wrong_predictions(targets, reading.method, perfect)
    values = np.array([_value_or_nan(reading, targets, each) for each in (*shuffled, *wrong)])
    rounding = _ROUNDING * np.abs(values[np.isfinite(values)]).max(initial=abs(best))
    gains = best - values
    signs = np.where(np.abs(gains) > rounding, np.sign(gains), 0).astype(int).tolist()
    return _Trial(shuffled=signs[: len(shuffled)], wrong=signs[len(shuffled) :])


def _value(reading: MetricFunction, targets: Targets, values: np.ndarray) -> float:
    try:
        with warnings.catch_warnings(action="ignore"):  # they would be about made-up predictions
            return reading.apply(targets, values)
    except Exception as error:  # a user's function may raise anything on input of another kind
        raise _Refused(f"{type(error).__name__}: {error}") from error


def _value_or_nan(reading: MetricFunction, targets: Targets, values: np.ndarray) -> float:
    try:
        return _value(reading, targets, values)
    except _Refused:  # such as a negative prediction under a logarithm
        return np.nan


def _with_direction(reading: MetricFunction, trial: _Trial, targets: Targets) -> MetricFunction:
    if len(trial.directions) > 1:
        raise _unknown_direction(reading.label)
    is_loss = trial.directions == {-1}
    if targets.task.classes is not None and not any(trial.shuffled):
        warn(
            f"The scorer {reading.label!r} scores shuffled predictions like perfect ones, so only "
            f"wholly wrong ones suggest that {'less' if is_loss else 'more'} is better. If that "
            f"is not so, its drops mislead. {_USE_MAKE_SCORER}"
        )
    if _may_expect_other_class(reading, targets):
        warn(
            f"The scorer {reading.label!r} gets y as it is, and the {reading.method} of pos_label, "
            "which is the first class. If it expects the second class's, its scores are wrong. "
            f"{_USE_MAKE_SCORER}"
        )
    return replace(reading, is_loss=is_loss)


def _may_expect_other_class(reading: MetricFunction, targets: Targets) -> bool:
    """Whether it gets the first class's score, and shows no sign of knowing that class by name."""
    bound = getattr(reading.function, "keywords", {})  # those of a functools.partial
    is_told = is_from_scikit_learn(reading.function) or "pos_label" in bound
    if is_told or reading.column != 0 or not targets.task.is_binary:
        return False
    perfect = perfect_predictions(targets, reading.method)
    on_positions = replace(reading, column=1, gets_indicator=True)
    (reversed_,) = wrong_predictions(targets, reading.method, perfect)
    # The second class's reversed scores are the first class's, so only y differs between these.
    with_labels = _value_or_nan(reading, targets, perfect)
    with_positions = _value_or_nan(on_positions, targets, reversed_)
    return bool(np.isclose(with_labels, with_positions))


def _unknown_direction(label: str) -> ValueError:
    return ValueError(
        f"Cannot tell whether greater is better for the scorer {label!r}: perfect predictions "
        f"score neither steadily above wrong ones nor below them. {_USE_MAKE_SCORER}"
    )
