"""XGBoost. Trees are read from its JSON model."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import logit, softmax

from .._data import Form, Table, dtypes_of, labels_of
from .._support.errors import Unsupported, require
from .._support.messages import require_module
from .._trees import Reading, Tree, as_float32, category_positions, numbers
from ._adapter import Adapter
from ._base import Library, as_numbers_but
from ._origin import is_a
from ._purpose import Purpose, tweedie_purpose
from ._tweedie import power_by_name

if TYPE_CHECKING:
    from xgboost import Booster, XGBModel

_Json: TypeAlias = dict[str, Any]

# These objectives store base_score on the scale of the response, not of the margin.
_LOGIT_OBJECTIVES = ("binary:logistic", "reg:logistic")
_LOG_OBJECTIVES = ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft")
_PLAIN_ERRORS = ("absoluteerror", "expectileerror", "pseudohubererror", "squaredlogerror")
_UNFITTED_BASE_SCORE = 0.5
_LINKS_RAW_LOGITS_FROM = [3, 5]
_LEARNER_KEY = re.compile(rb'"learner"|\x07learner')  # in JSON, or after its length in UBJSON
# XGBoost's numbers for the types of integer levels. It refuses the same levels in another type.
_LEVEL_TYPES = dict(
    enumerate(["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"], 9)
)


class XGBoost(Library):
    name = "xgboost"
    predicts_likeliest_class = True
    takes_sparse_nan = True
    offset_parameter = "base_margin"

    def adapts(self, model: object) -> bool:
        return self.wrote(model) and hasattr(model, "inplace_predict")

    def adapt(self, model: Booster) -> XGBoostBooster:
        return XGBoostBooster(model, _purpose(model))

    def load(self, path: Path) -> Booster | None:
        content = path.read_bytes()
        if not _LEARNER_KEY.search(content):
            return None
        with suppress(ValueError):  # UBJSON, or a file that XGBoost will refuse
            # XGBoost reads JSON only as it writes it: it takes an indented file for UBJSON.
            content = json.dumps(json.loads(content), ensure_ascii=False).encode()
        if not content.startswith(b"{"):
            return None
        booster = require_module("xgboost", "xgboost", "Reading this model").Booster()
        try:
            booster.load_model(bytearray(content))
        except ValueError as error:
            cause = str(error).partition("\n")[0]
            raise ValueError(f"XGBoost cannot read the file. Save it again. ({cause})") from error
        return _up_to_best_round(booster)

    def purpose(self, estimator: XGBModel) -> Purpose:
        if is_a(estimator, "XGBRanker"):
            return Purpose("ranking")
        purpose = _purpose(estimator.get_booster())
        if _calls_margins_probabilities(estimator):
            return replace(purpose, margins_from="predict_proba")
        # The estimators give probabilities and labels by rules of their own.
        return replace(purpose, margins_from=None)

    def has_own_threshold(self, estimator: XGBModel) -> bool:
        return _calls_margins_probabilities(estimator)  # it then decides at a margin of one half

    def column_forms(self, estimator: XGBModel, X: Table) -> dict[int, Form]:
        booster = estimator.get_booster()
        levelled = [j for j, kind in enumerate(booster.feature_types or []) if kind == "c"]
        forms = as_numbers_but(X, levelled)
        if not levelled:
            return forms
        encodings = _trees_in(json.loads(booster.save_raw("json"))).get("cats", {}).get("enc", [])
        # Otherwise nothing says whether numbers are the levels or their codes.
        takes_codes = estimator.feature_types is not None or booster.feature_names is None
        dtypes, present = dtypes_of(X), category_positions(X)
        for j in levelled:
            if (levels := _whole_levels(encodings, j)) is not None:
                forms[j] = Form(pd.CategoricalDtype(levels, getattr(dtypes[j], "ordered", False)))
            elif j not in present and (dtypes[j].kind == "O" or not takes_codes):
                raise ValueError(
                    f"The column {(labels_of(X) or [])[j]!r} was a category in training, and this "
                    "XGBoost model does not hold its levels. Pass it as a category with the levels "
                    "of training, in their order."
                )
        return forms

    def raw_output(self, estimator: XGBModel, Z: Table) -> np.ndarray:
        return _margin(estimator, Z)

    def start_replaced_by_offset(self, estimator: XGBModel, Z: Table) -> np.ndarray:
        """A ``base_margin`` takes the place of the model's ``base_score``."""
        plain = self.raw_output(estimator, Z)
        from_zero = _margin(estimator, Z, base_margin=np.zeros_like(plain))
        return np.median(plain.astype(float) - from_zero, axis=0)

    def check_has_trees(self, estimator: XGBModel) -> None:
        require(estimator.booster != "gblinear", "XGBoost's gblinear has no trees")

    def read_trees(self, estimator: XGBModel) -> Reading:
        learner = json.loads(estimator.get_booster().save_raw("json"))["learner"]
        booster = learner["gradient_booster"]
        # Older versions nest a dart model's trees, and keep its weights outside of them.
        model = booster.get("gbtree", booster)["model"]
        n_trees = len(model["trees"])
        if hasattr(estimator, "best_iteration"):  # the dump keeps rounds that predict leaves out
            n_trees = model["iteration_indptr"][estimator.best_iteration + 1]
        weights = booster.get("weight_drop") or model.get("weight_drop") or [1] * n_trees
        trees = [
            _read_tree(model["trees"][t], weights[t], output=model["tree_info"][t])
            for t in range(n_trees)
        ]
        encodings = model.get("cats", {}).get("enc", [])
        return Reading(trees, _base_margin(learner), partial(_matrix, estimator, encodings))

    def native_shap(self, estimator: XGBModel, Z: Table) -> np.ndarray:
        from xgboost import DMatrix

        matrix = DMatrix(
            _without_infinities(Z),
            missing=estimator.missing,
            enable_categorical=True,
            feature_types=estimator.feature_types,
        )
        # Unlike the estimator, the booster does not stop at the best round. (0, 0) means all.
        rounds = (0, getattr(estimator, "best_iteration", -1) + 1)
        return estimator.get_booster().predict(matrix, pred_contribs=True, iteration_range=rounds)


