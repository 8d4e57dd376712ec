"""Reading the ``scoring`` argument."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeAlias

from sklearn.metrics import get_scorer_names

from .._support.messages import unknown
from .._task import Task
from ._made import Recipe, is_made_scorer, name_of, unwrapped
from ._metric_function import MetricFunction
from ._scorers import ModelFunction, NamedScorer, Scorer, ScorerObject, parameters_of
from .metrics import SCORERS

ScorerLike: TypeAlias = str | Callable[..., Any]
Scoring: TypeAlias = ScorerLike | Collection[ScorerLike] | Mapping[str, ScorerLike] | None


def as_scorers(scoring: Scoring, task: Task | None = None) -> list[Scorer]:
    """Check ``scoring``. The default, and whether a scorer suits the model, need the task."""
    if scoring is None:
        return [] if task is None else [_as_scorer(task.default_scorer)]
    if isinstance(scoring, Mapping):
        scorers = [_as_scorer(value, str(label)) for label, value in scoring.items()]
    elif isinstance(scoring, set):
        scorers = [_as_scorer(item) for item in sorted(scoring, key=str)]
    elif isinstance(scoring, list | tuple):
        scorers = [_as_scorer(item) for item in scoring]
    else:
        scorers = [_as_scorer(scoring)]
    labels = [scorer.label for scorer in scorers]
    if not labels or len(set(labels)) < len(labels):
        raise ValueError(f"scoring must hold one or more distinct scorers; got {labels}.")
    for scorer in scorers:
        if task is not None:
            scorer.check_task(task)
    return scorers


def as_metric(metric: Scoring, task: Task) -> Scorer:
    """Return exactly one scorer. With more than two classes, "roc_auc" means one-vs-rest."""
    scorers = as_scorers(metric, task)
    if len(scorers) > 1:
        raise ValueError(f"Pass one scorer here; got {len(scorers)}.")
    if metric == "roc_auc" and task.has_class_scores:
        return auc_scorer(task)
    return scorers[0]


def auc_scorer(task: Task) -> Scorer:
    """Return ROC AUC, for a classifier that gives scores."""
    return _as_scorer("roc_auc" if task.is_binary else "roc_auc_ovr")


def _as_scorer(scoring: object, label: str | None = None) -> Scorer:
    if isinstance(scoring, str):
        names = sorted({*get_scorer_names(), *SCORERS})
        if scoring not in names:
            raise ValueError(unknown("scorer", scoring, names))
        return NamedScorer(label or scoring, scoring)
    if not callable(scoring):
        raise ValueError(f"scoring must be a scorer's name or a callable; got {scoring!r}.")
    if is_made_scorer(scoring):
        return _from_made_scorer(scoring, label)
    if _takes_targets_and_predictions(scoring):
        return MetricFunction(label or name_of(scoring), scoring)
    return ModelFunction(label or name_of(scoring), scoring)


def _from_made_scorer(scorer: Callable[..., float], label: str | None) -> Scorer:
    recipe = Recipe.of(scorer)
    if name := recipe.name_in_scikit_learn():
        return NamedScorer(label or name, name)
    if not label:
        sign = "" if recipe.greater_is_better else "neg_"
        label = sign + name_of(unwrapped(recipe.function))
    return ScorerObject(label, scorer)


def _takes_targets_and_predictions(function: Callable[..., Any]) -> bool:
    """Tell ``f(y, prediction)`` from ``f(estimator, X, y)``, whose y may have a default."""
    positional = [
        p
        for p in parameters_of(function).values()
        if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) and p.name != "sample_weight"
    ]
    n_required = sum(p.default is p.empty for p in positional)
    return len(positional) >= 2 and n_required <= 2 and positional[1].name != "X"
