"""Looking through wrappers that pass rows on to one inner estimator."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._data import Table, check_same_columns, find_columns, in_forms, labels_of
from ._origin import package_of
from ._registry import LIBRARIES, library_of

THRESHOLDED = (FixedThresholdClassifier, TunedThresholdClassifierCV)


def inner_estimator(estimator: BaseEstimator) -> BaseEstimator | None:
    """Return the estimator that gives this one its scores, or None if it is no such wrapper."""
    if isinstance(estimator, FrozenEstimator):
        return estimator.estimator
    if isinstance(estimator, Pipeline):
        return estimator.steps[-1][1]
    if isinstance(estimator, THRESHOLDED) or getattr(type(estimator), "_delegates", False):
        if hasattr(estimator, "estimator_"):
            return estimator.estimator_
        return getattr(estimator, "estimator", None)  # not fitted yet, or wraps a fitted model
    return getattr(estimator, "best_estimator_", None)


def wrappers_of(estimator: BaseEstimator) -> list[BaseEstimator]:
    """Return the estimator and those inside it, outermost first."""
    chain = [estimator]
    while (inner := inner_estimator(chain[-1])) is not None:
        chain.append(inner)
    return chain


def wraps_frozen(estimator: BaseEstimator) -> bool:
    """Whether the model that gives the scores was fitted elsewhere, and stays as it is."""
    return any(isinstance(part, FrozenEstimator) for part in wrappers_of(estimator))


def is_fitted(estimator: BaseEstimator) -> bool:
    """Whether it says that it has been fitted. One without scikit-learn's tags does not say."""
    try:
        check_is_fitted(estimator)
    except (NotFittedError, AttributeError):
        return False
    return True


def threshold_wrapper(estimator: BaseEstimator) -> BaseEstimator | None:
    """Return the outermost wrapper that sets a decision threshold, if there is one."""
    return next((part for part in wrappers_of(estimator) if isinstance(part, THRESHOLDED)), None)


def transformers(steps: Sequence[tuple[str, BaseEstimator]]) -> list[BaseEstimator]:
    """Leave out steps that do nothing at prediction time, such as resamplers."""
    return [step for _, step in steps if hasattr(step, "transform")]


def steps_before(chain: Sequence[BaseEstimator]) -> list[BaseEstimator]:
    """Return the transformers that rows pass through on their way down a chain of wrappers."""
    steps = []
    for wrapper in chain:
        if isinstance(wrapper, Pipeline):
            steps += transformers(wrapper.steps[:-1])
        elif getattr(type(wrapper), "_delegates", False):  # one of this library's wrappers
            own = getattr(wrapper, "_input_step", None)
            if own is not None:
                steps.append(own)
    return steps


def _first_part(model: BaseEstimator) -> BaseEstimator:
    """Return the step or estimator that gets the user's rows."""
    chain = wrappers_of(model)
    return [*steps_before(chain), chain[-1]][0]


def stated_columns(model: BaseEstimator, labels: Sequence[Hashable]) -> list[Hashable] | None:
    """Return those of a table's labels that a fitted model takes, in its order.

    None if the model states no names. Raises if one of its columns is missing or repeated.
    """
    first = _first_part(model)
    fitted = _fitted_names(first, list(labels))
    if fitted is None:
        return None
    is_exact = library_of(first).name != "lightgbm" and set(fitted) <= set(map(str, labels))
    return [labels[j] for j in find_columns(fitted, labels, str if is_exact else _underscored)]


def _underscored(name: Hashable) -> str:
    """LightGBM stores names with underscores for spaces, and its wrappers pass those on."""
    return str(name).replace(" ", "_")


def match_fitted_input(
    model: BaseEstimator, X: Table, names: Sequence[Hashable] | None = None
) -> Table:
    """Check X against a model that was fitted elsewhere, and return it as that model expects it.

    LightGBM takes reordered columns without a word, so the check cannot be left to the model.
    """
    first = _first_part(model)
    X = _in_fitted_container(first, X, names)
    if labels_of(X) is None or X.shape[1] != _width_of(first, X):
        return X  # the model itself refuses another width
    return in_forms(X, library_of(first).column_forms(first, X))


def _width_of(estimator: BaseEstimator, X: Table) -> int:
    return len(getattr(estimator, "feature_names_in_", range(X.shape[1])))


def _in_fitted_container(first: BaseEstimator, X: Table, names: Sequence[Hashable] | None) -> Table:
    labels = labels_of(X)
    given = labels if names is None else list(names)
    fitted = _fitted_names(first, given)
    if fitted is None:
        has_names = labels is not None and all(isinstance(label, str) for label in labels)
        if has_names and _knows_only_width(first):  # it would warn of names not seen in fit
            return cast("pd.DataFrame", X).to_numpy()
        return X
    if given is not None and list(map(_underscored, given)) != fitted:
        check_same_columns(fitted, [str(name) for name in given])
    if isinstance(X, np.ndarray) and X.shape[1] == len(fitted):
        return pd.DataFrame(X, columns=given or fitted, copy=False).infer_objects()
    return X


def frozen_front(estimator: BaseEstimator) -> FrozenEstimator | None:
    """Return the first part of the estimator to get the rows, if that is frozen."""
    for part in wrappers_of(estimator):
        steps = steps_before([part])
        first = steps[0] if steps else part
        if isinstance(first, FrozenEstimator):
            if hasattr(first.estimator, "__sklearn_tags__"):  # the check needs them
                check_is_fitted(first.estimator)
            return first
        if steps:
            break
    return None


def match_frozen_input(estimator: BaseEstimator, X: Table) -> Table:
    """As `match_fitted_input`, if the estimator has a `frozen_front`."""
    front = frozen_front(estimator)
    return X if front is None else match_fitted_input(front, X)


def check_frozen_order(model: BaseEstimator, X: Table) -> None:
    """Raise if fitted steps hand a frozen model its own columns, but in another order."""
    chain, names = wrappers_of(model), labels_of(X)
    if not wraps_frozen(model) or names is None:
        return
    try:
        for step in steps_before(chain):
            names = list(step.get_feature_names_out(names))
    except (AttributeError, TypeError, ValueError):  # a step that cannot name its output
        return
    fitted = _fitted_names(chain[-1], names)
    given = [str(name) for name in names]
    if fitted is not None and set(fitted) == set(given):
        check_same_columns(fitted, given)


def _fitted_names(estimator: BaseEstimator, given: list[Hashable] | None) -> list[str] | None:
    """Return the column names that the estimator saw in fit, or None if it saw an array."""
    stored = getattr(estimator, "feature_names_in_", getattr(estimator, "feature_names_", None))
    if stored is None:
        return None
    if any(package_of(type(part)) == "glum" for part in wrappers_of(estimator)):
        # It names each level of a category, and its terms are the columns. A formula picks its
        # own by name, and an array's are made up.
        stored = list(dict.fromkeys(estimator.term_names_))
        if estimator.formula is not None or stored[0] == "_col_0":
            return None
    names = list(map(str, stored))
    if given is not None and {str(name) for name in given} == set(names):
        return names  # real, even if they look made up
    # Any library's, because a meta-estimator passes on the names of the estimator inside it.
    prefixes = [lib.made_up_prefix for lib in LIBRARIES if lib.made_up_prefix is not None]
    made_up = {f"{prefix}{j}" for prefix in prefixes for j in range(len(names))}
    if set(names) <= made_up:
        return None
    return names


def _knows_only_width(estimator: BaseEstimator) -> bool:
    is_scikit_learn = type(estimator).__module__.startswith("sklearn.")
    return is_scikit_learn and hasattr(estimator, "n_features_in_")
