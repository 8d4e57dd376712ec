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
        examples = _example_rows(performance, sampled)
        if len(examples) < 2:
            continue
        while name in taken:
            name += " (2)"
        cells = Cells(parts, combined(sampled)[examples])
        per_cell = zip(*(_labels(part, examples) for part in sampled), strict=True)
        labels = [*map(_joined, per_cell), _OTHERS]
        grouping = Grouping(name, labels, cells.codes(sampled), "fixed", cells=cells)
        within = {each.name: _labels(population.in_sample(each), examples) for each in attributes}
        # The group with the most favourable decisions gives the most precise ratios.
        counts = np.bincount(grouping.codes[performance.held_out.rows], is_favoured)
        yield Subgroups(grouping, within, int(counts[: len(examples)].argmax()))


def _example_rows(performance: Performance, parts: Sequence[Grouping]) -> np.ndarray:
    """Return one row of each of the largest combinations that can be judged and name nobody."""
    rows, groups = np.unique(performance.held_out.rows), performance.sample.groups
    _, first, codes, sizes = np.unique(
        combined(parts)[rows], return_index=True, return_inverse=True, return_counts=True
    )
    is_shared = is_widely_shared(codes, None if groups is None else groups[rows])
    is_kept = is_shared[first] & (sizes >= SMALL_GROUP)
    for part in parts:
        if part.labels[-1] == MISSING:
            is_kept &= part.codes[rows[first]] != len(part.labels) - 1
    kept = np.flatnonzero(is_kept)
    most = _MOST_VALUES if len(parts) == 1 else _MOST_PAIRED
    largest = kept[np.argsort(-sizes[kept], kind="stable")[:most]]
    return rows[first[np.sort(largest)]]


def _labels(grouping: Grouping, rows: np.ndarray) -> list[Any]:
    return [grouping.labels[code] for code in grouping.codes[rows]]


def _joined(labels: Sequence[object]) -> str:
    """Codes are floats in a column with gaps, and should still read as whole numbers."""
    whole = [int(x) if isinstance(x, float) and x.is_integer() else x for x in labels]
    return " & ".join(map(str, whole))
