"""The reference workload: synthetic, 100 float columns in a tree of 5 x 4 x 5."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

N_ROWS, N_TRAIN, REPEATS = 20_000, 40_000, 10


def tree(n_top=5):
    return {
        "Model": {
            f"C{a}": {f"C{a}_{b}": [f"x{a}_{b}_{c}" for c in range(5)] for b in range(4)}
            for a in range(n_top)
        }
    }


def rows(n_rows, seed, n_top=5, missing=True):
    """Columns of a sub-concept share a factor. Five sub-concepts go missing in 15% of rows."""
    rng, n_groups = np.random.default_rng(seed), 4 * n_top
    effects = np.random.default_rng(0).normal(size=n_groups) * 2 / np.sqrt(n_groups)
    values, signal = np.empty((5 * n_groups, n_rows)), np.zeros(n_rows)
    for group, block in enumerate(np.split(values, n_groups)):
        factor = rng.normal(size=n_rows)
        block[:] = factor + 0.7 * rng.normal(size=block.shape)
        signal += effects[group] * factor
        if group == 2:
            signal += 0.5 * factor * values[0]
        if missing and group % 4 == 3 and group < 20:
            block[:, rng.random(n_rows) < 0.15] = np.nan
    names = [c for top in tree(n_top)["Model"].values() for part in top.values() for c in part]
    y = (rng.random(n_rows) < expit(signal)).astype(int)
    return pd.DataFrame(values.T, columns=names, copy=False), y


@cache
def model(name, n_top=5):
    """Return a fitted model that predicts on one thread."""
    if name == "CatBoost":
        from catboost import CatBoostClassifier

        quiet = {"verbose": 0, "allow_writing_files": False}
        booster = CatBoostClassifier(300, learning_rate=0.05, thread_count=1, **quiet)
        return booster.fit(*rows(N_TRAIN, 1))

    from lightgbm import LGBMClassifier
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from xgboost import XGBClassifier

    boosting = {"n_estimators": 300, "learning_rate": 0.05, "n_jobs": 1}
    estimator = {
        "LightGBM": LGBMClassifier(**boosting, verbose=-1),
        "XGBoost": XGBClassifier(**boosting),
        "forest": RandomForestClassifier(100, random_state=0, n_jobs=-1),
        "logistic": make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression()),
        "MLP": MLPClassifier(early_stopping=True, random_state=0),
    }[name]
    estimator.fit(*rows(N_TRAIN if n_top == 5 else 5000, 1, n_top, missing=name != "MLP"))
    return estimator.set_params(n_jobs=1) if name == "forest" else estimator
