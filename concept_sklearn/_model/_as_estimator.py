"""Taking a model as it is handed over: a booster, fitted results, a file or a function."""

from __future__ import annotations

import os
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

from .._libraries import CLASSIFIERS, LIBRARIES, Adapter, FunctionModel, Kind, Purpose, wrappers_of
from .._support.messages import check_choice, listed
from .._task import stated_task

_PICKLE_MARK = b"\x80"


def as_estimator(
    model: Any, *, task: Kind | None = None, classes: Sequence[Hashable] | None = None
) -> FrozenEstimator:
    """Turn a booster, a saved model or a function into an estimator that can be explained.

    Parameters
    ----------
    model : Booster, statsmodels results, path or callable
        A LightGBM or XGBoost ``Booster``, fitted statsmodels results, or a function of X. A path
        must lead to a model that LightGBM, XGBoost or CatBoost saved in its own format. A pickle
        is refused, because opening one can run any code.

        A classifier's function returns the probability of the second class, or of each class. A
        survival function returns risks. An anomaly function is higher for stranger rows, and
        positive for those that it flags.
    task : str, optional
        "binary", "multiclass", "regression", "quantile", "ranking", "survival" or "anomaly". Give
        it where the model does not say, as for a function or a custom or unknown objective.
    classes : list, optional
        The labels in y, in the order of the model's outputs. By default they are those that the
        model remembers, or else 0, 1 and so on.

    Returns
    -------
    FrozenEstimator
        It predicts as the model does, and is never refitted.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy.special import expit
    >>> from concept_sklearn import as_estimator
    >>> model = as_estimator(lambda X: expit(X[:, 0]), task="binary", classes=["good", "bad"])
    >>> model.predict(np.array([[-1.0], [2.0]])).tolist()
    ['good', 'bad']
    """
    if task is not None:
        check_choice("task", task, get_args(Kind))
    if isinstance(model, str | os.PathLike):
        model = _load(Path(model))
    estimator = _adapted(model)
    if estimator is None and hasattr(model, "predict"):
        if classes is not None or (task is not None and not _states(model, task)):
            raise ValueError(
                f"{type(model).__name__} is an estimator, which states its own task and classes. "
                "To state them yourself, pass one of its methods, such as model.predict."
            )
        return FrozenEstimator(model)
    if estimator is None:
        if not callable(model) or isinstance(model, type):
            raise TypeError(
                "model must be a Booster, fitted statsmodels results, the path of a saved model "
                f"or a function of X; got {type(model).__name__}."
            )
        estimator = FunctionModel(model, Purpose())
    adapter = wrappers_of(estimator)[-1]
    assert isinstance(adapter, Adapter)
    purpose = _with_task(adapter.purpose, task, classes)
    adapter.set_params(purpose=purpose, classes=_labels(purpose, classes))
    return FrozenEstimator(estimator)


def as_model(model: Any) -> BaseEstimator:
    """Return an estimator as it is, and a library's own fitted object as a frozen estimator."""
    inner = model.estimator if isinstance(model, FrozenEstimator) else model
    if any(library.adapts(inner) for library in LIBRARIES):
        return as_estimator(inner)
    return model


def _states(estimator: BaseEstimator, task: Kind) -> bool:
    stated = stated_task(estimator, pos_label=None)
    return stated is not None and stated.kind == task


def _adapted(model: object) -> BaseEstimator | None:
    return next((library.adapt(model) for library in LIBRARIES if library.adapts(model)), None)


def _load(path: Path) -> object:
    for library in LIBRARIES:
        if (model := library.load(path)) is not None:
            return model
    if path.read_bytes().startswith(_PICKLE_MARK):
        raise ValueError(
            f"{path.name} is a pickle, and opening one can run any code. If you trust it, load it "
            "yourself, and pass the model in FrozenEstimator."
        )
    raise ValueError(
        f"{path.name} is not a model that LightGBM (text), XGBoost (JSON or UBJSON) or CatBoost "
        "(cbm) saved. Write it with that library's save_model."
    )


def _with_task(stated: Purpose, task: Kind | None, classes: Sequence[Hashable] | None) -> Purpose:
    if task is None and stated.kind is None and classes is not None:
        task = "binary" if len(classes) == 2 else "multiclass"
    if task is None or task == stated.kind:
        return stated
    if stated.kind == "multiclass":
        raise ValueError(f"The model is a multiclass classifier, so task cannot be {task!r}.")
    return Purpose(
        task,
        margins_from=stated.margins_from,
        n_classes=stated.n_classes,
        unknown_objective=stated.unknown_objective,
    )


def _labels(purpose: Purpose, classes: Sequence[Hashable] | None) -> np.ndarray | None:
    if purpose.kind not in CLASSIFIERS:
        if classes is not None:
            raise ValueError(f"classes is for classifiers, but the task is {purpose.kind!r}.")
        return None
    n_classes = 2 if purpose.kind == "binary" else purpose.n_classes
    if classes is None and purpose.labels:
        return np.asarray(purpose.labels)
    if classes is None:
        if n_classes is None:
            raise ValueError("Pass classes: the labels, in the order of the model's outputs.")
        return np.arange(n_classes)
    labels = np.asarray(classes)
    if labels.ndim != 1 or len(set(labels.tolist())) != (n_classes or max(2, len(labels))):
        raise ValueError(
            f"classes must hold {n_classes or 'two or more'} distinct labels, one per class of "
            f"the model; got {listed(np.ravel(labels).tolist())}."
        )
    given = tuple(labels.tolist())
    if set(given) == set(purpose.labels) and given != purpose.labels:
        raise ValueError(
            f"The model's outputs are for {listed(purpose.labels)}, in that order. Leave classes "
            "out, and set pos_label to choose the class to explain."
        )
    return labels
