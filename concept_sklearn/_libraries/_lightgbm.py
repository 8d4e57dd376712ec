"""LightGBM. Trees are read from its text model, which unlike its JSON keeps infinite thresholds."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from .._data import Form, Table, column, dense, dtypes_of, labels_of, shares_a_level
from .._support.errors import require
from .._support.messages import listed, require_module
from .._trees import Reading, Tree, as_float32, bits_of, category_positions, numbers
from ._adapter import Adapter
from ._base import Library, as_numbers_but
from ._origin import is_a
from ._purpose import Purpose, tweedie_purpose
from ._tweedie import power_by_name

if TYPE_CHECKING:
    from lightgbm import Booster, LGBMModel

# LightGBM reads dense values up to this magnitude as zero.
_LARGEST_ZERO = float(np.float32(1e-35))
# A split's decision_type holds two flags, then two bits that say which values count as missing.
_CATEGORICAL_FLAG, _DEFAULT_LEFT_FLAG = 1, 2
_MISSING_SHIFT, _MISSING_MASK = 2, 0b11
_NONE_IS_MISSING, _ZERO_IS_MISSING = 0, 1
_DEFAULT_ALPHA = 0.9
_DEFAULT_TWEEDIE_POWER = 1.5
# It predicts an intensity: the chance of the label is 1 - exp(-intensity).
_INTENSITY = "cross_entropy_lambda"


class LightGBM(Library):
    name = "lightgbm"
    predicts_likeliest_class = True
    takes_sparse_nan = True
    made_up_prefix = "Column_"
    offset_parameter = "init_score"

    def input_errors(self) -> tuple[type[Exception], ...]:
        from lightgbm.basic import LightGBMError

        return *super().input_errors(), LightGBMError

    def adapts(self, model: object) -> bool:
        return self.wrote(model) and hasattr(model, "model_to_string")

    def adapt(self, model: Booster) -> LightGBMBooster:
        if "boosters" in vars(model):
            raise TypeError("A CVBooster holds several models. Pass one of its boosters.")
        return LightGBMBooster(model, _purpose(model))

    def load(self, path: Path) -> Booster | None:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        if not text.startswith("tree\nversion="):
            return None
        # LightGBM trusts the sizes in the header, and a short file would crash the interpreter.
        if "\nend of trees" not in text:
            raise ValueError("The LightGBM model's file is cut short. Save or copy it again.")
        lightgbm = require_module("lightgbm", "lightgbm", "Reading this model")
        return lightgbm.Booster(model_str=text)

    def purpose(self, estimator: LGBMModel) -> Purpose:
        purpose = _purpose(estimator.booster_)
        if is_a(estimator, "LGBMRanker"):
            return Purpose("ranking")
        if purpose.margins_from is not None and not hasattr(estimator, "decision_function"):
            return replace(purpose, margins_from="predict")  # which then gives raw scores
        return purpose

    def column_forms(self, estimator: LGBMModel, X: Table) -> dict[int, Form]:
        booster = estimator.booster_
        declared = _declared_categorical(booster)
        if booster.pandas_categorical is None:  # trained on an array, perhaps of codes
            return as_numbers_but(X, declared)
        forms = _category_forms(booster.pandas_categorical, declared, X)
        return as_numbers_but(X, forms) | forms

    def raw_output(self, estimator: LGBMModel, Z: Table) -> np.ndarray:
        return _own(estimator).predict(Z, raw_score=True) / _divisor(estimator.booster_)

    def check_has_trees(self, estimator: LGBMModel) -> None:
        """Every LightGBM model has."""

    def read_trees(self, estimator: LGBMModel) -> Reading:
        booster = estimator.booster_
        n_outputs = booster.num_model_per_iteration()
        body = booster.model_to_string().partition("\nend of trees")[0]
        _header, *texts = body.split("\nTree=")
        trees = [_read_tree(text, number % n_outputs) for number, text in enumerate(texts)]
        base = np.zeros(n_outputs)  # the starting value is already inside the leaves
        return Reading(trees, base, partial(_matrix, booster), _divisor(booster))

    def native_shap(self, estimator: LGBMModel, Z: Table) -> np.ndarray:
        values = _own(estimator).predict(Z, pred_contrib=True)
        # For sparse rows and several classes it gives a list, with a sparse matrix per class.
        parts = values if isinstance(values, list) else [values]
        return np.hstack([dense(part) for part in parts]) / _divisor(estimator.booster_)


class LightGBMBooster(Adapter["Booster"]):
    """A LightGBM ``Booster``, as `as_estimator` wraps it."""

    library = "lightgbm"

    @property
    def booster_(self) -> Booster:
        return self.model

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array(self.model.feature_name(), dtype=object)

    def respond(self, X: Table) -> np.ndarray:
        values = np.asarray(self.model.predict(X))
        if self.is_classifier and self.purpose.unknown_objective == _INTENSITY:
            return -np.expm1(-values)
        return values


def _own(estimator: LGBMModel | LightGBMBooster) -> LGBMModel | Booster:
    """Return LightGBM's own object. The ``predict`` of either takes the same options."""
    return estimator.model if isinstance(estimator, LightGBMBooster) else estimator


