"""Everything that scikit-learn takes as ``scoring``, applied to stored predictions."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import get_scorer, get_scorer_names

from .._data import take_rows
from .._model import METHODS, ModelView, Predictions, StandIn
from .._support.messages import unknown
from ._measures import FOR_CLASSIFIERS, FOR_REGRESSORS, Result, Truth


@dataclass(frozen=True)
class Scorer:
    """A score, under its label in tables.

    ``kind`` is "named" (``how`` is scikit-learn's name), "object" (from ``make_scorer``),
    "function" (``f(y, prediction)``) or "callable" (``f(estimator, X, y)``, with ``key`` if it
    returns a dict).
    """

    label: str
    kind: str
    how: Any
    key: str | None = None


@cache
def _names_by_repr() -> dict[str, str]:
    return {repr(get_scorer(name)): name for name in get_scorer_names()}


def _as_scorer(scoring: Any, label: str | None = None) -> Scorer:
    if isinstance(scoring, str):
        if scoring not in get_scorer_names():
            raise ValueError(unknown("scorer", scoring, get_scorer_names()))
        return Scorer(label or scoring, "named", scoring)
    if not callable(scoring):
        raise ValueError(f"scoring must be a scorer's name or a callable; got {scoring!r}.")
    if isinstance(scoring, type(get_scorer("r2"))):
        if name := _names_by_repr().get(repr(scoring)):
            return _as_scorer(name, label)
        inner = repr(scoring).removeprefix("make_scorer(").partition(",")[0].rstrip(")")
        sign = "neg_" if "greater_is_better=False" in repr(scoring) else ""
        return Scorer(label or sign + inner, "object", scoring)
    kind = "function" if _takes_two(scoring) else "callable"
    return Scorer(label or getattr(scoring, "__name__", type(scoring).__name__), kind, scoring)


def _takes_two(function: Any) -> bool:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return False
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    n_required = sum(p.default is p.empty for p in positional)
    return len(positional) >= 2 >= n_required and positional[1].name != "X"


def auc_scorer(view: ModelView) -> Scorer | None:
    """Return ROC AUC, for a classifier that gives scores."""
    if view.classes is None or view.methods == ("predict",):
        return None
    return _as_scorer("roc_auc" if view.is_binary else "roc_auc_ovr")


def as_scorers(scoring: Any, view: ModelView | None = None) -> list[Scorer]:
    """Check ``scoring``. The default, and the fit to the task, need the model's view."""
    if scoring is None:
        if view is None:
            return []
        return [auc_scorer(view) or _as_scorer("r2" if view.classes is None else "accuracy")]
    if isinstance(scoring, Mapping):
        scorers = [_as_scorer(value, str(label)) for label, value in scoring.items()]
    elif isinstance(scoring, list | tuple | set):
        items = sorted(scoring, key=str) if isinstance(scoring, set) else scoring
        scorers = [_as_scorer(item) for item in items]
    else:
        scorers = [_as_scorer(scoring)]
    labels = [scorer.label for scorer in scorers]
    if not labels or len(set(labels)) < len(labels):
        raise ValueError(f"scoring must hold one or more distinct scorers; got {labels}.")
    for scorer in scorers:
        if (
            view
            and view.classes is None
            and scorer.kind == "named"
            and scorer.how in FOR_CLASSIFIERS
        ):
            raise ValueError(
                f"The scorer {scorer.how!r} needs a classifier, but the model is a regressor. "
                "Use a regression scorer such as 'r2'."
            )
    return scorers


def as_metric(metric: Any, view: ModelView) -> Scorer:
    """Return exactly one scorer. With more than two classes, "roc_auc" means one-vs-rest."""
    scorers = as_scorers(metric, view)
    if len(scorers) > 1:
        raise ValueError(f"Pass one scorer here; got {len(scorers)}.")
    return (auc_scorer(view) if metric == "roc_auc" else None) or scorers[0]


class Judge:
    """A scorer tied to some rows' targets."""

    def __init__(
        self,
        scorer: Scorer,
        view: ModelView,
        y: np.ndarray,
        weights: np.ndarray | None,
        wants_influence: bool,
        is_large_job: bool,
    ) -> None:
        self.scorer, self.view, self.y, self.weights = scorer, view, y, weights
        self.wants_influence = wants_influence
        classes = view.classes
        measures = FOR_REGRESSORS if classes is None else FOR_CLASSIFIERS
        self.measure = measures.get(scorer.how) if scorer.kind == "named" else None
        self.codes = y.astype(float) if classes is None else pd.Index(classes).get_indexer(y)
        shares = np.ones(len(y)) if weights is None else weights
        if not shares.any():
            raise ValueError("every row here has zero weight")
        n_classes = 0 if classes is None else len(classes)
        self.truth = Truth(
            self.codes, shares / shares.sum(), n_classes, wants_influence, is_large_job
        )
        self.convention: tuple[str, int] | None = None

    def __call__(self, predictions: Predictions) -> Result:
        if self.measure is not None:
            return self.measure(self.truth, predictions)
        return self.on_rows(predictions, np.arange(len(self.y))), None

    def on_rows(self, predictions: Predictions, rows: np.ndarray) -> float:
        """Score these rows, for a scorer that has no built-in measure."""
        scorer, view, y = self.scorer, self.view, self.y[rows]
        weighted = {} if self.weights is None else {"sample_weight": self.weights[rows]}
        if weighted and scorer.kind in ("function", "callable"):
            _check_takes_weights(scorer)
        if scorer.kind == "callable":
            if predictions.subject is None:
                raise ValueError("a custom scorer needs real rows, and this strategy has none")
            model, X = predictions.subject
            score = scorer.how(model, take_rows(X, rows), y, **weighted)
            return float(score if scorer.key is None else score[scorer.key])
        if scorer.kind == "function":
            return self._function(predictions, rows, weighted)
        if scorer.kind == "named" and view.is_binary and not scorer.how.startswith("neg_mean"):
            flip = view.positive == 0  # named scorers take 1 for the positive class
            stand_in = StandIn(predictions, np.arange(2), flip)
            return float(
                get_scorer(scorer.how)(stand_in, rows, self.codes[rows] ^ flip, **weighted)
            )
        stand_in = StandIn(predictions, view.classes, False)
        return float(get_scorer(scorer.how)(stand_in, rows, y, **weighted))

    def _function(self, predictions: Predictions, rows: np.ndarray, weighted: dict) -> float:
        """Score with ``f(y, prediction)``. The first call, on the baseline, finds out what f is.

        It gets probabilities unless it refuses or ignores them. It is a loss, and is negated, if
        perfect predictions score lower than shuffled ones.
        """
        view, function, y = self.view, self.scorer.how, self.y[rows]

        def score(values: np.ndarray, method: str) -> float:
            if view.classes is not None and method == "predict":
                values = view.classes[values]
            elif values.ndim == 2 and view.is_binary:
                values = values[:, 1]
            return float(function(y, values, **weighted))

        if self.convention is None:
            shuffle, n_classes = (
                np.random.default_rng(0).permutation(len(rows)),
                self.truth.n_classes,
            )
            for method in (m for m in ("predict_proba", *METHODS) if m in predictions.methods):
                perfect = self.codes[rows]
                if method != "predict":
                    perfect = np.eye(n_classes)[perfect] * 0.998 + 0.002 / n_classes
                try:
                    gain = score(perfect, method) - score(perfect[shuffle], method)
                except (ValueError, TypeError):
                    gain = 0
                self.convention = method, -1 if gain < 0 else 1
                if gain:
                    break
        assert self.convention is not None
        method, sign = self.convention
        return sign * score(predictions[method][rows], method)


def _check_takes_weights(scorer: Scorer) -> None:
    parameters = inspect.signature(scorer.how).parameters.values()
    if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters):
        raise TypeError(
            f"The scorer {scorer.label!r} does not take sample_weight. Add that argument to it, "
            "or leave the weights out."
        )
