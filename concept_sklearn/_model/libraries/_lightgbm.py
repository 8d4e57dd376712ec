"""Reading LightGBM's text model, which unlike its JSON keeps infinite thresholds."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from ..._support.errors import require
from ..._trees import Reading, Tree, as_float32, bits_of, category_positions, numbers
from .._outputs import boosting_rounds

_ZERO = float(np.float32(1e-35))
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NONE_MISSING, _ZERO_MISSING = 0, 1


def read(final: Any) -> Reading:
    booster = final.booster_
    n_outputs = booster.num_model_per_iteration()
    texts = booster.model_to_string().partition("\nend of trees")[0].split("\nTree=")[1:]
    trees = [_tree(text, number % n_outputs) for number, text in enumerate(texts)]

    def matrix(Z: Any, features: np.ndarray) -> np.ndarray:
        positions, known = category_positions(Z), booster.pandas_categorical or []
        require(len(positions) in (0, len(known)), "the category columns differ from training")
        values = numbers(Z, features, dict(zip(positions, known, strict=False)))
        if isinstance(Z, np.ndarray) and Z.dtype != np.float64:
            values = as_float32(values)
        if not sparse.issparse(Z):
            values[np.abs(values) <= _ZERO] = 0
        return values

    return Reading(trees, np.zeros(n_outputs), matrix, boosting_rounds(final))


def _tree(text: str, output: int) -> Tree:
    fields = dict(line.split("=", 1) for line in text.splitlines() if "=" in line)
    require(fields.get("is_linear", "0") == "0", "LightGBM's linear leaves are not constants")

    def array(name: str, dtype: type = int) -> np.ndarray:
        return np.array(fields.get(name, "").split(), dtype=dtype)

    values = array("leaf_value", float)
    n_splits = len(values) - 1

    def padded(splits: np.ndarray, fill: Any = 0) -> np.ndarray:
        return np.concatenate([splits, np.full(len(values), fill, dtype=splits.dtype)])

    def child(name: str) -> np.ndarray:
        index = array(name)
        return padded(np.where(index < 0, n_splits + ~index, index), -1)

    kind, threshold = array("decision_type"), array("threshold", float)
    is_category, missing = kind & _CATEGORICAL > 0, kind >> 2 & 3
    # Where no value was missing in training, NaN is read as zero.
    missing_left = np.where(missing == _NONE_MISSING, threshold >= 0, kind & _DEFAULT_LEFT > 0)
    bounds, words = array("cat_boundaries"), array("cat_threshold")
    sets = {int(node): int(threshold[node]) for node in np.flatnonzero(is_category)}
    return Tree(
        left=child("left_child"),
        right=child("right_child"),
        feature=padded(array("split_feature")),
        threshold=padded(threshold),
        missing_left=padded(missing_left & ~is_category),
        cover=np.r_[array("internal_count"), array("leaf_count")] if n_splits else np.ones(1),
        value=np.r_[np.zeros(n_splits), values][:, None],
        output=output,
        categories={node: bits_of(words[bounds[k] : bounds[k + 1]]) for node, k in sets.items()},
        zero_is_missing=padded((missing == _ZERO_MISSING) & ~is_category),
    )
