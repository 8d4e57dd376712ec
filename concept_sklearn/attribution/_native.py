"""Path-dependent tree SHAP as each library computes it."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from .._data import dense
from .._model import ModelView, boosting_rounds, library_of


def native_values(view: ModelView, Z: Any) -> np.ndarray:
    """Return (rows, encoded columns + 1, outputs). The extra column is the expected value."""
    compute = {"lightgbm": _lightgbm, "xgboost": _xgboost, "catboost": _catboost, None: _shap}
    values = compute[library_of(view.final)](view.final, Z)
    values = np.asarray(values, dtype=float).reshape(Z.shape[0], -1, Z.shape[1] + 1)
    if view.is_binary and values.shape[1] == 2:
        is_margin = view.output.scale != "probability"
        values = values[:, 1:] - values[:, :1] * is_margin
    return values.transpose(0, 2, 1)


def _lightgbm(final: Any, Z: Any) -> np.ndarray:
    values = final.predict(Z, pred_contrib=True)
    parts = values if isinstance(values, list) else [values]
    return np.hstack([dense(part) for part in parts]) / boosting_rounds(final)


def _xgboost(final: Any, Z: Any) -> np.ndarray:
    import xgboost

    # predict takes infinities but DMatrix refuses them; no threshold can tell these apart.
    if isinstance(Z, pd.DataFrame):
        largest = float(np.finfo(np.float32).max)
        Z = Z.replace([np.inf, -np.inf], [largest, -largest])
    elif isinstance(Z, np.ndarray) and Z.dtype.kind == "f":
        Z = np.clip(Z, *np.array([-1, 1]) * np.finfo(np.float32).max)
    matrix = xgboost.DMatrix(
        Z, missing=final.missing, enable_categorical=True, feature_types=final.feature_types
    )
    rounds = (0, getattr(final, "best_iteration", -1) + 1)
    return final.get_booster().predict(matrix, pred_contribs=True, iteration_range=rounds)


def _catboost(final: Any, Z: Any) -> np.ndarray:
    import catboost

    pool = catboost.Pool(Z, cat_features=final.get_cat_feature_indices())
    return final.get_feature_importance(pool, type="ShapValues")


def _shap(final: Any, Z: Any) -> np.ndarray:
    import shap

    explainer = shap.TreeExplainer(final)
    values = explainer.shap_values(dense(Z), check_additivity=False)
    values = values.reshape(*Z.shape, -1).transpose(0, 2, 1)
    base = np.broadcast_to(np.ravel(explainer.expected_value), values.shape[:2])
    return np.concatenate([values, base[..., None]], axis=2)