def _purpose(booster: Booster) -> Purpose:
    # The text model names the objective without its aliases. One tree is enough to get at that.
    header = booster.model_to_string(num_iteration=1).partition("\nTree=")[0]
    objective = header.partition("\nobjective=")[2].split(maxsplit=1)[:1]
    n_outputs = booster.num_model_per_iteration()
    match objective:
        case ["binary"]:
            return Purpose("binary")
        case ["multiclass" | "multiclassova"]:
            return Purpose("multiclass", n_classes=n_outputs)
        case ["quantile"]:
            return Purpose("quantile", (float(booster.params.get("alpha", _DEFAULT_ALPHA)),))
        case ["lambdarank" | "rank_xendcg"]:
            return Purpose("ranking")
        case ["cross_entropy"]:  # for labels as well as for proportions
            return Purpose()
        case [] | ["custom"]:
            n_classes = n_outputs if n_outputs > 1 else None
            return Purpose(margins_from="decision_function", n_classes=n_classes)
        case ["regression" | "regression_l1" | "huber" | "fair" | "mape" | "poisson" | "gamma"]:
            return tweedie_purpose(power_by_name(objective[0]))
        case ["tweedie"]:
            power = booster.params.get("tweedie_variance_power", _DEFAULT_TWEEDIE_POWER)
            return tweedie_purpose(float(power))
    return Purpose(unknown_objective=objective[0])


def _declared_categorical(booster: Booster) -> list[int]:
    """Return the features that it splits by level. An ordered category is not among them."""
    given = booster.params.get("categorical_column") or booster.params.get("categorical_feature")
    return sorted(j for j in given or [] if isinstance(j, int))


def _category_forms(levels: list[list[Hashable]], declared: list[int], X: Table) -> dict[int, Form]:
    """LightGBM keeps its category columns' levels in order, but not which columns they are."""
    dtypes, present = dtypes_of(X), category_positions(X)
    not_numbers = [j for j, dtype in enumerate(dtypes) if dtype.kind == "O"]

    def forms_at(positions: list[int]) -> dict[int, Form]:
        forms = {}
        for j, known in zip(positions, levels, strict=True):
            is_ordered = getattr(dtypes[j], "ordered", j not in declared)
            forms[j] = Form(pd.CategoricalDtype(known, is_ordered))
        return forms

    def has_levels(j: int, known: list[Hashable]) -> bool:
        return shares_a_level(column(X, j), pd.CategoricalDtype(known))

    for positions in (present, declared):
        if len(positions) == len(levels) and all(map(has_levels, positions, levels)):
            return forms_at(positions)
    ordered = [j for j in not_numbers if any(has_levels(j, known) for known in levels)]
    likely = sorted({*declared, *ordered})
    # A column may have only new levels, as an identifier does. Such numbers are more likely codes.
    for positions in (likely, present, not_numbers):
        pairs = zip(positions, levels, strict=False)
        are_codes = (j not in not_numbers and not has_levels(j, known) for j, known in pairs)
        if len(positions) == len(levels) and not any(are_codes):
            return forms_at(positions)
    labels = labels_of(X) or []
    raise ValueError(
        f"The LightGBM model was trained on {len(levels)} category columns, and does not say "
        f"which. Of X's columns, {listed([labels[j] for j in likely]) or 'none'} look like "
        "them. Pass exactly those of training as categories, of their values and not their codes."
    )


