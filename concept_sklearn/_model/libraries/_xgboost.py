"""Reading XGBoost's JSON model."""

from __future__ import annotations

import json
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import logit

from ..._support.errors import Unsupported, require
from ..._trees import Reading, Tree, as_float32, category_positions, numbers

_LOGISTIC = ("binary:logistic", "reg:logistic")
_LOG = ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft")


def read(final: Any) -> Reading:
    learner = json.loads(final.get_booster().save_raw("json"))["learner"]
    booster, sizes = learner["gradient_booster"], learner["learner_model_param"]
    model = booster.get("gbtree", booster)["model"]
    n_trees = len(model["trees"])
    if hasattr(final, "best_iteration"):  # the dump keeps the rounds that predict leaves out
        n_trees = model["iteration_indptr"][final.best_iteration + 1]
    weights = booster.get("weight_drop") or model.get("weight_drop") or [1] * n_trees
    trees = [_tree(model["trees"][t], weights[t], model["tree_info"][t]) for t in range(n_trees)]

    base, objective = np.ravel(json.loads(sizes["base_score"])), learner["objective"]["name"]
    base = as_float32(base)
    base = logit(base) if objective in _LOGISTIC else np.log(base) if objective in _LOG else base
    n_outputs = max(int(sizes["num_class"]), int(sizes["num_target"]), 1)
    stored = model.get("cats", {}).get("enc", [])

    def matrix(Z: Any, features: np.ndarray) -> np.ndarray:
        levels = {j: _levels(stored[j] if stored else {}) for j in category_positions(Z)}
        values = as_float32(numbers(Z, features, levels, absent=np.nan))
        if final.missing is not None and not np.isnan(final.missing):
            values[values == np.float32(final.missing)] = np.nan
        return values

    return Reading(trees, np.broadcast_to(base, n_outputs), matrix)


def _levels(stored: dict[str, Any]) -> list[Any]:
    require(stored.get("values"), "the model does not store its categories")
    if "offsets" not in stored:
        return stored["values"]
    text = bytes(value % 256 for value in stored["values"])
    try:
        return [text[start:stop].decode() for start, stop in pairwise(stored["offsets"])]
    except UnicodeDecodeError:
        raise Unsupported("this XGBoost version truncates categories that are not ASCII") from None


def _tree(tree: dict[str, Any], weight: float, output: int) -> Tree:
    require(
        int(tree["tree_param"]["size_leaf_vector"]) <= 1, "XGBoost's vector leaves are not read"
    )
    conditions = np.array(tree["split_conditions"], dtype=np.float32)
    spans = zip(
        tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True
    )
    return Tree(
        left=np.array(tree["left_children"]),
        right=np.array(tree["right_children"]),
        feature=np.array(tree["split_indices"]),
        threshold=np.nextafter(conditions, np.float32(-np.inf)).astype(float),  # from < to <=
        missing_left=np.array(tree["default_left"], dtype=bool),
        cover=as_float32(np.array(tree["sum_hessian"])),
        value=conditions.astype(float)[:, None] * weight,
        output=output,
        categories={node: np.array(tree["categories"][at : at + n]) for node, at, n in spans},
        listed_go_left=False,
    )
