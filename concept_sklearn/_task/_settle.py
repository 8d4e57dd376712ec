"""Settling a model's task from what it states: its objective, tags, methods and labels."""

from __future__ import annotations

import inspect
import warnings
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags

from .._data import Table, Vector, take_rows
from .._libraries import (
    CLASSIFIERS,
    METHODS,
    Adapter,
    Kind,
    Predictor,
    Purpose,
    StatsmodelsModel,
    agrees,
    library_of,
    name_of_part,
    safe_to_pass,
    wrappers_of,
)
from .._support.numbers import check_count, sample_rows
from ._task import Task, position_of

_TRIED_ROWS = 32
# Predicting a row in another place of a batch changes only its rounding, at worst in float32.
_SAME_ANSWER = 1e-3
_TRIED_TARGETS = np.geomspace(3e-3, 3e9, 25)  # some are in the domain of any usual transform
_AVERAGING = ("BaggingRegressor", "VotingRegressor")  # they predict what their members do


def task_of(
    model: Predictor,
    X: Table,
    y: Vector | None = None,
    *,
    pos_label: object = None,
    output: int | None = None,
) -> Task:
    """Raise, and say what to pass, where the task cannot be told or the model cannot be used."""
    _check_needs_only_rows(model)
    rows = take_rows(X, sample_rows(X.shape[0], _TRIED_ROWS, seed=0))
    n_outputs = _count_outputs(model, rows)
    if output is not None:
        _check_output(output, n_outputs)
    if n_outputs == 1:
        output = None
    task = stated_task(model, pos_label, output) or _observed_task(model, rows, y, pos_label)
    task = replace(task, output=output, n_outputs=n_outputs if output is None else 1)
    for method in task.methods:
        _check_is_deterministic(model, task, method, rows)
    if y is not None:
        check_suits_model(model, y)
    if task.negates_scores:
        _check_is_negative_for_anomalies(model, rows)
    return task


def check_suits_model(model: Predictor, y: Vector) -> None:
    """Raise if the model's library knows that y is not what the model predicts."""
    final = wrappers_of(model)[-1]
    library_of(final).check_targets(final, np.asarray(y))


def stated_task(model: Predictor, pos_label: object, output: int | None = None) -> Task | None:
    """Return the task if the model says it, without calling the model."""
    final = wrappers_of(model)[-1]
    purpose, role = purpose_of(model, output), _role_of(final)
    if purpose.kind is None and purpose.unknown_objective is not None:
        handed_over = "model" if isinstance(final, Adapter) else "its booster or its file"
        raise ValueError(
            f"Cannot tell what the {name_of_part(final)} predicts: its objective "
            f"{purpose.unknown_objective!r} does not settle that. Say it with "
            f"as_estimator({handed_over}, task=...), as in task='binary' or task='regression'."
        )
    if purpose.kind == "anomaly" or role == "outlier_detector":
        return _detector(model, pos_label, is_adapted=isinstance(final, Adapter))
    if (classes := _classes_of(model, output)) is not None:
        return classifier_task(classes, _methods_of(model, classes, purpose), pos_label, purpose)
    kind = purpose.kind
    if role == "regressor" and kind in (None, *CLASSIFIERS):
        kind = "regression"  # a regressor that is trained like a classifier predicts a mean
    if kind is None or kind in CLASSIFIERS:
        return None
    _refuse_pos_label(pos_label)
    levels = purpose.quantiles
    quantile = None
    if len(levels) == 1:
        quantile = levels[0]
    elif levels and output is not None:
        quantile = levels[output]
    return Task(
        kind,
        quantile=quantile,
        predicts_time=purpose.predicts_time,
        predicts_log=purpose.predicts_log,
        tweedie_power=purpose.tweedie_power,
    )


def classifier_task(
    classes: np.ndarray, methods: tuple[str, ...], pos_label: object, purpose: Purpose | None = None
) -> Task:
    renamed = {}
    if purpose is not None and purpose.margins_from is not None:
        renamed["decision_function"] = purpose.margins_from
    if purpose is not None and pos_label is None:
        pos_label = purpose.pos_label
    kind: Kind = "binary" if len(classes) == 2 else "multiclass"
    return Task(kind, classes, position_of(pos_label, classes), methods, renamed)


def purpose_of(model: Predictor, output: int | None = None) -> Purpose:
    final = wrappers_of(model)[-1]
    if isinstance(final, Adapter):
        return final.purpose
    if type(final).__name__ == "TransformedTargetRegressor" and hasattr(final, "regressor_"):
        inner = purpose_of(final.regressor_, output)
        levels = inner.quantiles
        if levels and _is_falling(final.transformer_):  # high quantiles become low ones
            levels = tuple(round(1 - level, 12) for level in levels)
        # The loss and its link are those of the transformed target.
        return replace(inner, quantiles=levels, predicts_log=False, tweedie_power=None)
    if type(final).__name__ == "MultiOutputRegressor" and hasattr(final, "estimators_"):
        return purpose_of(final.estimators_[output or 0])
    if type(final).__name__ in _AVERAGING and hasattr(final, "estimators_"):
        purposes = {purpose_of(member, output) for member in final.estimators_}
        return purposes.pop() if len(purposes) == 1 else Purpose()
    return library_of(final).purpose(final)


