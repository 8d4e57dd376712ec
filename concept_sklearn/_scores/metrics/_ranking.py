"""NDCG: the mean over queries of what scikit-learn's ``ndcg_score`` gives for each."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..._task import Predictions
from ._metric import Metric, for_kinds
from ._targets import Estimate, Targets


class _Queries:
    def __init__(self, targets: Targets) -> None:
        if targets.groups is None:
            raise ValueError("NDCG needs each row's query. Pass groups")
        if targets.y.min() < 0:
            raise ValueError("NDCG needs relevances of at least zero")
        self.codes, self.relevance = pd.factorize(targets.groups)[0], targets.y
        self.sizes = np.bincount(self.codes)
        starts = np.cumsum(self.sizes) - self.sizes
        place_in_query = np.arange(len(self.codes)) - np.repeat(starts, self.sizes)
        self.discounts = 1 / np.log2(place_in_query + 2)
        self.ideal = self.gains(self.relevance)
        # A query weighs what its rows do on average, so that long ones do not count for more.
        weights = np.bincount(self.codes, targets.shares) / self.sizes
        self.shares = weights / weights.sum()

    def gains(self, scores: np.ndarray) -> np.ndarray:
        """Return each query's discounted gain. Tied rows share the discounts of their places."""
        order = np.lexsort((-scores, self.codes))
        codes, ranked = self.codes[order], scores[order]
        starts_tie = np.append(True, (codes[1:] != codes[:-1]) | (ranked[1:] != ranked[:-1]))
        tie = np.cumsum(starts_tie) - 1
        discounts = np.bincount(tie, self.discounts) / np.bincount(tie)
        return np.bincount(codes, self.relevance[order] * discounts[tie])


def _ndcg(targets: Targets, predictions: Predictions) -> Estimate:
    queries = targets.cache.get(_Queries, lambda: _Queries(targets))
    scores = predictions["predict"]
    if np.isnan(scores).any():
        return Estimate(np.nan)
    # A query with nothing relevant scores zero.
    per_query = queries.gains(scores) / np.where(queries.ideal > 0, queries.ideal, 1)
    score = float((queries.shares * per_query).sum())
    # Influences are summed by group, so how a query's is spread over its rows does not matter.
    influence = queries.shares * (per_query - score) / queries.sizes
    return Estimate(score, influence[queries.codes])


METRICS = [
    Metric(
        "ndcg",
        "NDCG",
        "The normalised discounted cumulative gain, averaged over queries.",
        compute=_ndcg,
        bounds=(0, 1),
        is_listed=for_kinds("ranking"),
        scorer="ndcg",
        kinds=("ranking", "regression"),
    )
]
