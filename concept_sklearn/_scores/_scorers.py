"""Each kind of thing that scikit-learn takes as ``scoring``, applied to stored predictions."""

from __future__ import annotations

import inspect
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from .._data import Sample, Table, copy_rows, take_rows
from .._libraries import Predictor
from .._support.errors import UndefinedScore, reason_to_record
from .._support.identity import parameters_text, value_text
from .._task import Predictions, StandIn, Task, predictions_of
from ._made import (
    Recipe,
    ScoreFunction,
    chance_of,
    is_from_scikit_learn,
    is_regression_metric,
    named_recipe,
)
from ._trials import perfect_predictions
from .metrics import SCORERS, Estimate, Metric, Targets, null_predictions, pinball_score

# The named scorers without a metric whose value depends on which of two classes is positive.
_ONE_SIDED = ("jaccard", "positive_likelihood_ratio", "neg_negative_likelihood_ratio")
_TRIED_ROWS = 200  # enough to show whether a model predicts quantities or labels


@dataclass(frozen=True)
class Scorer(ABC):
    label: str
    """Its name in tables. Users choose it, so nothing may be inferred from it."""
    problem: str = field(default="", kw_only=True)
    """Why `settle` found that it has no score on these rows. The other scorers go on."""
    calls_the_model: ClassVar[bool] = False

    def score(self, targets: Targets, predictions: Predictions) -> Estimate:
        """Raises ValueError, with the reason, where the score is undefined."""
        if self.problem:
            raise UndefinedScore(self.problem)
        try:
            estimate = self._score(targets, predictions)
        except ValueError as error:
            if absence := targets.describe_absent_classes():
                raise UndefinedScore(f"{absence}: {reason_to_record(error)}") from error
            raise
        if np.isnan(estimate.score) and (absence := targets.describe_absent_classes()):
            raise UndefinedScore(f"{absence}: the score is undefined")
        return estimate

    def null_score(self, task: Task, sample: Sample) -> float:
        """Return the null model's score on these rows. NaN if it has none."""
        if self.calls_the_model or not self.needs_labels:
            return np.nan
        try:
            targets = Targets.from_sample(task, sample)
            candidates = null_predictions(targets)
        except ValueError:  # the rows cannot be scored, or the offset's link is hidden
            return np.nan
        scores = []
        for predictions in candidates:
            try:
                with warnings.catch_warnings(action="ignore"):  # they are about made-up answers
                    scores.append(self.score(targets, predictions).score)
            except (ValueError, ArithmeticError):  # a user's metric may divide by their spread
                continue
        return max(filter(np.isfinite, scores), default=np.nan)

    @property
    def needs_labels(self) -> bool:
        return True

    def check_task(self, task: Task) -> None:  # noqa: B027, a user's function may score anything
        """Raise if it cannot apply to this kind of model."""

    @abstractmethod
    def _score(self, targets: Targets, predictions: Predictions) -> Estimate: ...

    @abstractmethod
    def identity(self, task: Task) -> dict[str, Any]:
        """Return its ``family``, ``parameters`` and ``chance`` level, for ``meta``."""

    @abstractmethod
    def settle(self, model: Predictor, task: Task, sample: Sample) -> list[Scorer]:
        """Find out, once for all folds, which scores this stands for and how to read them.

        Raises if it could not score this model on any rows.
        """

    def is_same_as(self, other: Scorer) -> bool:
        """Whether the two differ at most in their labels."""
        return replace(other, label=self.label) == self