def _is_falling(transformer: TransformerMixin) -> bool:
    targets = np.tile(_TRIED_TARGETS[:, None], getattr(transformer, "n_features_in_", 1))
    with warnings.catch_warnings(action="ignore"):  # of values outside of its domain
        try:
            steps = np.diff(np.asarray(transformer.transform(targets)), axis=0)
        except ValueError:
            return False
    return bool((steps < 0).sum() > (steps > 0).sum())


def needs_no_targets(estimator: Predictor) -> bool:
    """Whether this estimator, which may be unfitted, is an unsupervised detector."""
    return _role_of(estimator) == "outlier_detector"


def _role_of(estimator: Predictor) -> str | None:
    role = None
    with suppress(AttributeError, TypeError):  # it has no tags
        role = get_tags(estimator).estimator_type
    return role or getattr(estimator, "_estimator_type", None)  # the convention before tags


def _detector(model: Predictor, anomalous_label: object, is_adapted: bool) -> Task:
    task = Task("anomaly", np.arange(2), positive=1, anomalous_label=anomalous_label)
    if is_adapted:
        renamed = {"decision_function": "predict"}
        return replace(task, methods=("decision_function",), renamed=renamed)
    if not hasattr(model, "decision_function"):
        raise ValueError(
            f"{type(wrappers_of(model)[-1]).__name__} gives no score for new rows. Choose a "
            "detector that has decision_function, such as LocalOutlierFactor(novelty=True)."
        )
    return replace(task, methods=("decision_function", "predict"), negates_scores=True)


def _classes_of(model: Predictor, output: int | None) -> np.ndarray | None:
    classes = getattr(model, "classes_", None)
    if classes is None or not len(classes):  # CatBoost's regressors have an empty one
        return None
    if np.ndim(classes[0]) == 1:
        if output is None:
            raise ValueError(f"The model classifies {len(classes)} targets. Choose with output=.")
        return np.asarray(classes[output])
    if output is not None:  # its classes_ numbers the targets, each of which is 0 or 1
        return np.arange(2)
    return np.asarray(classes)


def _methods_of(model: Predictor, classes: np.ndarray, purpose: Purpose) -> tuple[str, ...]:
    final = wrappers_of(model)[-1]
    if purpose.margins_from == "predict_proba":
        return "decision_function", "predict"
    if purpose.margins_from is not None and not isinstance(final, Adapter):
        return ("decision_function",)  # its other methods give the same margins
    methods = [method for method in METHODS if hasattr(model, method)]
    # A one-vs-one SVM's decision function scores pairs of classes.
    if len(classes) > 2 and getattr(final, "decision_function_shape", None) == "ovo":
        methods = [method for method in methods if method != "decision_function"]
    return tuple(methods)


def _observed_task(model: Predictor, rows: Table, y: Vector | None, pos_label: object) -> Task:
    """Go by what a model without tags predicts, and by the labels."""
    final = wrappers_of(model)[-1]
    if isinstance(final, Adapter):
        # Labels cannot tell a mean from a margin, a quantile, a rank or a risk.
        raise ValueError(
            f"Cannot tell what the {name_of_part(final)} predicts: it names no objective that "
            "settles that. Say it with as_estimator(model, task=...), as in task='binary' or "
            "task='regression'."
        )
    role = _role_of(final)
    labels = None if y is None else np.asarray(y)
    if role in (None, "classifier") and (labels is None or labels.dtype.names is None):
        seen = None if labels is None else np.sort(pd.unique(labels[~pd.isna(labels)]))
        classes = _classes_behind_probabilities(model, rows, seen)
        if classes is None and seen is not None and hasattr(model, "predict"):
            predicted = np.asarray(model.predict(safe_to_pass(model, rows)))
            if role == "classifier" or _are_labels(predicted, seen):
                classes = seen
            elif _are_quantities(predicted, seen):
                _refuse_pos_label(pos_label)
                return Task("regression")
        if classes is not None:
            return classifier_task(classes, _methods_of(model, classes, Purpose()), pos_label)
    raise ValueError(
        f"Cannot tell what this {type(final).__name__} predicts: it is neither a classifier, a "
        "regressor nor an anomaly detector by its tags, and y does not settle it. Say it with "
        "as_estimator(function of X, task=...), as in as_estimator(model.predict, "
        "task='regression')."
    )


