"""The tables that a report adds for segments, protected attributes and periods."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from .. import metrics
from .._data import Grouping, as_groupings
from ..attribution import Contributions
from ._evaluation import Evaluation

NEEDS = {
    "segment_importance": "segments",
    "concept_disparity": "protected",
    "proxy_strength": "protected",
    "attribution_drift": "periods",
}


@dataclass
class Breakdowns:
    segments: Any = None
    protected: Any = None
    periods: Any = None
    reference: Any = None
    baseline: Any = None

    def recipes(
        self, rows: Evaluation, contributions: Callable[[], Contributions]
    ) -> dict[str, Callable[[], pd.DataFrame]]:
        """Check the labels now, and return how to compute each table that they allow."""
        binding, seed = rows.fitted.binding, rows.fitted.settings.seed
        recipes: dict[str, Callable[[], pd.DataFrame]] = {}
        for option, needs in (("reference", "protected"), ("baseline", "periods")):
            if getattr(self, option) is not None and getattr(self, needs) is None:
                raise ValueError(f"{option} was given without {needs}. Pass both.")

        def read(what: str) -> list[Grouping]:
            found = as_groupings(getattr(self, what), what, rows.n_rows, rows.X, binding.names)
            return (
                found
                if rows.weights is None
                else [replace(g, counted=rows.weights > 0) for g in found]
            )

        def explained(groupings: list[Grouping]) -> list[Grouping]:
            return [grouping.on(rows.explained_rows()) for grouping in groupings]

        if self.segments is not None:
            segments = read("segments")
            recipes["segment_importance"] = lambda: metrics.segment_table(
                binding, contributions(), explained(segments)
            )
        if self.protected is not None:
            groups = read("protected")
            references = metrics.references_of(groups, self.reference)
            recipes["concept_disparity"] = lambda: metrics.disparity_table(
                binding, contributions(), explained(groups), references
            )
            recipes["proxy_strength"] = lambda: metrics.proxy_table(
                binding, rows.X, groups, seed, rows.workers
            )
        if self.periods is not None:
            periods, base = metrics.periods_of(read("periods"), self.baseline)
            recipes["attribution_drift"] = lambda: metrics.drift_table(
                binding, contributions(), explained([periods])[0], base
            )
        return recipes
