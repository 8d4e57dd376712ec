"""scikit-survival."""

from __future__ import annotations

import numpy as np
from sklearn.base import BaseEstimator

from .._support.errors import require
from ._base import Library
from ._purpose import Purpose


class ScikitSurvival(Library):
    name = "sksurv"

    @property
    def distribution(self) -> str:
        return "scikit-survival"

    def purpose(self, estimator: BaseEstimator) -> Purpose:
        # Its own score method goes by this attribute, and there is no public one.
        predicts_risk = getattr(estimator, "_predict_risk_score", True)
        return Purpose("survival", predicts_time=not predicts_risk)

    def coefficients(self, estimator: BaseEstimator) -> tuple[np.ndarray, np.ndarray]:
        weights = getattr(estimator, "coef_", None)
        require(np.ndim(weights) == 1, f"{type(estimator).__name__} is not one linear model")  # type: ignore[arg-type]
        return np.reshape(weights, (-1, 1)), np.ravel(getattr(estimator, "intercept_", 0.0))  # type: ignore[arg-type]
