"""scikit-learn, which also stands for every estimator that no other library recognises.

Categories and the boosters' starting values have no public form. If those internals change, the
reader fails or disagrees with the model, and the guard falls back.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from .._data import Form, Table, column, dense, form_of, labels_of
from .._support.errors import require
from .._trees import Reading, Tree, as_float32, bits_of, numbers
from ._base import Library
from ._origin import is_a
from ._purpose import Purpose, tweedie_purpose
from ._tweedie import stated_power

if TYPE_CHECKING:
    from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor
    from sklearn.tree import BaseDecisionTree

# How the names of the tree models' classes start.
_TREE_MODELS = ("DecisionTree", "ExtraTree", "RandomForest", "GradientBoosting", "HistGradient")
# The values of a tree's split_kind for the two ways to split on categories.
_BY_BITSET, _BY_HASH = 1, 2


class ScikitLearn(Library):
    name = "sklearn"
    predicts_likeliest_class = True

    @property
    def distribution(self) -> str:
        return "scikit-learn"

    @property
    def raw_source(self) -> str:
        return "log"

    def recognises(self, estimator: BaseEstimator) -> bool:
        return True

    def purpose(self, estimator: BaseEstimator) -> Purpose:
        if power := stated_power(estimator):
            return tweedie_purpose(power)
        if not self.wrote(estimator):
            return Purpose()
        has_quantile_loss = getattr(estimator, "loss", None) == "quantile"
        if is_a(estimator, "GradientBoostingRegressor") and has_quantile_loss:
            return Purpose("quantile", (estimator.alpha,))
        if is_a(estimator, "HistGradientBoostingRegressor") and has_quantile_loss:
            return Purpose("quantile", (estimator.quantile,))
        if is_a(estimator, "QuantileRegressor"):
            return Purpose("quantile", (estimator.quantile,))
        return Purpose()

    def column_forms(self, estimator: BaseEstimator, X: Table) -> dict[int, Form]:
        """An encoder takes 7 for a level that it has never seen, if it was fitted on "7"."""
        positions = {label: j for j, label in enumerate(labels_of(X) or [])}
        forms = {}
        for name, levels in _encoded_levels(estimator, getattr(estimator, "feature_names_in_", [])):
            if name not in positions:  # an imputer made it
                continue
            known, given = pd.Series(levels, dtype=levels.dtype), column(X, positions[name])
            form = form_of(known)
            has_lost_none = form.gap == "None" and isinstance(X, pd.DataFrame) and given.hasnans
            if has_lost_none or _holds_text(known) != _holds_text(given):
                forms[positions[name]] = form
        return forms

    def raw_output(self, estimator: BaseEstimator, Z: Table) -> np.ndarray:
        """Undo a regressor's log link. Classifiers have ``decision_function`` for this."""
        require(_has_log_link(estimator), f"{type(estimator).__name__} has no log link")
        return np.log(estimator.predict(Z))

    def check_has_trees(self, estimator: BaseEstimator) -> None:
        bases = [cls for cls in type(estimator).__mro__ if cls.__module__.startswith("sklearn.")]
        has_trees = any(cls.__name__.startswith(_TREE_MODELS) for cls in bases)
        require(has_trees, f"{type(estimator).__name__} is not a tree model")

    def read_trees(self, estimator: BaseEstimator) -> Reading:
        if hasattr(estimator, "_predictors"):
            return _read_histogram_boosting(estimator)
        members = getattr(estimator, "estimators_", [estimator])
        if isinstance(members, np.ndarray):  # (rounds, outputs); a forest has a list
            return _read_gradient_boosting(estimator)
        trees = [_read_tree(member) for member in members]
        base = np.zeros(trees[0].value.shape[1])
        return Reading(trees, base, partial(_matrix, estimator), divisor=len(trees))

    def native_shap(self, estimator: BaseEstimator, Z: Table) -> np.ndarray:
        """Ask the shap package, because scikit-learn computes none itself."""
        import shap

        explainer = shap.TreeExplainer(estimator)
        values = explainer.shap_values(dense(Z), check_additivity=False)
        values = values.reshape(*Z.shape, -1).transpose(0, 2, 1)
        base = np.broadcast_to(np.ravel(explainer.expected_value), values.shape[:2])
        return np.concatenate([values, base[..., None]], axis=2)


def _has_log_link(estimator: BaseEstimator) -> bool:
    name = type(estimator).__name__
    if name == "TweedieRegressor":
        return estimator.link == "log" or (estimator.link == "auto" and estimator.power > 0)
    if name == "HistGradientBoostingRegressor":
        return estimator.loss in ("poisson", "gamma")
    return name in ("PoissonRegressor", "GammaRegressor")


def _has_categories(estimator: BaseEstimator) -> bool:
    return getattr(estimator, "is_categorical_", None) is not None


def _with_category_codes(estimator: BaseEstimator, Z: Table) -> Table:
    if _has_categories(estimator):
        return estimator._preprocess_X(Z, reset=False)
    return Z


