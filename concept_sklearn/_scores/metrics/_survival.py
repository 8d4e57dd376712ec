"""Harrell's concordance: how often, of two rows, the one whose event came first was riskier."""

from __future__ import annotations

import numpy as np

from ..._task import Predictions, events_and_times
from ._metric import Metric, for_kinds
from ._targets import Estimate, Targets


class _Pairs:
    """The comparable pairs: a row with an event, and any row that was still under watch then."""

    def __init__(self, targets: Targets) -> None:
        is_event, time = events_and_times(targets.labels)
        # At one time, events come before censorings. Two events at one time do not compare.
        moment = 2 * np.unique(time, return_inverse=True)[1] + ~is_event
        self.order = np.argsort(moment, kind="stable")
        moment = moment[self.order]
        self.weights = targets.shares[self.order]
        self.event_weights = self.weights * is_event[self.order]
        self.n_earlier = np.searchsorted(moment, moment, side="left")
        self.n_later = len(moment) - np.searchsorted(moment, moment, side="right")
        # Under equal risks every pair counts a half.
        self.comparable = 2 * self.concordant(np.zeros(len(moment)))
        if not self.comparable.any():
            raise ValueError("concordance is undefined: no event comes before another row's time")

    def concordant(self, risks: np.ndarray) -> np.ndarray:
        """Return for each row the weight of the concordant pairs that it is in, on either side."""
        ranks = np.unique(risks[self.order], return_inverse=True)[1]
        as_first = _weight_below(ranks[::-1], self.weights[::-1], self.n_later[::-1])[::-1]
        as_second = _weight_below(ranks.max() - ranks, self.event_weights, self.n_earlier)
        result = np.empty(len(ranks))
        result[self.order] = self.event_weights * as_first + self.weights * as_second
        return result


def _weight_below(ranks: np.ndarray, weights: np.ndarray, n_first: np.ndarray) -> np.ndarray:
    """Return for row i the weight of lower ranks among the first ``n_first[i]``. Ties count half.

    This is a wavelet matrix. Going down the bits of the ranks, the rows are sorted stably by each
    bit, and row i follows the range of those that agree with its own rank so far.
    """
    own, below = ranks, np.zeros(len(ranks))
    start, stop = np.zeros(len(ranks), dtype=np.intp), n_first
    for bit in reversed(range(int(ranks.max()).bit_length())):
        is_low, own_is_high = (ranks >> bit) & 1 == 0, (own >> bit) & 1 == 1
        n_low = np.append(0, np.cumsum(is_low))
        low_weight = np.append(0, np.cumsum(weights * is_low))
        below += own_is_high * (low_weight[stop] - low_weight[start])
        start, stop = (
            np.where(own_is_high, n_low[-1] + end - n_low[end], n_low[end]) for end in (start, stop)
        )
        order = np.argsort(~is_low, kind="stable")
        ranks, weights = ranks[order], weights[order]
    total = np.append(0, np.cumsum(weights))
    return below + (total[stop] - total[start]) / 2


def _concordance(targets: Targets, predictions: Predictions) -> Estimate:
    pairs = targets.cache.get(_Pairs, lambda: _Pairs(targets))
    risks = predictions["predict"]
    if np.isnan(risks).any():
        return Estimate(np.nan)
    concordant = pairs.concordant(-risks if targets.task.predicts_time else risks)
    total = pairs.comparable.sum() / 2  # each pair is counted for both of its rows
    score = float(concordant.sum() / 2 / total)
    return Estimate(score, (concordant - score * pairs.comparable) / total)


METRICS = [
    Metric(
        "concordance",
        "concordance",
        "The share of comparable pairs whose events come in the predicted order.",
        compute=_concordance,
        bounds=(0, 1),
        chance=lambda n_classes: 0.5,
        is_listed=for_kinds("survival"),
        scorer="concordance",
        kinds=["survival"],
    )
]
