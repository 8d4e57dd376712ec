"""CatBoost. Trees with numeric and one-hot splits are read in `_catboost_trees`."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._data import Form, Table, dtypes_of
from .._support.messages import require_module
from .._trees import Reading
from ._adapter import Adapter
from ._base import Library, as_numbers_but
from ._catboost_trees import read_model
from ._origin import is_a
from ._purpose import Purpose, tweedie_purpose
from ._tweedie import power_by_name

if TYPE_CHECKING:
    import catboost

# How the names of the ranking losses start.
_RANKING_LOSSES = ("Pair", "Yeti", "Query", "Lambda", "Stochastic", "GroupQuantile")
_REGRESSION_LOSSES = (
    *("RMSE", "MAE", "MAPE", "RMSPE", "Huber", "Lq", "LogCosh", "Expectile", "Poisson"),
    *("RMSEWithUncertainty", "MultiRMSE", "MultiRMSEWithMissingValues"),
)
# A CatBoostRegressor that knows that it has one of these applies the link. None does for the last.
_LINKED_LOSSES = ("Poisson", "Tweedie")
_LOG_LOSSES = (*_LINKED_LOSSES, "LogLinQuantile")
_CUSTOM_LOSS_PREFIX = "PythonUserDefined"
_DEFAULT_ALPHA = "0.5"


class _Loss(NamedTuple):
    name: str
    options: dict[str, str]


class CatBoost(Library):
    name = "catboost"
    predicts_likeliest_class = True
    takes_sparse_nan = True
    made_up_prefix = ""
    offset_parameter = "baseline"
    # The engine's values equal CatBoost's for plain symmetric trees. They differ for other grow
    # policies with empty leaves, and under monotone constraints, where CatBoost's depend on the
    # rows at hand. The engine's still add up, so no guard would notice.
    shap_differs_from_engine = True
    tree_speed = 4  # a level of a symmetric tree is one comparison for all rows

    def input_errors(self) -> tuple[type[Exception], ...]:
        from catboost import CatBoostError

        return *super().input_errors(), CatBoostError

    def adapts(self, model: Any) -> bool:
        """Only where neither the loss nor the class says what the model predicts."""
        if not is_a(model, "CatBoost") or _is_estimator(model) or not model.is_fitted():
            return False
        return not len(model.classes_) and _purpose(model).kind is None

    def adapt(self, model: catboost.CatBoost) -> CatBoostModel:
        return CatBoostModel(model, replace(_purpose(model), margins_from="decision_function"))

    def load(self, path: Path) -> catboost.CatBoost | None:
        content = path.read_bytes()
        if not content.startswith(b"CBM1"):
            return None
        module = require_module("catboost", "catboost", "Reading this model")
        try:
            model = module.CatBoost().load_model(blob=content)
        except module.CatBoostError as error:
            raise ValueError(f"CatBoost cannot read the file. Save it again. ({error})") from error
        if len(model.classes_):
            return module.CatBoostClassifier().load_model(blob=content)
        kind = _purpose(model).kind
        if kind is None:
            return model
        if kind == "ranking":
            return module.CatBoostRanker().load_model(blob=content)
        # Its predict goes by this argument, and not by the loss in the file.
        return module.CatBoostRegressor(loss_function=_loss(model).name).load_model(blob=content)

    def purpose(self, estimator: catboost.CatBoost) -> Purpose:
        if not estimator.is_fitted():
            return Purpose()
        if is_a(estimator, "CatBoostRanker"):
            return Purpose("ranking")
        return _purpose(estimator)

    def column_forms(self, estimator: catboost.CatBoost, X: Table) -> dict[int, Form]:
        """It keeps only hashes of its levels, which are alike for 7 and "7". It refuses 7.0."""
        model = _own(estimator)
        levelled = model.get_cat_feature_indices()
        others = [*model.get_text_feature_indices(), *model.get_embedding_feature_indices()]
        floats = [j for j, dtype in enumerate(dtypes_of(X)) if j in levelled and dtype.kind == "f"]
        return as_numbers_but(X, levelled + others) | dict.fromkeys(floats, Form(np.dtype(int)))

    def raw_output(self, estimator: catboost.CatBoost, Z: Table) -> np.ndarray:
        if is_a(estimator, "CatBoostRanker"):
            # It predicts nothing else, and takes no prediction_type.
            return estimator.predict(Z)
        return _own(estimator).predict(Z, prediction_type="RawFormulaVal")

    def has_own_threshold(self, estimator: catboost.CatBoost) -> bool:
        metadata = _own(estimator).get_metadata()
        return float(metadata.get("binclass_probability_threshold", 0.5)) != 0.5

    def check_has_trees(self, estimator: catboost.CatBoost) -> None:
        """Every CatBoost model has."""

    def read_trees(self, estimator: catboost.CatBoost) -> Reading:
        return read_model(_own(estimator))

    def native_shap(self, estimator: catboost.CatBoost, Z: Table) -> np.ndarray:
        from catboost import Pool

        model = _own(estimator)
        pool = Pool(
            Z,
            cat_features=model.get_cat_feature_indices(),
            text_features=model.get_text_feature_indices() or None,
            embedding_features=model.get_embedding_feature_indices() or None,
        )
        return model.get_feature_importance(pool, type="ShapValues")


class CatBoostModel(Adapter["catboost.CatBoost"]):
    """A CatBoost model with a custom or unknown loss, as `as_estimator` wraps it."""

    library = "catboost"

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array(self.model.feature_names_, dtype=object)

    def respond(self, X: Table) -> np.ndarray:
        return self.model.predict(X, prediction_type="RawFormulaVal")


def _own(estimator: catboost.CatBoost | CatBoostModel) -> catboost.CatBoost:
    return estimator.model if isinstance(estimator, CatBoostModel) else estimator


def _is_estimator(model: catboost.CatBoost) -> bool:
    return any(is_a(model, f"CatBoost{role}") for role in ("Classifier", "Regressor", "Ranker"))


def _training_params(model: catboost.CatBoost) -> list[dict[str, Any]]:
    """Return the model's parameters. A sum of models has only those of each of its parts."""
    metadata = dict(model.get_metadata())
    texts = [text for key, text in metadata.items() if key.rpartition(":")[2] == "params"]
    return [json.loads(text) for text in texts if text]