@dataclass(frozen=True)
class NamedScorer(Scorer):
    """One of scikit-learn's names, or of the built-in metrics'."""

    name: str

    def _metric(self, task: Task) -> Metric | None:
        if self.name not in SCORERS:
            return None
        metric = SCORERS[self.name].for_task(task)
        return metric if task.kind in metric.kinds else None

    @property
    def needs_labels(self) -> bool:
        return self.name not in SCORERS or SCORERS[self.name].needs_labels

    def check_task(self, task: Task) -> None:
        if metric := self._metric(task):
            _check_has_method(self.label, metric.methods, task)
            return
        metric = SCORERS.get(self.name)
        is_for_classifiers = metric and "binary" in metric.kinds and metric.refuses_regressors
        if is_for_classifiers and task.classes is None:
            raise ValueError(
                f"The scorer {self.name!r} needs a classifier, but the model is a regressor. "
                f"Use a scorer such as {task.default_scorer!r}."
            )
        if self.name not in get_scorer_names():
            raise ValueError(
                f"The scorer {self.name!r} is not for a {task.kind} model. "
                f"Use one such as {task.default_scorer!r}."
            )
        check_reads_output(self.label, named_recipe(self.name).function, task)
        _check_has_method(self.label, named_recipe(self.name).methods, task)

    def settle(self, model: Predictor, task: Task, sample: Sample) -> list[Scorer]:
        if self._metric(task) is None:
            function = named_recipe(self.name).function
            check_takes_weights(self.label, function, sample)
            _check_suits_model(self, function, model, task, sample)
        return [self]

    def _score(self, targets: Targets, predictions: Predictions) -> Estimate:
        task = targets.task
        if metric := self._metric(task):
            return metric.score(targets, predictions)
        scorer = get_scorer(self.name)
        if task.classes is None or is_regression_metric(named_recipe(self.name).function):
            return _call_scorer(scorer, StandIn(predictions, task.classes), targets.labels, targets)
        # The rest only tell classes apart, so they get positions, which suit every type of label.
        positions = np.arange(targets.n_classes)
        if self.name in _ONE_SIDED and task.is_binary and task.positive == 0:
            # They take 1 for the positive class, so the two classes change places.
            swapped = StandIn(predictions, positions, order=positions[::-1])
            return _call_scorer(scorer, swapped, 1 - targets.y, targets)
        return _call_scorer(scorer, StandIn(predictions, positions), targets.y, targets)

    def identity(self, task: Task) -> dict[str, Any]:
        metric, chance = self._metric(task) or SCORERS.get(self.name), None
        if metric is None:
            chance = chance_of(named_recipe(self.name).function)
        elif metric.chance is not None and (task.link is None or metric.allows_for_offset):
            chance = metric.chance(0 if task.classes is None else len(task.classes))
        parameters = {}
        if self.name == "neg_mean_pinball_loss":
            parameters["alpha"] = task.quantile
        elif self.name in ("d2", "neg_mean_deviance"):
            parameters["power"] = task.tweedie_power
        texts = parameters_text(parameters, self)
        return {"family": self.name, "parameters": texts, "chance": chance}


@dataclass(frozen=True)
class ScorerObject(Scorer):
    """What ``make_scorer`` returns."""

    scorer: Callable[..., float]

    def check_task(self, task: Task) -> None:
        check_reads_output(self.label, Recipe.of(self.scorer).function, task)

    def settle(self, model: Predictor, task: Task, sample: Sample) -> list[Scorer]:
        recipe = Recipe.of(self.scorer)
        _check_has_method(self.label, recipe.methods, task)
        check_takes_weights(self.label, recipe.function, sample)
        if is_from_scikit_learn(recipe.function):  # a user's own may fail on made-up rows
            _check_suits_model(self, recipe.function, model, task, sample)
        return [self]

    def _score(self, targets: Targets, predictions: Predictions) -> Estimate:
        recipe = Recipe.of(self.scorer)
        if targets.task.classes is None and (level := recipe.pinball_level()) is not None:
            return pinball_score(targets, predictions, level)  # the same score, with an interval
        classes, order = targets.task.classes, None
        if classes is not None and is_from_scikit_learn(recipe.function):
            order = np.argsort(classes)  # its metrics take the columns to be in sorted order
            classes = classes[order]
        stand_in = StandIn(predictions, classes, order)
        return _call_scorer(self.scorer, stand_in, targets.labels, targets)

    def identity(self, task: Task) -> dict[str, Any]:
        recipe = Recipe.of(self.scorer)
        parameters = {
            "response_method": recipe.methods[0] if len(recipe.methods) == 1 else recipe.methods,
            "greater_is_better": recipe.greater_is_better,
            **recipe.arguments,
        }
        classes = [] if task.classes is None else task.classes.tolist()
        return {
            "family": value_text(recipe.function, classes),
            "parameters": parameters_text(parameters, recipe.function, classes),
            "chance": chance_of(recipe.function),
        }


