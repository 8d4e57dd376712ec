"""Looking through wrappers that pass rows on to one inner estimator."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline

from .._data import check_same_columns, labels_of

THRESHOLDED = (FixedThresholdClassifier, TunedThresholdClassifierCV)


def inner_estimator(estimator: Any) -> Any | None:
    """Return the estimator that gives this one its scores, or None if it is no such wrapper."""
    if isinstance(estimator, FrozenEstimator):
        return estimator.estimator
    if isinstance(estimator, Pipeline):
        return estimator.steps[-1][1]
    if isinstance(estimator, THRESHOLDED) or getattr(type(estimator), "_delegates", False):
        return getattr(estimator, "estimator_", getattr(estimator, "estimator", None))
    return getattr(estimator, "best_estimator_", None)


def wrappers_of(estimator: Any) -> list[Any]:
    """Return the estimator and those inside it, outermost first."""
    chain = [estimator]
    while (inner := inner_estimator(chain[-1])) is not None:
        chain.append(inner)
    return chain


def transformers(steps: Sequence[tuple[str, Any]]) -> list[Any]:
    """Leave out steps that do nothing at prediction time, such as resamplers."""
    return [step for _, step in steps if hasattr(step, "transform")]


def steps_before(chain: Sequence[Any]) -> list[Any]:
    """Return the transformers that rows pass through on their way down a chain of wrappers."""
    pipelines = [wrapper for wrapper in chain if isinstance(wrapper, Pipeline)]
    return [step for pipeline in pipelines for step in transformers(pipeline.steps[:-1])]


def match_fitted_input(model: Any, X: Any, names: Sequence[Hashable] | None = None) -> Any:
    """Check X against a model that was fitted elsewhere, and return it as that model expects it.

    LightGBM takes reordered columns without a word, so the check cannot be left to the model.
    """
    chain = wrappers_of(model)
    first = [*steps_before(chain), chain[-1]][0]
    fitted = getattr(first, "feature_names_in_", getattr(first, "feature_names_", None))
    labels = labels_of(X)
    given = labels if names is None else list(names)
    if fitted is not None:
        fitted = list(fitted)
        invented = (f"{prefix}{j}" for prefix in ("Column_", "") for j in range(len(fitted)))
        if set(fitted) <= set(invented) and (given is None or set(map(str, given)) != set(fitted)):
            fitted = None  # LightGBM and CatBoost make up names for an array's columns
    if fitted is None:
        named = labels is not None and all(isinstance(label, str) for label in labels)
        return X.to_numpy() if named and _knows_only_width(first) else X
    if given is not None and [str(name).replace(" ", "_") for name in given] != fitted:
        check_same_columns(fitted, [str(name) for name in given])
    if isinstance(X, np.ndarray) and X.shape[1] == len(fitted):
        return pd.DataFrame(X, columns=given or fitted, copy=False).infer_objects()
    return X


def _knows_only_width(estimator: Any) -> bool:
    return type(estimator).__module__.startswith("sklearn.") and hasattr(
        estimator, "n_features_in_"
    )