def _matrix(estimator: BaseEstimator, Z: Table, features: np.ndarray) -> np.ndarray:
    return as_float32(numbers(_with_category_codes(estimator, Z), features))


def _read_gradient_boosting(estimator: BaseEstimator) -> Reading:
    trees = [
        _read_tree(member, estimator.learning_rate, output)
        for (_, output), member in np.ndenumerate(estimator.estimators_)
    ]
    # Any row will do: the start is a constant, unless ``init`` is a model, which the guard finds.
    any_row = np.zeros((1, estimator.n_features_in_), dtype=np.float32)
    base = estimator._raw_predict_init(any_row)[0]
    return Reading(trees, base, partial(_matrix, estimator))


def _read_tree(member: BaseDecisionTree, rate: float = 1, output: int = 0) -> Tree:
    tree = member.tree_
    value = tree.value.reshape(tree.node_count, -1) * rate
    if len(getattr(member, "classes_", ())) == 2:
        value = value[:, 1:]  # a binary classifier has one output, toward class 1
    return Tree(
        left=tree.children_left,
        right=tree.children_right,
        feature=tree.feature,
        threshold=tree.threshold,
        missing_left=tree.missing_go_to_left.astype(bool),
        cover=tree.weighted_n_node_samples,
        value=value,
        output=output,
        categories=_left_categories(member),
    )


def _left_categories(member: BaseDecisionTree) -> dict[int, np.ndarray]:
    """Return the codes that go left, for each split on categories."""
    if not _has_categories(member):
        return {}
    tree = member.tree_
    bitsets = tree.__getstate__()["nodes"]["left_cat_bitset"]
    categories = {}
    for node in np.flatnonzero(tree.split_kind == _BY_BITSET):
        categories[int(node)] = bits_of(bitsets[node])
    for node in np.flatnonzero(tree.split_kind == _BY_HASH):
        codes = np.arange(tree._n_categories[tree.feature[node]], dtype=np.uint32)
        seed = bitsets[node, 0]
        categories[int(node)] = np.flatnonzero(_lowbias32(codes ^ seed) & 1)
    return categories


def _lowbias32(words: np.ndarray) -> np.ndarray:
    """Wellons' integer hash, by which extremely randomised trees route categories."""
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
        words = (words ^ (words >> shift)) * np.uint32(factor)
    return words


def _read_histogram_boosting(estimator: BaseEstimator) -> Reading:
    # The private encoder moves categorical columns to the front, and the trees count from there.
    if _has_categories(estimator):
        column_at = np.argsort(~estimator.is_categorical_, kind="stable")
    else:
        column_at = np.arange(estimator.n_features_in_)
    place_of = np.argsort(column_at)

    def matrix(Z: Table, features: np.ndarray) -> np.ndarray:
        return numbers(_with_category_codes(estimator, Z), place_of[features])

    trees = [
        _read_histogram_tree(predictor, column_at, output)
        for one_round in estimator._predictors
        for output, predictor in enumerate(one_round)
    ]
    return Reading(trees, np.ravel(estimator._baseline_prediction), matrix)


def _read_histogram_tree(predictor: TreePredictor, column_at: np.ndarray, output: int) -> Tree:
    nodes = predictor.nodes
    is_leaf = nodes["is_leaf"].astype(bool)
    categories = {}
    for node in np.flatnonzero(nodes["is_categorical"].astype(bool) & ~is_leaf):
        categories[int(node)] = bits_of(predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]])
    return Tree(
        left=np.where(is_leaf, -1, nodes["left"].astype(int)),
        right=nodes["right"].astype(int),
        feature=column_at[nodes["feature_idx"]],
        threshold=nodes["num_threshold"],
        missing_left=nodes["missing_go_to_left"].astype(bool),
        cover=nodes["count"],
        value=nodes["value"][:, None],
        output=output,
        categories=categories,
    )


def _encoded_levels(step: Any, names: Sequence[Hashable]) -> Iterator[tuple[Hashable, np.ndarray]]:
    """Yield the columns that go straight to an encoder, or through an imputer, with its levels."""
    # A part may be unfitted, as one is that a ColumnTransformer has no column for.
    if isinstance(step, ColumnTransformer):
        for _, part, _ in getattr(step, "transformers_", []):
            yield from _encoded_levels(part, getattr(part, "feature_names_in_", []))
    elif isinstance(step, Pipeline):
        parts = (part for _, part in step.steps if not isinstance(part, SimpleImputer))
        yield from _encoded_levels(next(parts, None), names)
    elif is_a(step, "BaseHistGradientBoosting"):  # which encodes its categories itself
        yield from _encoded_levels(getattr(step, "_preprocessor", None), names)
    elif is_a(step, "_BaseEncoder") and 0 < len(names) == len(getattr(step, "categories_", [])):
        yield from zip(names, step.categories_, strict=True)


def _holds_text(values: pd.Series) -> bool:
    return any(isinstance(cell, str) for cell in values.dropna().head(1))
