"""How often gaps and drift fire on noise and on a real shift, and how often intervals cover.

The model is linear and known, and the data are synthetic. A column is normal with variance one,
of which a group's rows share 80%.
"""

from dataclasses import dataclass

import numpy as np
from common import Row
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression

from concept_sklearn import ConceptExplainer

RUNS, ROWS = 100, 600
N_COLUMNS = 8  # independent, so each run gives this many trials without a shift and with one
SHARED = 0.8
SHIFT = 0.6  # in standard deviations
TABLES = ["importance_sum", "concept_disparity", "attribution_drift"]


@dataclass
class Design:
    name: str
    n_groups: int | None = None
    is_weighted: bool = False
    spans_labels: bool = False
    is_uneven: bool = False
    has_review: bool = False  # drift is then measured against a report on label 0


DESIGNS = [
    Design("plain"),
    Design("weighted", is_weighted=True),
    Design("60 groups", 60),
    Design("60 groups, weighted", 60, is_weighted=True),
    Design("60 groups that span both labels", 60, spans_labels=True),
    Design("60 groups, against a review", 60, has_review=True),
    Design("60 groups that span both, against a review", 60, spans_labels=True, has_review=True),
    Design("60 groups of very uneven size", 60, is_uneven=True),
    Design("12 groups", 12),
]


def draw(design, rng):
    """Return X, a label and the report's options. Label 1 shifts the second half of X."""
    X, groups = rng.normal(size=(ROWS, 2 * N_COLUMNS)), None
    label = np.arange(ROWS) % 2
    if design.n_groups:
        groups = np.arange(ROWS) * design.n_groups // ROWS
        if design.is_uneven:
            sizes = rng.lognormal(0, 1.5, design.n_groups)
            groups = rng.choice(design.n_groups, ROWS, p=sizes / sizes.sum())
        shared = rng.normal(size=(design.n_groups, X.shape[1]))[groups]
        X = np.sqrt(1 - SHARED) * X + np.sqrt(SHARED) * shared
        if not design.spans_labels:
            label = groups % 2
    X[:, N_COLUMNS:] += SHIFT * label[:, None]
    weights = rng.lognormal(0, 1, ROWS) if design.is_weighted else None
    return X, label, {"groups": groups, "sample_weight": weights}


def trials(explainer, design, seed):
    X, label, options = draw(design, np.random.default_rng(seed))
    report = explainer.report(
        X, protected=label, periods=label, reference=0, include=TABLES, **options
    )
    importance, gaps, drift = (report[name] for name in TABLES)
    importance = importance.iloc[1 : 1 + N_COLUMNS]  # the root comes first
    if design.has_review:
        old, new, groups = label == 0, label == 1, options["groups"]
        review = explainer.report(X[old], groups=groups[old], include=["importance_sum"])
        later = explainer.report(X[new], groups=groups[new], baseline=review, include=TABLES[2:])
        drift = later["attribution_drift"]
    gaps = gaps[gaps["group"] == 1].iloc[1:]
    drift = drift[drift["period"] != drift["baseline"]].iloc[1:]
    gap_fires, drift_fires = (table["p_value"].to_numpy() < 0.05 for table in (gaps, drift))
    shifted = gaps.iloc[N_COLUMNS:]
    error = np.abs(importance["importance_sum"] - np.sqrt(2 / np.pi))  # the mean of |normal|
    return [
        gap_fires[:N_COLUMNS],
        drift_fires[:N_COLUMNS],
        (shifted["gap_ci_low"] <= SHIFT) & (shifted["gap_ci_high"] >= SHIFT),
        error <= 1.96 * importance["importance_se"],
        gap_fires[N_COLUMNS:],
        drift_fires[N_COLUMNS:],
    ]


def gaps_and_drift():
    X = np.vstack([np.eye(2 * N_COLUMNS), -np.eye(2 * N_COLUMNS)])  # so contributions equal X
    model = FrozenEstimator(LinearRegression().fit(X, X.sum(axis=1)))
    explainer = ConceptExplainer(model).fit(X, X.sum(axis=1))
    for design in DESIGNS:
        rates = np.mean([trials(explainer, design, seed) for seed in range(RUNS)], axis=(0, 2))
        result = (
            "false alarms: gap {:.1%}, drift {:.1%}; coverage: gap {:.1%}, importance {:.1%}; "
            "power: gap {:.0%}, drift {:.0%}"
        ).format(*rates)
        meets = max(rates[:2]) <= 0.09 and min(rates[2:4]) >= 0.9
        work, against = f"Gaps and drift: {design.name}", f"{RUNS * N_COLUMNS} trials"
        yield Row(work, against, "", "", result, "≤ 9%; ≥ 90%", "met" if meets else "missed")
