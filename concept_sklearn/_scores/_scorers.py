"""Each kind of thing that scikit-learn takes as ``scoring``, applied to stored predictions."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names, roc_auc_score

from .._data import Sample, copy_rows
from .._model import Predictions, Predictor, StandIn, Task
from .._support.identity import parameters_text, value_text
from .measures import MEASURES, Estimate, Targets

_NEARLY_CERTAIN = 0.998  # a perfect probability that still has a finite log loss


@dataclass(frozen=True)
class Scorer(ABC):
    label: str
    """Its name in tables. Users choose it, so nothing may be inferred from it."""
    calls_the_model: ClassVar[bool] = False

    @abstractmethod
    def score(self, targets: Targets, predictions: Predictions) -> Estimate:
        """Raises ValueError, with the reason, where the score is undefined."""

    @abstractmethod
    def identity(self, task: Task) -> dict[str, Any]:
        """Return its ``family``, ``parameters`` and ``chance`` level, for ``meta``."""

    def settle(self, model: Predictor, task: Task, sample: Sample) -> list[Scorer]:
        """Find out, once for all folds, which scores this stands for and how to read them."""
        return [self]

    def is_same_as(self, other: Scorer) -> bool:
        """Whether the two differ at most in their labels."""
        return replace(other, label=self.label) == self


@dataclass(frozen=True)
class NamedScorer(Scorer):
    """One of scikit-learn's names, or of the built-in measures'."""

    name: str

    def check_task(self, task: Task) -> None:
        measure = MEASURES.get(self.name)
        if measure is None or task.kind in measure.kinds:
            return
        if task.classes is None:
            raise ValueError(
                f"The scorer {self.name!r} needs a classifier, but the model is a regressor. "
                "Use a regression scorer such as 'r2'."
            )
        if self.name not in get_scorer_names():
            raise ValueError(
                f"The scorer {self.name!r} is not for a {task.kind} model. "
                f"Use one such as {task.default_scorer!r}."
            )

    def score(self, targets: Targets, predictions: Predictions) -> Estimate:
        task, measure = targets.task, MEASURES.get(self.name)
        if measure is not None and task.kind in measure.kinds:
            return measure.compute(targets, predictions)
        scorer = get_scorer(self.name)
        if task.is_binary and not self.name.startswith("neg_mean"):
            # scikit-learn's named scorers take the label 1 for the positive class.
            swaps = task.positive == 0
            stand_in = StandIn(predictions, np.arange(2), swaps_classes=swaps)
            return _call_scorer(scorer, stand_in, targets.y ^ swaps, targets)
        return _call_scorer(scorer, StandIn(predictions, task.classes), targets.labels, targets)

    def identity(self, task: Task) -> dict[str, Any]:
        measure, chance = MEASURES.get(self.name), None
        if measure is None:
            chance = _chance_of(_parts_of(get_scorer(self.name))[0])
        elif measure.chance is not None:
            chance = measure.chance(task)
        return {"family": self.name, "parameters": {}, "chance": chance}


@dataclass(frozen=True)
class ScorerObject(Scorer):
    """What ``make_scorer`` returns."""

    scorer: Callable[..., float]

    def score(self, targets: Targets, predictions: Predictions) -> Estimate:
        stand_in = StandIn(predictions, targets.task.classes)
        return _call_scorer(self.scorer, stand_in, targets.labels, targets)

    def identity(self, task: Task) -> dict[str, Any]:
        function, parameters = _parts_of(self.scorer)
        return {
            "family": value_text(function),
            "parameters": parameters_text(parameters),
            "chance": _chance_of(function),
        }


@dataclass(frozen=True)
class MetricFunction(Scorer):
    """``f(y, prediction)``, with the output that it gets and whether it is a loss."""

    function: Callable[..., float]
    method: str = "predict"
    is_loss: bool = False

    def settle(self, model: Predictor, task: Task, sample: Sample) -> list[Scorer]:
        """It gets probabilities unless it refuses or ignores them.

        It is a loss, and is negated, if perfect predictions score lower than shuffled ones.
        """
        _check_takes_weights(self.label, self.function, sample)
        targets = Targets(task, sample.targets, sample.weights)
        shuffle = np.random.default_rng(0).permutation(sample.n_rows)
        for method in ("predict_proba", "decision_function", "predict"):
            if method not in task.methods:
                continue
            perfect = targets.y
            if method != "predict":
                doubt = (1 - _NEARLY_CERTAIN) / targets.n_classes
                perfect = np.eye(targets.n_classes)[perfect] * _NEARLY_CERTAIN + doubt
            try:
                gain = self._apply(targets, method, perfect)
                gain -= self._apply(targets, method, perfect[shuffle])
            except (ValueError, TypeError):
                continue
            if gain:
                return [replace(self, method=method, is_loss=gain < 0)]
        return [self]

    def score(self, targets: Targets, predictions: Predictions) -> Estimate:
        value = self._apply(targets, self.method, predictions[self.method].copy())
        return Estimate(-value if self.is_loss else value)

    def _apply(self, targets: Targets, method: str, values: np.ndarray) -> float:
        task = targets.task
        if task.classes is not None and method == "predict":
            values = task.classes[values]
        elif task.is_binary and values.ndim == 2:
            values = values[:, 1]
        return float(self.function(targets.labels.copy(), values, **_weighted(targets)))

    def identity(self, task: Task) -> dict[str, Any]:
        parameters = {"response_method": self.method, "greater_is_better": not self.is_loss}
        return {
            "family": value_text(self.function),
            "parameters": parameters_text(parameters),
            "chance": _chance_of(self.function),
        }


@dataclass(frozen=True)
class ModelFunction(Scorer):
    """``f(estimator, X, y)``. If it returns a dict, ``key`` picks one of its scores."""

    function: Callable[..., Any]
    key: str | None = None
    calls_the_model: ClassVar[bool] = True

    def settle(self, model: Predictor, task: Task, sample: Sample) -> list[Scorer]:
        _check_takes_weights(self.label, self.function, sample)
        result = self.function(model, sample.X, sample.y)
        if isinstance(result, Mapping) and result:
            return [replace(self, label=key, key=key) for key in result]
        return [self]

    def score(self, targets: Targets, predictions: Predictions) -> Estimate:
        subject = predictions.subject
        if subject is None:
            raise ValueError("a custom scorer needs real rows, and this strategy has none")
        X = copy_rows(subject.rows())  # the function may write to what it gets
        result = self.function(subject.model, X, targets.labels.copy(), **_weighted(targets))
        return Estimate(float(result if self.key is None else result[self.key]))

    def identity(self, task: Task) -> dict[str, Any]:
        parameters = {} if self.key is None else {"key": repr(self.key)}
        return {"family": value_text(self.function), "parameters": parameters, "chance": None}


def _parts_of(scorer: Any) -> tuple[Callable[..., float], dict[str, object]]:
    """Return the function and the arguments that ``make_scorer`` was given."""
    # scikit-learn has no public way to read them.
    given = vars(scorer)
    parameters = {
        "response_method": given["_response_method"],
        "greater_is_better": given["_sign"] > 0,
    }
    return given["_score_func"], parameters | given["_kwargs"]


def _chance_of(function: Callable[..., float]) -> float | None:
    unwrapped = getattr(function, "func", function)  # a functools.partial
    return 0.5 if unwrapped is roc_auc_score else None


def _weighted(targets: Targets) -> dict[str, np.ndarray]:
    return {} if targets.weights is None else {"sample_weight": targets.weights.copy()}


def _call_scorer(
    scorer: Callable[..., float], stand_in: StandIn, y: np.ndarray, targets: Targets
) -> Estimate:
    return Estimate(float(scorer(stand_in, np.arange(len(y)), y.copy(), **_weighted(targets))))


def _check_takes_weights(label: str, function: Callable[..., Any], sample: Sample) -> None:
    if sample.weights is None:
        return
    parameters = inspect.signature(function).parameters.values()
    if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters):
        raise TypeError(
            f"The scorer {label!r} does not take sample_weight. Add that argument to it, "
            "or leave the weights out."
        )
