"""Error rates of the ablation table on synthetic rows: ``python benchmarks/calibration.py [runs]``.

It prints the table of docs/ablation.md. Each concept is one column of a linear model.
"""

import itertools
import sys
import warnings
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from threadpoolctl import threadpool_limits

import concept_sklearn as cs

RUNS, ROWS, GROUP_SIZE = 200, 400, 5
SLOPES = {"Strong": 1.0, "Weak": 0.18, "Noise": 0.0}  # a t-test finds Weak in 95% of plain runs
STRATEGIES = [
    cs.PermutationAblation(3),
    cs.ConditionalAblation(3),
    cs.MissingAblation("median"),
    cs.RetrainAblation(),
    cs.ShapMarginalAblation(),
]
MOST_FALSE_ALARMS, LEAST_COVERAGE = 0.09, 0.90


class LeastSquares(RegressorMixin, BaseEstimator):
    """Linear regression without the checks of its input, which would take most of the time."""

    def fit(self, X, y, sample_weight=None):
        roots = np.ones(len(y)) if sample_weight is None else np.sqrt(sample_weight)
        self.n_features_in_ = X.shape[1]
        mean_X, mean_y = (np.average(values, 0, roots**2) for values in (X, y))
        self.coef_ = np.linalg.lstsq((X - mean_X) * roots[:, None], (y - mean_y) * roots)[0]
        self.intercept_ = mean_y - mean_X @ self.coef_
        return self

    def predict(self, X):
        return X @ self.coef_ + self.intercept_