@dataclass(frozen=True)
class ModelFunction(Scorer):
    """``f(estimator, X, y)``. If it returns a dict, ``key`` picks one of its scores."""

    function: ScoreFunction
    key: str | None = None
    calls_the_model: ClassVar[bool] = True

    def settle(self, model: Predictor, task: Task, sample: Sample) -> list[Scorer]:
        check_takes_weights(self.label, self.function, sample)
        targets = Targets(task, sample.targets, sample.weights)
        try:
            result = self._call(model, sample.X, targets)
        except ValueError as error:
            if absence := targets.describe_absent_classes():
                return [replace(self, problem=f"{absence}: {reason_to_record(error)}")]
            raise
        settled = self
        if sample.offset is not None:
            settled = replace(
                self,
                problem="a scorer f(estimator, X, y) calls the model itself, which leaves out the "
                "offset; use a scorer's name or make_scorer",
            )
        if isinstance(result, Mapping) and result:
            return [replace(settled, label=key, key=key) for key in result]
        return [settled]

    def _score(self, targets: Targets, predictions: Predictions) -> Estimate:
        subject = predictions.subject
        if subject is None:
            raise ValueError("a custom scorer needs real rows, and this strategy has none")
        result = self._call(subject.model, subject.rows(), targets)
        return Estimate(float(result if self.key is None else result[self.key]))

    def _call(self, model: Predictor, X: Table, targets: Targets) -> Any:
        weights = weight_argument(self.function, targets)
        # The function may write to what it gets.
        return self.function(model, copy_rows(X), targets.labels.copy(), **weights)

    def identity(self, task: Task) -> dict[str, Any]:
        parameters = {} if self.key is None else {"key": repr(self.key)}
        return {"family": value_text(self.function), "parameters": parameters, "chance": None}


def weight_argument(function: ScoreFunction, targets: Targets) -> dict[str, np.ndarray]:
    """Without weights, a function that cannot do without ``sample_weight`` gets ones."""
    if targets.weights is not None:
        return {"sample_weight": targets.weights.copy()}
    parameter = parameters_of(function).get("sample_weight")
    if parameter is not None and parameter.default is parameter.empty:
        return {"sample_weight": np.ones(len(targets.y))}
    return {}


def parameters_of(function: ScoreFunction) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except (TypeError, ValueError):  # some compiled functions have no signature
        return {}


def check_takes_weights(label: str, function: ScoreFunction, sample: Sample) -> None:
    if sample.weights is None:
        return
    parameters = parameters_of(function).values()
    if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters):
        raise TypeError(
            f"The scorer {label!r} does not take sample_weight. Add that argument to it, "
            "or leave the weights out."
        )


def _call_scorer(
    scorer: Callable[..., float], stand_in: StandIn, y: np.ndarray, targets: Targets
) -> Estimate:
    weights = {} if targets.weights is None else {"sample_weight": targets.weights.copy()}
    return Estimate(float(scorer(stand_in, np.arange(len(y)), y.copy(), **weights)))


def check_reads_output(label: str, function: ScoreFunction, task: Task) -> None:
    """Refuse a metric of scikit-learn's that would give a number without any meaning."""
    if task.kind == "survival" and is_from_scikit_learn(function):
        reason = "it takes no account of censoring"
    elif task.kind == "ranking" and is_regression_metric(function):
        reason = "a ranker's scores only order the rows, and do not estimate y"
    else:
        return
    raise ValueError(
        f"The scorer {label!r} is not for a {task.kind} model: {reason}. "
        f"Use one such as {task.default_scorer!r}."
    )


def _check_has_method(label: str, methods: Collection[str], task: Task) -> None:
    if not set(methods) & set(task.methods):
        raise ValueError(
            f"The scorer {label!r} needs {' or '.join(methods)}, which is not available for this "
            f"model. Use a scorer such as {task.default_scorer!r}."
        )


def _check_suits_model(
    scorer: Scorer, function: ScoreFunction, model: Predictor, task: Task, sample: Sample
) -> None:
    """Try one of scikit-learn's metrics on perfect predictions for rows that lack nothing."""
    if task.classes is not None:
        targets = Targets(task, np.tile(task.classes, 2), None)
        perfect = Predictions(lambda method: perfect_predictions(targets, method), task.methods)
    elif is_regression_metric(function):
        return
    else:  # a model without classes may still predict labels, as a clusterer does
        perfect = predictions_of(model, task, take_rows(sample.X, slice(0, _TRIED_ROWS)))
        targets = Targets(task, perfect["predict"], None)
    try:
        with warnings.catch_warnings(action="ignore"):  # they would be about the made-up rows
            scorer.score(targets, perfect)
    except ValueError as error:
        raise ValueError(
            f"The scorer {scorer.label!r} cannot score this {task.kind} model. Use one such as "
            f"{task.default_scorer!r}. scikit-learn says: {error}"
        ) from error