def _divisor(booster: Booster) -> int:
    """Return what raw scores must be divided by: a forest's are sums, yet it predicts a mean."""
    aliases = (booster.params.get(key) for key in ("boosting", "boost", "boosting_type"))
    boosting = next(filter(None, aliases), None)
    if boosting not in ("rf", "random_forest"):
        return 1
    if booster.best_iteration > 0:
        return booster.best_iteration
    return booster.current_iteration()


def _matrix(booster: Booster, Z: Table, features: np.ndarray) -> np.ndarray:
    positions = category_positions(Z)
    training_levels = booster.pandas_categorical or []
    require(
        len(positions) in (0, len(training_levels)), "the category columns differ from training"
    )
    values = numbers(Z, features, dict(zip(positions, training_levels, strict=False)))
    if isinstance(Z, np.ndarray) and Z.dtype != np.float64:
        values = as_float32(values)  # LightGBM casts any other array so, even one of int64
    if not sparse.issparse(Z):
        values[np.abs(values) <= _LARGEST_ZERO] = 0
    return values


def _read_tree(text: str, output: int) -> Tree:
    """Number the splits first and the leaves after them. LightGBM numbers each from zero."""
    fields = dict(line.split("=", 1) for line in text.splitlines() if "=" in line)
    require(fields.get("is_linear", "0") == "0", "LightGBM's linear leaves are not constants")

    def array(name: str, dtype: type = int) -> np.ndarray:
        return np.array(fields.get(name, "").split(), dtype=dtype)

    leaf_values = array("leaf_value", float)
    n_leaves = len(leaf_values)
    n_splits = n_leaves - 1

    def with_leaves(of_splits: np.ndarray, fill: int = 0) -> np.ndarray:
        return np.concatenate([of_splits, np.full(n_leaves, fill, dtype=of_splits.dtype)])

    def children(name: str) -> np.ndarray:
        index = array(name)  # leaf k is written as ~k
        return with_leaves(np.where(index < 0, n_splits + ~index, index), fill=-1)

    decision_type = array("decision_type")
    threshold = array("threshold", float)
    is_categorical = (decision_type & _CATEGORICAL_FLAG) > 0
    default_left = (decision_type & _DEFAULT_LEFT_FLAG) > 0
    missing_type = (decision_type >> _MISSING_SHIFT) & _MISSING_MASK
    # Where no value was missing in training, NaN is read as zero.
    missing_left = np.where(missing_type == _NONE_IS_MISSING, threshold >= 0, default_left)

    bounds, words = array("cat_boundaries"), array("cat_threshold")
    categories = {}
    for node in np.flatnonzero(is_categorical):
        bitset = int(threshold[node])  # such a split's threshold is the number of its bitset
        categories[int(node)] = bits_of(words[bounds[bitset] : bounds[bitset + 1]])

    if n_splits:
        cover = np.concatenate([array("internal_count"), array("leaf_count")])
    else:
        cover = np.ones(1)  # a lone leaf may have no count
    return Tree(
        left=children("left_child"),
        right=children("right_child"),
        feature=with_leaves(array("split_feature")),
        threshold=with_leaves(threshold),
        missing_left=with_leaves(missing_left & ~is_categorical),
        cover=cover,
        value=np.concatenate([np.zeros(n_splits), leaf_values])[:, None],
        output=output,
        categories=categories,
        zero_is_missing=with_leaves((missing_type == _ZERO_IS_MISSING) & ~is_categorical),
    )