def _classes_behind_probabilities(
    model: Predictor, rows: Table, seen: np.ndarray | None
) -> np.ndarray | None:
    """Return the sorted labels, as scikit-learn orders the columns of ``predict_proba``."""
    try:
        chances = np.asarray(model.predict_proba(safe_to_pass(model, rows)))  # type: ignore[attr-defined]
    except NotFittedError:
        raise
    except AttributeError:  # it has none, or only for another kind of target
        return None
    n_classes = max(2, chances.reshape(len(chances), -1).shape[1])
    if seen is None:
        return np.arange(n_classes)
    if len(seen) != n_classes:
        raise ValueError(
            f"The model has no classes_, and gives probabilities of {n_classes} classes, but y has "
            f"{len(seen)} labels. Pass as_estimator(model.predict_proba, classes=[...])."
        )
    return seen


def _are_labels(predicted: np.ndarray, seen: np.ndarray) -> bool:
    """Whole numbers of more than two values may be counts, whatever is predicted."""
    is_categorical = len(seen) == 2 or seen.dtype.kind not in "iuf"
    return is_categorical and set(predicted.ravel().tolist()) <= set(seen.tolist())


def _are_quantities(predicted: np.ndarray, seen: np.ndarray) -> bool:
    if len(seen) <= 2 or predicted.dtype.kind not in "iuf" or seen.dtype.kind not in "iuf":
        return False
    return bool((seen % 1).any() or not np.isin(predicted, seen).all())


def _refuse_pos_label(pos_label: object) -> None:
    if pos_label is not None:
        raise ValueError("pos_label applies to classifiers only. Leave it out.")


def _check_needs_only_rows(model: Predictor) -> None:
    final = wrappers_of(model)[-1]
    for method in METHODS:
        try:
            parameters = list(inspect.signature(getattr(final, method)).parameters.values())
        except (AttributeError, TypeError, ValueError):  # no such method, or a compiled one
            continue
        named = [p for p in parameters[1:] if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        if required := [p.name for p in named if p.default is p.empty]:
            raise TypeError(
                f"{type(final).__name__}.{method} needs {' and '.join(required)} as well as X. "
                "Make that a column of X, and pass as_estimator a function that calls the model."
            )


def _count_outputs(model: Predictor, rows: Table) -> int:
    if not hasattr(model, "predict"):
        return 1
    try:
        predicted = np.asarray(model.predict(safe_to_pass(model, rows)))
    except NotFittedError:
        raise
    except ValueError:  # it will say so again where it matters; neighbours need more rows, say
        return 1
    if purpose_of(model).margins_from not in (None, "predict_proba") and hasattr(model, "classes_"):
        return 1  # its columns are the margins of one target's classes
    return predicted.shape[1] if predicted.ndim == 2 else 1


def _check_output(output: int, n_outputs: int) -> None:
    check_count("output", output, least=0)
    if output >= n_outputs:
        raise ValueError(
            f"output is {output}, but the model's last output is number {n_outputs - 1}. To pick "
            "a class, set pos_label."
        )


def _check_is_negative_for_anomalies(model: Predictor, rows: Table) -> None:
    """Some libraries' detectors have scikit-learn's tag, but the opposite sign and labels 0, 1."""
    if not np.isin(model.predict(safe_to_pass(model, rows)), (-1, 1)).all():
        raise ValueError(
            f"{type(wrappers_of(model)[-1]).__name__} does not predict -1 and 1 as scikit-learn's "
            "detectors do, so the sign of its scores is unknown. Pass as_estimator(f, "
            "task='anomaly'), where f(X) is higher for stranger rows and positive if flagged."
        )


def _check_is_deterministic(model: Predictor, task: Task, method: str, rows: Table) -> None:
    backward = np.arange(rows.shape[0])[::-1]
    batches = [backward]
    if isinstance(wrappers_of(model)[-1], StatsmodelsModel) and len(backward) > 1:
        # A formula's mean or maximum over the batch moves every row. Only another batch shows it.
        batches = np.array_split(backward, 2)
    try:
        first = task.answer(model, method, rows)
        parts = [task.answer(model, method, take_rows(rows, batch)) for batch in batches]
    except ValueError:  # as in `_count_outputs`
        return
    second = np.concatenate(parts)[backward]
    if first.dtype.kind == "f":
        is_same = agrees(np.nan_to_num(first), np.nan_to_num(second), _SAME_ANSWER)
    else:
        is_same = np.array_equal(first, second)
    if not is_same:
        raise ValueError(
            "The model gives the same row different predictions: it is random, or it looks at "
            "the other rows of a batch. Switch off its sampling or dropout, or pass as_estimator "
            "a function that predicts each row on its own. In a formula, write center(x) for "
            "x - x.mean()."
        )