def _loss(model: catboost.CatBoost) -> _Loss:
    losses = [params.get("loss_function", {}) for params in _training_params(model)]
    names = sorted({loss.get("type", "") for loss in losses})
    if len(names) > 1 and set(names) <= set(_REGRESSION_LOSSES) - set(_LOG_LOSSES):
        return _Loss(names[0], {})  # a blend of regressors, all on the scale of y
    return _Loss(" + ".join(names), losses[0].get("params", {}) if losses else {})


def _purpose(model: catboost.CatBoost) -> Purpose:
    if len(model.classes_):
        return _classifier_purpose(model)
    name, options = _loss(model)
    if name in _REGRESSION_LOSSES:
        purpose = tweedie_purpose(power_by_name(name))
    elif name == "Tweedie":
        purpose = tweedie_purpose(float(options["variance_power"]))
    elif name in ("Quantile", "MultiQuantile", "LogLinQuantile"):
        levels = options.get("alpha", _DEFAULT_ALPHA).split(",")
        purpose = Purpose("quantile", tuple(float(level) for level in levels))
    elif name in ("Cox", "SurvivalAft"):
        purpose = Purpose("survival", predicts_time=name == "SurvivalAft")
    elif name.startswith(_RANKING_LOSSES):
        purpose = Purpose("ranking")
    elif not name or name.startswith(_CUSTOM_LOSS_PREFIX):
        purpose = Purpose()
    else:
        purpose = Purpose(unknown_objective=name)
    return replace(purpose, predicts_log=name in _LOG_LOSSES and not _applies_link(model))


def _classifier_purpose(model: catboost.CatBoost) -> Purpose:
    purpose = Purpose()
    if not hasattr(model, "predict_proba"):  # the general class, which predicts raw scores
        purpose = Purpose(margins_from="predict")
    # CatBoost puts the classes in the order of the keys of class_weights.
    given = [params.get("flat_params", {}) for params in _training_params(model)]
    if len(model.classes_) == 2 and any("class_weights" in params for params in given):
        return replace(purpose, pos_label=max(model.classes_.tolist()))
    return purpose


def _applies_link(model: catboost.CatBoost) -> bool:
    given = model.get_params()
    loss = str(given.get("objective") or given.get("loss_function"))
    return is_a(model, "CatBoostRegressor") and loss.startswith(_LINKED_LOSSES)
