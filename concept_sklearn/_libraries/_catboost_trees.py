"""Reading CatBoost's trees from its JSON model."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from .._data import Table, labels_of, take_columns
from .._support.errors import Unsupported, require
from .._trees import Reading, Tree

if TYPE_CHECKING:
    import catboost

_Json: TypeAlias = dict[str, Any]

# A symmetric tree stores all 2**depth leaves. Beyond this many values, the JSON takes gigabytes.
_MOST_LEAF_VALUES = 2**22


class _Split(NamedTuple):
    feature: int
    threshold: float = 0.0
    missing_left: bool = True
    category: int = 0
    """The code that goes right at a one-hot split. 0 at any other node."""


_NO_SPLIT = _Split(feature=0)


@dataclass(frozen=True)
class _Features:
    """CatBoost numbers its numeric and its categorical features apart, each from zero."""

    numeric: dict[int, _Json]
    categorical: dict[int, _Json]

    @classmethod
    def of(cls, model: _Json) -> _Features:
        numeric, categorical = (
            {feature["feature_index"]: feature for feature in model["features_info"].get(kind, [])}
            for kind in ("float_features", "categorical_features")
        )
        return cls(numeric, categorical)

    def split(self, split: _Json) -> _Split:
        if split["split_type"] == "OneHotFeature":
            feature = self.categorical[split["cat_feature_index"]]
            code = 1 + feature["values"].index(split["value"])
            return _Split(feature["flat_feature_index"], category=code)
        feature = self.numeric[split["float_feature_index"]]
        missing_left = feature["nan_value_treatment"] != "AsTrue"
        return _Split(feature["flat_feature_index"], split["border"], missing_left)


def read_model(estimator: catboost.CatBoost) -> Reading:
    require(
        not estimator.get_text_feature_indices() and not estimator.get_embedding_feature_indices(),
        "CatBoost's text and embedding features are not read",
    )
    require(
        len(estimator.get_leaf_values()) <= _MOST_LEAF_VALUES, "the trees are too large to read"
    )
    model = _as_json(estimator)
    require(
        not model["features_info"].get("ctrs"),
        "CatBoost's counters of categories (CTRs) are not read, only its one-hot splits",
    )
    features = _Features.of(model)
    scale, bias = model["scale_and_bias"]
    if "oblivious_trees" in model:
        trees = [_read_symmetric(tree, features) for tree in model["oblivious_trees"]]
    else:
        trees = [_read_nested(tree, features) for tree in model["trees"]]
    for tree in trees:
        tree.value *= scale
    coders = {
        feature["flat_feature_index"]: _category_coder(feature["values"])
        for feature in features.categorical.values()
        if feature.get("values")
    }
    base = np.broadcast_to(bias or 0.0, trees[0].value.shape[1])
    return Reading(trees, base, partial(_matrix, estimator.feature_names_, coders))


def _as_json(estimator: catboost.CatBoost) -> _Json:
    from catboost import CatBoostError

    try:
        with TemporaryDirectory() as folder:  # CatBoost exports to files only
            path = Path(folder, "model.json")
            estimator.save_model(str(path), format="json")
            return json.loads(path.read_bytes())
    except (OSError, CatBoostError) as error:
        raise Unsupported("CatBoost could not export its trees") from error


def _read_symmetric(tree: _Json, features: _Features) -> Tree:
    """Number the nodes level by level, so that the children of n are 2n + 1 and 2n + 2.

    Split d sets bit d of a leaf's number. With the last split at the root, the leaves are in order.
    """
    levels = [features.split(split) for split in reversed(tree["splits"] or [])]
    n_leaves = 2 ** len(levels)
    leaf_values = np.array(tree["leaf_values"], dtype=float).reshape(n_leaves, -1)
    weights = np.array(tree["leaf_weights"], dtype=float)
    splits, covers = [], []
    for depth, split in enumerate([*levels, _NO_SPLIT]):
        splits += [split] * 2**depth
        covers.append(weights.reshape(2**depth, -1).sum(axis=1))
    left = np.append(2 * np.arange(n_leaves - 1) + 1, np.full(n_leaves, -1))
    value = np.vstack([np.zeros_like(leaf_values[1:]), leaf_values])
    return _tree(left, splits, np.concatenate(covers), value)


def _read_nested(root: _Json, features: _Features) -> Tree:
    """Read a tree that was grown by the policy "Depthwise" or "Lossguide"."""
    nodes, left, splits = [root], [], []
    for node in nodes:  # which grows on the way
        if "split" in node:
            left.append(len(nodes))
            splits.append(features.split(node["split"]))
            nodes += [node["left"], node["right"]]
        else:
            left.append(-1)
            splits.append(_NO_SPLIT)
    cover = np.zeros(len(nodes))
    value = np.zeros((len(nodes), np.size(nodes[-1]["value"])))
    for number, node in reversed(list(enumerate(nodes))):
        if left[number] < 0:
            cover[number], value[number] = node["weight"], node["value"]
        else:
            cover[number] = cover[left[number]] + cover[left[number] + 1]
    return _tree(np.array(left), splits, cover, value)


def _tree(left: np.ndarray, splits: list[_Split], cover: np.ndarray, value: np.ndarray) -> Tree:
    """Each right child is the node after the left one."""
    feature, threshold, missing_left, category = map(np.array, zip(*splits, strict=True))
    return Tree(
        left=left,
        right=np.where(left < 0, -1, left + 1),
        feature=feature,
        threshold=threshold.astype(np.float32).astype(float),
        missing_left=missing_left,
        cover=cover,
        value=value,
        categories={int(node): category[[node]] for node in np.flatnonzero(category)},
        listed_go_left=False,
    )


def _category_coder(hashes: list[int]) -> catboost.CatBoost:
    """Return a model of one column that predicts a category's place in ``hashes``, from 1, or 0.

    A model knows its categories only by their hashes. This way CatBoost itself turns each value
    into text and hashes that, just as it does when it predicts.
    """
    from catboost import CatBoost

    feature = {"feature_index": 0, "flat_feature_index": 0, "values": hashes}
    one_hot = {"split_type": "OneHotFeature", "cat_feature_index": 0}
    stumps = [
        {
            "splits": [one_hot | {"split_index": place, "value": value}],
            "leaf_values": [0, place + 1],
        }
        for place, value in enumerate(hashes)
    ]
    model = {"features_info": {"categorical_features": [feature]}, "oblivious_trees": stumps}
    with TemporaryDirectory() as folder:
        path = Path(folder, "coder.json")
        path.write_text(json.dumps(model))
        return CatBoost().load_model(str(path), format="json")


def _matrix(
    names: list[str], coders: dict[int, catboost.CatBoost], Z: Table, features: np.ndarray
) -> np.ndarray:
    from catboost import Pool

    labels = [str(label) for label in labels_of(Z) or []]
    is_matched_by_name = set(names) <= set(labels)
    require(
        not is_matched_by_name or labels[: len(names)] == names,
        "the columns are not in the order in which CatBoost was trained",
    )
    values = np.empty((Z.shape[0], len(features)), order="F")
    is_categorical = np.isin(features, list(coders))
    if not is_categorical.all():
        # A Pool rounds to float32, and reads text such as "1.5" and "NA", as `predict` does.
        numeric = Pool(take_columns(Z, features[~is_categorical]), thread_count=1)
        values[:, ~is_categorical] = numeric.get_features()
    for place in np.flatnonzero(is_categorical):
        column = Pool(take_columns(Z, features[[place]]), cat_features=[0], thread_count=1)
        values[:, place] = coders[features[place]].predict(column, "RawFormulaVal", thread_count=1)
    return values
