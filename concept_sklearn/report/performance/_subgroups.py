"""Groups that no single attribute shows: pairs of protected attributes, and values within bands."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ..._data import MISSING, Cells, Grouping, combined, is_widely_shared
from ..._evaluation import Population
from ..._scores import decisions_for
from ...metrics import SMALL_GROUP
from ._performance import Performance

_MOST_PAIRED = 100  # each combination costs a row of every metric
_MOST_VALUES = 250  # enough for the codes of all countries
_OTHERS = "(others)"


@dataclass(frozen=True)
class Subgroups:
    """One breakdown of ``performance``."""

    grouping: Grouping
    """Its last label is for the rows of all subgroups that are left out."""
    within: dict[str, list[Any]]
    """For each attribute, the label of the group in which each subgroup lies."""
    reference: int

    @property
    def has_all_metrics(self) -> bool:
        """A pair has. Of an attribute's values, only the decisions are compared."""
        return len(self.within) > 1

    def to_meta(self) -> dict[str, Any]:
        labels = self.grouping.labels
        return {"labels": labels[:-1], "within": self.within, "reference": labels[self.reference]}

    def is_unwanted(self, table: pd.DataFrame) -> pd.Series:
        """Mark the rows of ``performance`` that were computed only along the way."""
        is_unwanted = table["label"] == _OTHERS
        if not self.has_all_metrics:
            is_unwanted |= table["metric"] != "impact_ratio"
        return is_unwanted & (table["breakdown"] == self.grouping.name)


def find_subgroups(
    population: Population,
    performance: Performance,
    protected: Sequence[Grouping],
    favourable: int | None,
    taken: Collection[str],
) -> Iterator[Subgroups]:
    """Yield each breakdown that has subgroups to compare. ``taken`` are the others' names."""
    is_favoured = None
    if favourable is not None:
        is_favoured = decisions_for(*performance.whole).is_decided_as(favourable)
    # The parts whose labels are combined, and the attributes that they stand for.
    wanted = [(f"{a.name} & {b.name}", [a, b], [a, b]) for a, b in combinations(protected, 2)]
    for each in protected:
        # Numbers may be codes, and a band of codes would hide what happens to one of them.
        if each.unbanded is not None and is_favoured is not None:
            wanted.append((f"{each.name} by value", [each.unbanded], [each]))

    for name, parts, attributes in wanted:
        sampled = [population.in_sample(part) for part in parts]
        chosen, sizes = _largest(population, performance, parts)
        if len(chosen) < 2:
            continue
        while name in taken:
            name += " (2)"
        cells = Cells(parts, chosen)
        codes = np.unravel_index(chosen, [len(part.labels) for part in parts])
        per_part = [[part.labels[k] for k in own] for part, own in zip(parts, codes, strict=True)]
        labels = [*map(_joined, zip(*per_part, strict=True)), _OTHERS]
        grouping = Grouping(name, labels, cells.codes(sampled), "fixed", cells=cells)
        if len(parts) == 1:
            bands = np.searchsorted(attributes[0].tops, per_part[0])
            per_part = [[attributes[0].labels[k] for k in bands]]
        within = {each.name: own for each, own in zip(attributes, per_part, strict=True)}
        if is_favoured is not None:
            # A reference that is hardly ever favoured would make every ratio imprecise.
            scored = grouping.codes[performance.held_out.rows]
            favoured = np.bincount(scored, is_favoured, len(labels))[:-1]
            usual = np.bincount(scored, minlength=len(labels))[:-1] * is_favoured.mean()
            sizes = np.where(favoured >= usual / 2, sizes, 0)
        yield Subgroups(grouping, within, int(sizes.argmax()))


def _largest(
    population: Population, performance: Performance, parts: Sequence[Grouping]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the largest combinations that can be judged and name nobody, with their sizes."""
    if len(parts) == 1 and population.covers("predictions"):  # all partitions were counted
        sizes = parts[0].sizes()
        numbers, is_kept = np.arange(len(sizes)), sizes >= SMALL_GROUP
    else:
        rows, groups = np.unique(performance.held_out.rows), performance.sample.groups
        per_row = combined([population.in_sample(part) for part in parts])[rows]
        numbers, first, codes, sizes = np.unique(
            per_row, return_index=True, return_inverse=True, return_counts=True
        )
        is_shared = is_widely_shared(codes, None if groups is None else groups[rows])
        is_kept = is_shared[first] & (sizes >= SMALL_GROUP)
    per_part = np.unravel_index(numbers, [len(part.labels) for part in parts])
    for part, own in zip(parts, per_part, strict=True):
        if part.labels[-1] == MISSING:
            is_kept &= own != len(part.labels) - 1
    kept = np.flatnonzero(is_kept)
    most = _MOST_VALUES if len(parts) == 1 else _MOST_PAIRED
    largest = np.sort(kept[np.argsort(-sizes[kept], kind="stable")[:most]])
    return numbers[largest], sizes[largest]


def _joined(labels: Sequence[object]) -> str:
    """Codes are floats in a column with gaps, and should still read as whole numbers."""
    whole = [int(x) if isinstance(x, float) and x.is_integer() else x for x in labels]
    return " & ".join(map(str, whole))