class XGBoostBooster(Adapter["Booster"]):
    """An XGBoost ``Booster``, with those attributes of XGBoost's estimators that are read here.

    ``best_iteration`` is not among them: a booster predicts with all of its trees.
    """

    library = "xgboost"
    missing = np.nan
    feature_types = None

    def get_booster(self) -> Booster:
        return self.model

    @cached_property
    def _learner(self) -> _Json:
        return _learner_of(self.model)

    @property
    def booster(self) -> str:
        return self._learner["gradient_booster"]["name"]

    @property
    def feature_names_in_(self) -> np.ndarray:
        if self.model.feature_names is None:
            raise AttributeError("The booster was trained without column names.")
        return np.array(self.model.feature_names, dtype=object)

    def respond(self, X: Table) -> np.ndarray:
        objective = self._learner["objective"]["name"]
        if objective == "multi:softmax":  # which predicts labels
            return softmax(self.output(X, is_margin=True), axis=1)
        return self.output(X, is_margin=self.is_classifier and bool(self.purpose.margins_from))

    def output(
        self, X: Table, is_margin: bool, base_margin: np.ndarray | None = None
    ) -> np.ndarray:
        if self.booster == "gblinear":  # which cannot predict in place
            from xgboost import DMatrix

            return self.model.predict(DMatrix(X, base_margin=base_margin), output_margin=is_margin)
        kind = "margin" if is_margin else "value"
        return self.model.inplace_predict(X, predict_type=kind, base_margin=base_margin)


