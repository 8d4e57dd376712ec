"""Whether a figure has fallen since the baseline, and which baselines can tell."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import stats

from ..._support.errors import Skipped
from ..._support.numbers import ratio
from ..contents import Contents

REVIEW_AGAIN = "Make that report again, on held-out rows with y."


class Measured(NamedTuple):
    """Estimates, with their sampling variances and those variances' degrees of freedom."""

    value: np.ndarray
    variance: np.ndarray
    freedom: np.ndarray


def p_value_of_fall(estimate: Measured, reference: Measured) -> np.ndarray:
    """Welch's test, one-sided, for rows that are independent of the reference's."""
    variance = estimate.variance + reference.variance
    unsureness = sum(ratio(each.variance**2, each.freedom) for each in (estimate, reference))
    statistic = ratio(estimate.value - reference.value, np.sqrt(variance))
    return stats.t.cdf(statistic, ratio(variance**2, unsureness))


def unfit_baseline(baseline: Contents) -> Skipped | None:
    """Say why no figure that needs labels can be compared with this baseline, if none can."""
    if "skipped" not in baseline.meta:  # which every report has
        return Skipped("rows that are given as baseline bring no y. Pass a report made with y.")
    if baseline.meta["profile"]["training_rows"] and baseline.meta["rows"] != "cross-fitted":
        return Skipped(
            "the baseline report is of the model's training rows, beside which any new rows look "
            f"worse. {REVIEW_AGAIN}"
        )
    return None
