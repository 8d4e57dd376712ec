"""CatBoost. Its trees are not read, so it predicts and explains them itself."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..._data import Table
from ._base import Library

if TYPE_CHECKING:
    import catboost


class CatBoost(Library):
    name = "catboost"
    predicts_likeliest_class = True
    takes_sparse_nan = True
    made_up_prefix = ""
    offset_parameter = "baseline"

    def input_errors(self) -> tuple[type[Exception], ...]:
        from catboost import CatBoostError

        return *super().input_errors(), CatBoostError

    def raw_output(self, estimator: catboost.CatBoost, Z: Table) -> np.ndarray:
        return estimator.predict(Z, prediction_type="RawFormulaVal")

    def has_own_threshold(self, estimator: catboost.CatBoost) -> bool:
        return float(estimator.get_metadata().get("binclass_probability_threshold", 0.5)) != 0.5

    def check_has_trees(self, estimator: catboost.CatBoost) -> None:
        """Every CatBoost model has."""

    def native_shap(self, estimator: catboost.CatBoost, Z: Table) -> np.ndarray:
        from catboost import Pool

        pool = Pool(Z, cat_features=estimator.get_cat_feature_indices())
        return estimator.get_feature_importance(pool, type="ShapValues")
