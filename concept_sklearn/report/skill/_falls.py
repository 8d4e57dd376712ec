"""Which baselines can tell whether a figure that needs labels has fallen."""

from __future__ import annotations

from ..._support.errors import Skipped
from ..contents import Contents

REVIEW_AGAIN = "Make that report again, on held-out rows with y."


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
