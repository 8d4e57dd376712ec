"""Coverage of the calibration slope's interval: ``python benchmarks/slope_coverage.py [runs]``.

The rows are synthetic, weighted, and in groups that share their column and their noise. Each model
is the true one, so its slope is 1, over all rows and in a segment that holds a third of the groups.
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from threadpoolctl import threadpool_limits

import concept_sklearn as cs

RUNS, N_GROUPS, GROUP_SIZE = 400, 200, 5
GROUPS = np.repeat(np.arange(N_GROUPS), GROUP_SIZE)


def shared_normal(rng):
    return (rng.normal(size=N_GROUPS)[GROUPS] + rng.normal(size=len(GROUPS))) / np.sqrt(2)


def true_model(model, slope):
    model.fit(pd.DataFrame({"x": [0.0, 1.0]}), [0, 1])
    model.coef_ = np.full_like(model.coef_, slope)
    model.intercept_ = np.zeros_like(model.intercept_)
    return FrozenEstimator(model)


def binary(x, noise, rng):
    return true_model(LogisticRegression(), 1.5), stats.norm.cdf(noise) < expit(1.5 * x), None


def counts(x, noise, rng):
    exposure = rng.uniform(0.1, 1, len(x))
    y = stats.poisson.ppf(stats.norm.cdf(noise), exposure * np.exp(0.5 * x))
    return true_model(PoissonRegressor(), 0.5), y, exposure


def regression(x, noise, rng):
    return true_model(LinearRegression(), 1), x + noise * (0.5 + np.abs(x)), None


def is_covered(task, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": shared_normal(rng)})
    model, y, exposure = task(X["x"].to_numpy(), shared_normal(rng), rng)
    report = (
        cs.ConceptExplainer(model)
        .fit(X)
        .report(
            X,
            y,
            sample_weight=rng.exponential(size=len(X)),
            groups=GROUPS,
            exposure=exposure,
            segments=GROUPS % 3 == 0,
            include=["performance"],
        )
    )
    slopes = report.performance.query("metric == 'calibration_slope' and label != False")
    return ((slopes["ci_low"] <= 1) & (slopes["ci_high"] >= 1)).to_numpy()


def main(runs):
    for task in binary, counts, regression:
        overall, segment = np.mean([is_covered(task, seed) for seed in range(runs)], axis=0)
        print(f"{task.__name__}: {overall:.1%} overall, {segment:.1%} in the segment", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(int(sys.argv[1]) if len(sys.argv) > 1 else RUNS)
