"""CatBoost. Trees with numeric and one-hot splits are read in `_catboost_trees`."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

import numpy as np

from .._data import Table
from .._trees import Reading
from ._base import Library
from ._catboost_trees import read_model
from ._origin import is_a
from ._purpose import Purpose

if TYPE_CHECKING:
    import catboost

# How the names of the ranking losses start.
_RANKING_LOSSES = ("Pair", "Yeti", "Query", "Lambda", "Stochastic", "GroupQuantile")
_DEFAULT_ALPHA = "0.5"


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

    def input_errors(self) -> tuple[type[Exception], ...]:
        from catboost import CatBoostError

        return *super().input_errors(), CatBoostError

    def load(self, content: bytes) -> catboost.CatBoost | None:
        if not content.startswith(b"CBM1"):
            return None
        module = importlib.import_module("catboost")
        try:
            model = module.CatBoost().load_model(blob=content)
        except module.CatBoostError as error:
            raise ValueError(f"CatBoost cannot read the file. Save it again. ({error})") from error
        if len(model.classes_):
            return module.CatBoostClassifier().load_model(blob=content)
        if _loss_of(model).startswith(_RANKING_LOSSES):
            return module.CatBoostRanker().load_model(blob=content)
        return module.CatBoostRegressor().load_model(blob=content)

    def purpose(self, estimator: catboost.CatBoost) -> Purpose:
        if not estimator.is_fitted():
            return Purpose()
        loss = _loss_of(estimator)
        name = loss.partition(":")[0]
        if is_a(estimator, "CatBoostRanker") or name.startswith(_RANKING_LOSSES):
            return Purpose("ranking")
        if name in ("Quantile", "MultiQuantile"):
            levels = loss.partition("alpha=")[2].partition(";")[0] or _DEFAULT_ALPHA
            return Purpose("quantile", tuple(float(level) for level in levels.split(",")))
        if name in ("Cox", "SurvivalAft"):
            return Purpose("survival", predicts_time=name == "SurvivalAft")
        if len(estimator.classes_) and not hasattr(estimator, "predict_proba"):
            return Purpose(margins_from="predict")  # the general class, which predicts raw scores
        return Purpose()

    def raw_output(self, estimator: catboost.CatBoost, Z: Table) -> np.ndarray:
        if is_a(estimator, "CatBoostRanker"):
            # It predicts nothing else, and takes no prediction_type.
            return estimator.predict(Z)
        return estimator.predict(Z, prediction_type="RawFormulaVal")

    def has_own_threshold(self, estimator: catboost.CatBoost) -> bool:
        return float(estimator.get_metadata().get("binclass_probability_threshold", 0.5)) != 0.5

    def check_has_trees(self, estimator: catboost.CatBoost) -> None:
        """Every CatBoost model has."""

    def read_trees(self, estimator: catboost.CatBoost) -> Reading:
        return read_model(estimator)

    def native_shap(self, estimator: catboost.CatBoost, Z: Table) -> np.ndarray:
        from catboost import Pool

        pool = Pool(
            Z,
            cat_features=estimator.get_cat_feature_indices(),
            text_features=estimator.get_text_feature_indices() or None,
            embedding_features=estimator.get_embedding_feature_indices() or None,
        )
        return estimator.get_feature_importance(pool, type="ShapValues")


def _loss_of(estimator: catboost.CatBoost) -> str:
    return str(estimator.get_all_params().get("loss_function", ""))
