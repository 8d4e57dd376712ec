"""Synthetic credit applications with planted problems."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import expit

from .._support.numbers import check_between, check_count
from ..graph import ConceptGraph

_TREE = {
    "Credit risk": {
        "Applicant": {
            "Demographics": ["age", "sex"],
            "Stability": ["employment", "housing", "years_in_job"],
        },
        "Income": ["salary", "savings", "debt_ratio"],
        "Bureau": {
            "Delinquency": ["late_payments", "months_since_late"],
            "Credit use": ["card_utilization", "open_accounts"],
        },
        "Vendor": ["vendor_score", "vendor_cash_flow", "vendor_alerts"],
        "Noise": ["noise_1", "noise_2", "noise_3"],
    }
}
_METADATA = {
    "Demographics": {"tag": "protected"},
    "Applicant": {"tag": "application", "reason": "Personal circumstances"},
    "Income": {"tag": "application", "reason": "Income too low for the debt carried"},
    "Bureau": {"tag": "external", "reason": "Late payments or heavy use of credit"},
    "Vendor": {"tag": "external", "reason": "Weak cash flow on bank statements"},
    "Noise": {"description": "Random numbers, unrelated to the target"},
}


def make_credit(
    n_samples: int = 5000, *, vendor_missing_rate: float = 0.15, random_state: int | None = 0
) -> tuple[pd.DataFrame, pd.Series, ConceptGraph]:
    """Generate synthetic credit applications.

    ``Vendor`` is the strongest concept, and its columns go missing together. ``Noise`` is
    unrelated to the target. ``sex``, ``employment`` and ``housing`` are categories.

    Parameters
    ----------
    n_samples : int
        The number of rows.
    vendor_missing_rate : float
        The share of rows in which the vendor's feed is absent.
    random_state : int or None
        The seed.

    Returns
    -------
    X, y, graph
        18 columns, the target (1 is a default), and the concept graph.

    Examples
    --------
    >>> from concept_sklearn.datasets import make_credit
    >>> X, y, graph = make_credit(100)
    >>> X.shape
    (100, 18)
    """
    check_count("n_samples", n_samples)
    check_between("vendor_missing_rate", vendor_missing_rate, 0, 1)
    rng = np.random.default_rng(random_state)
    means, stability, arrears, usage, cash = rng.normal(size=(5, n_samples))
    cash = 0.85 * cash + 0.35 * means - 0.35 * arrears
    male = rng.random(n_samples) < 0.5
    means = means + 0.3 * (male - 0.5)

    def blur(factor: np.ndarray, noise: float = 0.5) -> np.ndarray:
        return factor + noise * rng.normal(size=n_samples)

    def levels(factor: np.ndarray, names: list[str]) -> pd.Categorical:
        return pd.Categorical.from_codes(np.digitize(blur(factor), [-0.8, 0.3]), names)

    X = pd.DataFrame(
        {
            "age": np.clip(42 + 9 * blur(0.4 * stability, 1.0), 18, 85).astype(np.int64),
            "sex": pd.Categorical.from_codes(male.astype(int), ["female", "male"]),
            "employment": levels(stability, ["temporary", "self-employed", "permanent"]),
            "housing": levels(stability, ["with family", "renting", "owner"]),
            "years_in_job": np.exp(1.4 + 0.6 * blur(stability)).round(1),
            "salary": np.exp(10.6 + 0.35 * blur(means)).round(-2),
            "savings": np.exp(8.5 + 0.8 * blur(means)).round(-1),
            "debt_ratio": expit(-0.8 - 0.6 * blur(means)).round(3),
            "late_payments": rng.poisson(np.exp(0.2 + 0.8 * arrears)),
            "months_since_late": np.exp(2.8 - 0.6 * blur(arrears)).round(),
            "card_utilization": expit(blur(usage)).round(3),
            "open_accounts": rng.poisson(np.exp(1.4 + 0.4 * usage)),
            "vendor_score": (600 + 70 * blur(cash, 0.25)).round(),
            "vendor_cash_flow": (400 + 500 * blur(cash)).round(),
            "vendor_alerts": rng.poisson(np.exp(-0.7 * cash)).astype(float),
            **{f"noise_{i}": rng.normal(size=n_samples).round(3) for i in (1, 2, 3)},
        }
    )
    risk = -1.9 - 1.9 * cash - 0.55 * means + 0.6 * arrears + 0.4 * usage - 0.4 * stability
    y = pd.Series((rng.random(n_samples) < expit(risk)).astype(np.int64), name="default")
    graph = ConceptGraph.from_dict(_TREE).with_metadata(_METADATA)
    X.loc[rng.random(n_samples) < vendor_missing_rate, graph.descendant_features("Vendor")] = np.nan
    return X, y, graph