def _margin(
    estimator: XGBModel | XGBoostBooster, Z: Table, base_margin: np.ndarray | None = None
) -> np.ndarray:
    if isinstance(estimator, XGBoostBooster):
        return estimator.output(Z, is_margin=True, base_margin=base_margin)
    if base_margin is None:  # a subclass may not take the argument
        return estimator.predict(Z, output_margin=True)
    return estimator.predict(Z, output_margin=True, base_margin=base_margin)


def _up_to_best_round(booster: Booster) -> Booster:
    """Return the trees with which the model that was saved to a file predicted."""
    best = booster.attr("best_iteration")
    is_linear = _learner_of(booster)["gradient_booster"]["name"] == "gblinear"
    if best is None or is_linear or int(best) + 1 >= booster.num_boosted_rounds():
        return booster
    if _saved_role(booster) is None:
        raise ValueError(
            "The model was stopped early, and the file does not say whether it predicts with all "
            "of its trees, as a Booster does, or stops at the best round, as an estimator does. "
            "Load it with booster = xgboost.Booster(model_file=path), and pass either booster or "
            "booster[: booster.best_iteration + 1]."
        )
    # A slice loses the training levels, without which categories are read by their codes.
    sliced = booster[: int(best) + 1]
    content = json.loads(sliced.save_raw("json"))
    if levels := _trees_in(json.loads(booster.save_raw("json"))).get("cats"):
        _trees_in(content)["cats"] = levels
        sliced.load_model(bytearray(json.dumps(content).encode()))
    return sliced


def _trees_in(content: _Json) -> _Json:
    """Return the part of a JSON model that holds its trees. Older versions nest a dart model's."""
    booster = content["learner"]["gradient_booster"]
    return booster.get("gbtree", booster)["model"]


def _calls_margins_probabilities(estimator: XGBModel) -> bool:
    if not is_a(estimator, "XGBClassifier") or estimator.objective != "binary:logitraw":
        return False
    version = json.loads(estimator.get_booster().save_config())["version"]  # the installed one
    return version < _LINKS_RAW_LOGITS_FROM


def _learner_of(booster: Booster) -> _Json:
    return json.loads(booster.save_config())["learner"]


def _saved_role(booster: Booster) -> str | None:
    """Return "classifier", "regressor" or "ranker" if such an estimator saved the booster."""
    return json.loads(booster.attr("scikit_learn") or "{}").get("_estimator_type")


def _purpose(booster: Booster) -> Purpose:
    learner = _learner_of(booster)
    objective, params = learner["objective"], learner["learner_model_param"]
    n_classes = int(params["num_class"])
    role = _saved_role(booster)
    match objective["name"].split(":"):
        case ["binary", "logistic"]:
            return Purpose("binary")
        case ["binary", "logitraw" | "hinge"]:
            return Purpose("binary", margins_from="decision_function")
        case ["multi", "softmax" | "softprob"]:
            return Purpose("multiclass", n_classes=n_classes)
        case ["reg", "quantileerror"]:
            levels = objective["quantile_loss_param"]["quantile_alpha"].strip("[]()").split(",")
            return Purpose("quantile", tuple(float(level) for level in levels))
        case ["reg", "logistic"] if role is not None:
            return Purpose("binary" if role == "classifier" else "regression")
        case ["reg", "logistic"]:  # for labels as well as for proportions
            return Purpose()
        case ["rank", _]:
            return Purpose("ranking")
        case ["survival", "cox" | "aft" as model]:
            return Purpose("survival", predicts_time=model == "aft")
        case ["reg", "squarederror"]:
            # A custom objective leaves this default name in place. It shows only in the starting
            # value, which XGBoost then does not fit.
            unstated = Purpose(margins_from="decision_function", n_classes=n_classes or None)
            base_score = np.ravel(json.loads(params["base_score"]))
            if role != "regressor" and np.all(base_score == _UNFITTED_BASE_SCORE):
                return unstated
            return replace(unstated, kind="regression")
        case ["reg", error] if error in _PLAIN_ERRORS:
            return Purpose("regression")
        case ["count" | "reg", "poisson" | "gamma" as family]:
            return tweedie_purpose(power_by_name(family))
        case ["reg", "tweedie"]:
            power = objective["tweedie_regression_param"]["tweedie_variance_power"]
            return tweedie_purpose(float(power))
    return Purpose(unknown_objective=objective["name"])


