"""The figures of ``performance`` as rules read them: for all rows, and for each group of rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..._support.numbers import UPPER, ratio
from ...metrics import SMALL_GROUP
from ..contents import ALL, OWN_BREAKDOWNS
from ..rules import SIGNIFICANCE, Facts, has_few_events, shared_by_rules

_KNOWN_FROM_FEW_EVENTS = {"event_rate", "mean_prediction", "actual_to_expected"}


def widening(n_tests: int, level: float = SIGNIFICANCE) -> float:
    """Return the factor by which Bonferroni's correction widens a 95% interval."""
    return ndtri(1 - level / 2 / max(1, n_tests)) / ndtri(UPPER)


class Figure(NamedTuple):
    """A value with its 95% interval, or arrays of them.

    Two groups differ beyond chance if ``one.less(other).adjusted(n_tests).low > 0``.
    """

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan

    @classmethod
    def around(cls, value: float, margin: float) -> Figure:
        return cls(value, value - margin, value + margin)

    def adjusted(self, n_tests: int, level: float = SIGNIFICANCE) -> Figure:
        """Widen the interval by Bonferroni's correction."""
        factor = widening(n_tests, level)
        return Figure(*(self.value + factor * (end - self.value) for end in self))

    def less(self, other: Figure) -> Figure:
        """Subtract a figure of other rows."""
        value = self.value - other.value
        down = np.hypot(self.value - self.low, other.high - other.value)
        up = np.hypot(self.high - self.value, other.value - other.low)
        return Figure(value, value - down, value + up)

    def text(self, write: Callable[[float], str]) -> str:
        return f"{write(self.value)} ({write(self.low)} to {write(self.high)})"


@dataclass(frozen=True)
class Part:
    """Some rows: all, those of one segment or protected group, or the others beside it."""

    breakdown: str
    label: object
    n_rows: int
    figures: dict[str, Figure] = field(compare=False)

    def __getitem__(self, metric: str) -> Figure:
        return self.figures.get(metric, Figure())

    @property
    def name(self) -> str:
        return f"{self.breakdown} = {self.label}"


def _parts(facts: Facts, table: pd.DataFrame) -> list[Part]:
    meta = facts.meta
    is_poisson = meta["performance"].get("tweedie_power") == 1
    has_plain_counts = is_poisson and not (meta["weighted"] or meta["n_groups"])
    found: dict[tuple[str, object], Part] = {}
    for row in table.itertuples():
        where = row.breakdown, row.label
        part = found.setdefault(where, Part(*where, row.n_rows, {}))
        part.figures[row.metric] = Figure(row.value, row.ci_low, row.ci_high)
    for part in found.values():
        # Rules set it beside the outcomes, so it must be of the same rows.
        if "mean_prediction_labelled" in part.figures:
            part.figures["mean_prediction"] = part.figures.pop("mean_prediction_labelled")
        if has_few_events(part.n_rows, part["event_rate"].value):
            for name in part.figures.keys() - _KNOWN_FROM_FEW_EVENTS:
                part.figures[name] = Figure()
        if has_plain_counts and part["actual_to_expected"].value == 0:
            # Without an event the table has no interval, but Poisson's law gives one.
            expected = part["mean_prediction"].value * part.n_rows
            part.figures["actual_to_expected"] = Figure(0, 0, -np.log(1 - UPPER) / expected)
    return list(found.values())


@shared_by_rules
def all_rows(facts: Facts) -> Part:
    table = facts.details["performance"]
    return _parts(facts, table[table["breakdown"] == ALL])[0]


def periods_of_rows(facts: Facts) -> list[Part]:
    """Return each period that can be judged."""
    table = facts.details["performance"]
    rows = table[table["breakdown"] == facts.meta["performance"].get("periods")]
    return [part for part in _parts(facts, rows) if part.n_rows >= SMALL_GROUP]


@shared_by_rules
def groups_of_rows(facts: Facts) -> dict[Part, Part]:
    """Return each segment and protected group that can be judged, with its attribute's others."""
    table, how = facts.details["performance"], facts.meta["performance"]
    # Pairs of attributes would repeat what each of the two shows.
    left_out = [*OWN_BREAKDOWNS, how.get("periods"), *how["subgroups"]]
    found: dict[Part, Part] = {}
    for _, rows in table[~table["breakdown"].isin(left_out)].groupby("breakdown", sort=False):
        parts = [part for part in _parts(facts, rows) if part.n_rows >= SMALL_GROUP]
        if parts:
            found |= zip(parts, _others(parts), strict=True)
    return found


def _others(parts: list[Part]) -> Iterator[Part]:
    """Yield for each part the figures of the rest, as means weighted by their rows."""
    names = list(parts[0].figures)
    figures = np.array([[part[name] for name in names] for part in parts])
    is_known = np.isfinite(figures).all(axis=2)
    sizes = is_known * np.array([part.n_rows for part in parts])[:, None]
    values, lows, highs = np.nan_to_num(figures, posinf=0, neginf=0).transpose(2, 0, 1) * sizes

    def without_own(terms: np.ndarray) -> np.ndarray:
        return terms.sum(axis=0) - terms

    n_rows = without_own(sizes)
    means = ratio(without_own(values), n_rows)
    down = ratio(np.sqrt(without_own((values - lows) ** 2)), n_rows)
    up = ratio(np.sqrt(without_own((highs - values) ** 2)), n_rows)
    for k, part in enumerate(parts):
        rest = map(Figure, means[k], means[k] - down[k], means[k] + up[k])
        yield Part(part.breakdown, None, n_rows[k].max(), dict(zip(names, rest, strict=True)))
