"""Reading scikit-learn's trees, forests and boosting.

Categories and the boosters' starting values have no public form. If those internals change, the
reader fails or disagrees with the model, and the guard falls back.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._trees import Reading, Tree, as_float32, bits_of, numbers

_BY_BITSET, _BY_HASH = 1, 2


def read(final: Any) -> Reading:
    has_categories = getattr(final, "is_categorical_", None) is not None
    if hasattr(final, "_predictors"):
        return _histogram_boosting(final, has_categories)

    def matrix(Z: Any, features: np.ndarray) -> np.ndarray:
        return as_float32(
            numbers(final._preprocess_X(Z, reset=False) if has_categories else Z, features)
        )

    members = getattr(final, "estimators_", [final])
    if isinstance(members, np.ndarray):
        trees = [_tree(one, final.learning_rate, k) for (_, k), one in np.ndenumerate(members)]
        base = final._raw_predict_init(np.zeros((1, final.n_features_in_), dtype=np.float32))[0]
        return Reading(trees, base, matrix)
    trees = [_tree(one) for one in members]
    return Reading(trees, np.zeros(trees[0].value.shape[1]), matrix, len(trees))


def _tree(member: Any, rate: float = 1, output: int = 0) -> Tree:
    tree = member.tree_
    value = tree.value.reshape(tree.node_count, -1) * rate
    is_binary = len(getattr(member, "classes_", ())) == 2
    categories = {}
    if getattr(member, "is_categorical_", None) is not None:
        bitsets = tree.__getstate__()["nodes"]["left_cat_bitset"]
        for node in np.flatnonzero(tree.split_kind == _BY_BITSET):
            categories[int(node)] = bits_of(bitsets[node])
        for node in np.flatnonzero(tree.split_kind == _BY_HASH):
            codes = np.arange(tree._n_categories[tree.feature[node]], dtype=np.uint32)
            categories[int(node)] = np.flatnonzero(_lowbias32(codes ^ bitsets[node, 0]) & 1)
    return Tree(
        left=tree.children_left,
        right=tree.children_right,
        feature=tree.feature,
        threshold=tree.threshold,
        missing_left=tree.missing_go_to_left.astype(bool),
        cover=tree.weighted_n_node_samples,
        value=value[:, 1:] if is_binary else value,
        output=output,
        categories=categories,
    )


def _lowbias32(words: np.ndarray) -> np.ndarray:
    """Wellons' integer hash, by which extremely randomised trees route categories."""
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
        words = (words ^ (words >> shift)) * np.uint32(factor)
    return words


def _histogram_boosting(final: Any, has_categories: bool) -> Reading:
    order = np.arange(final.n_features_in_)
    if has_categories:  # the private encoder moves categorical columns to the front
        order = np.argsort(~final.is_categorical_, kind="stable")

    def matrix(Z: Any, features: np.ndarray) -> np.ndarray:
        Z = final._preprocess_X(Z, reset=False) if has_categories else Z
        return numbers(Z, np.argsort(order)[features])

    trees = []
    for predictors in final._predictors:
        for output, predictor in enumerate(predictors):
            nodes, bitsets = predictor.nodes, predictor.raw_left_cat_bitsets
            is_leaf = nodes["is_leaf"].astype(bool)
            by_category = np.flatnonzero(nodes["is_categorical"].astype(bool) & ~is_leaf)
            trees.append(
                Tree(
                    left=np.where(is_leaf, -1, nodes["left"].astype(int)),
                    right=nodes["right"].astype(int),
                    feature=order[nodes["feature_idx"]],
                    threshold=nodes["num_threshold"],
                    missing_left=nodes["missing_go_to_left"].astype(bool),
                    cover=nodes["count"],
                    value=nodes["value"][:, None],
                    output=output,
                    categories={
                        int(n): bits_of(bitsets[nodes["bitset_idx"][n]]) for n in by_category
                    },
                )
            )
    return Reading(trees, np.ravel(final._baseline_prediction), matrix)