def _without_infinities(Z: Table) -> Table:
    """``predict`` takes them but DMatrix does not. No threshold tells them from the extremes."""
    largest = float(np.finfo(np.float32).max)
    if isinstance(Z, pd.DataFrame):
        return Z.replace([np.inf, -np.inf], [largest, -largest])
    if isinstance(Z, np.ndarray) and Z.dtype.kind == "f":
        return np.clip(Z, -largest, largest, dtype=float)  # float16 cannot hold the bounds
    return Z


def _base_margin(learner: _Json) -> np.ndarray:
    params = learner["learner_model_param"]
    base = as_float32(np.ravel(json.loads(params["base_score"])))
    objective = learner["objective"]["name"]
    if objective in _LOGIT_OBJECTIVES:
        base = logit(base)
    elif objective in _LOG_OBJECTIVES:
        base = np.log(base)
    n_outputs = max(int(params["num_class"]), int(params["num_target"]), 1)
    return np.broadcast_to(base, n_outputs)


def _matrix(
    estimator: XGBModel, encodings: list[_Json], Z: Table, features: np.ndarray
) -> np.ndarray:
    levels = {j: _training_levels(encodings, j) for j in category_positions(Z)}
    # To XGBoost, an entry that a sparse matrix does not store is missing, not zero.
    values = as_float32(numbers(Z, features, levels, absent=np.nan))
    if estimator.missing is not None and not np.isnan(estimator.missing):
        values[values == np.float32(estimator.missing)] = np.nan
    return values


def _training_levels(encodings: list[_Json], feature: int) -> list[str] | list[int]:
    encoding = encodings[feature] if encodings else {}
    stored = encoding.get("utf8_bytes") or encoding.get("values", [])  # the first from XGBoost 3.5
    require(stored, "the model does not store its categories")
    if "offsets" not in encoding:  # the levels are numbers
        return stored
    text = bytes(value % 256 for value in stored)  # older versions store signed bytes
    try:
        return [text[start:stop].decode() for start, stop in pairwise(encoding["offsets"])]
    except UnicodeDecodeError as error:
        raise Unsupported("this XGBoost version truncates categories that are not ASCII") from error


def _whole_levels(encodings: list[_Json], feature: int) -> pd.Index | None:
    """Return the training levels in their own dtype. None if they are not stored, or cut short."""
    try:
        levels = _training_levels(encodings, feature)
    except Unsupported:
        return None
    encoding = encodings[feature]
    if "offsets" not in encoding:
        return pd.Index(levels, dtype=_LEVEL_TYPES.get(encoding.get("type", 0), "int64"))
    is_whole = "utf8_bytes" in encoding or all(str(level).isascii() for level in levels)
    return pd.Index(levels) if is_whole else None


def _read_tree(tree: _Json, weight: float, output: int) -> Tree:
    leaf_size = int(tree["tree_param"]["size_leaf_vector"])
    require(leaf_size <= 1, "XGBoost's vector leaves are not read")
    # One array holds the thresholds of the splits and the values of the leaves.
    conditions = np.array(tree["split_conditions"], dtype=np.float32)
    spans = zip(
        tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True
    )
    categories = {
        node: np.array(tree["categories"][start : start + size]) for node, start, size in spans
    }
    return Tree(
        left=np.array(tree["left_children"]),
        right=np.array(tree["right_children"]),
        feature=np.array(tree["split_indices"]),
        threshold=np.nextafter(conditions, np.float32(-np.inf)).astype(float),  # from < to <=
        missing_left=np.array(tree["default_left"], dtype=bool),
        cover=as_float32(np.array(tree["sum_hessian"])),
        value=conditions.astype(float)[:, None] * weight,
        output=output,
        categories=categories,
        listed_go_left=False,
    )
