"""Splitting rows by a label: the one mechanism behind segments, groups and periods."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from .._support.messages import listed, unknown
from ._bands import cuts_between, in_bands, is_measurement, with_open_ends
from ._by_name import Columns, column_labels, named_column
from ._calendar import periods_by
from ._census import Census
from ._containers import column
from ._privacy import FEWEST_SHARING, is_widely_shared
from ._schema import check_length

MISSING = "(missing)"
_MOST_GROUPS = 1000  # more labels than this are a measurement or an identifier, not groups


class Source(NamedTuple):
    """Where the labels of rows in partitions come from."""

    key: tuple[str, str]
    """The attribute's argument and name."""
    census: Census


class Cells(NamedTuple):
    """Some combinations of the labels of other groupings."""

    parts: Sequence[Grouping]
    chosen: np.ndarray
    """Each combination's number, as `combined` gives it."""

    def codes(self, parts: Sequence[Grouping]) -> np.ndarray:
        """Return the position of each row's combination, or the next one if it was not chosen."""
        positions = pd.Index(self.chosen).get_indexer(combined(parts))
        return np.where(positions < 0, len(self.chosen), positions)


def combined(parts: Sequence[Grouping]) -> np.ndarray:
    """Give each row one number for its labels in all these groupings."""
    shape = [len(part.labels) for part in parts]
    return np.ravel_multi_index([part.codes for part in parts], shape)


@dataclass
class Grouping:
    """Row ``i`` has ``labels[codes[i]]``. Missing labels come last, as a group of their own."""

    name: str
    labels: list[Any]
    codes: np.ndarray
    order: Literal["fixed", "listed", "alphabetical"]
    """What the labels' order means. It is fixed for numbers, dates and an ordered category, and
    listed for an unordered category whose levels someone arranged."""
    tops: Sequence[float] = ()
    """The largest number in each group, if the groups are bands of a measurement."""
    source: Source | None = None
    """For rows in partitions. ``codes`` then has a code per entry of the census, not per row."""
    is_text: bool = False
    """Whether the labels were given as text. Numbers and dates may have been turned into it."""
    n_hidden: int = 0
    """How many labels `without_rare_labels` replaced."""
    unbanded: Grouping | None = None
    """The numbers themselves, if the groups are bands. Missing ones have the last code."""
    cells: Cells | None = None
    """If the groups combine other groupings: which. Partitions get their codes from that."""

    @classmethod
    def of_one_label(cls, name: str, label: str) -> Grouping:
        """Return the names for sums that were not split. It has no codes."""
        return cls(name, [label], np.zeros(0, dtype=int), "fixed")

    def on(self, rows: np.ndarray) -> Grouping:
        return replace(self, codes=self.codes[rows], source=None, unbanded=None)

    def reordered(self, order: Sequence[int]) -> Grouping:
        labels = [self.labels[code] for code in order]
        return replace(self, labels=labels, codes=np.argsort(order)[self.codes], order="fixed")

    def sizes(self) -> np.ndarray:
        counts = None if self.source is None else self.source.census.in_use()[1]
        return np.bincount(self.codes, counts, len(self.labels)).astype(int)

    def is_shared(self, codes: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
        """Mark the labels that name nobody. ``codes`` are for the rows of ``groups``."""
        is_shared = self.sizes() >= FEWEST_SHARING
        if groups is not None:
            is_shared &= np.isin(
                np.arange(len(self.labels)), codes[is_widely_shared(codes, groups)]
            )
        return is_shared

    def in_same_bands(self, labels: Sequence[object]) -> Grouping:
        """Cut a measurement into another report's bands, so that its groups are the same."""
        names = [label for label in labels if label != MISSING]
        if self.unbanded is None or not (cuts := cuts_between(names)):
            return self
        bands = np.append(np.searchsorted(cuts, self.unbanded.labels[:-1]), len(names))
        names += self.labels[len(self.tops) :]
        return replace(self, labels=names, codes=bands[self.unbanded.codes], tops=[*cuts, np.inf])

    def without_rare_extremes(self, is_shared: np.ndarray) -> Grouping:
        """Keep one person's number out of the bands' names. ``is_shared`` is of `unbanded`."""
        if self.tops[-1] == np.inf:  # the names are another report's
            return self
        n_bands = len(self.tops)
        lowest, highest = is_shared[[0, -2]]
        names = with_open_ends(
            self.labels[:n_bands], hides_lowest=not lowest, hides_highest=not highest
        )
        return replace(self, labels=names + self.labels[n_bands:])

    def without_rare_labels(self, is_shared: np.ndarray) -> Grouping:
        """Number the labels that may name a person."""
        labels = list(self.labels)
        hidden = [code for code in np.flatnonzero(~is_shared) if labels[code] != MISSING]
        for number, code in enumerate(hidden, start=1):
            labels[code] = f"(rare {number})"
        return replace(self, labels=labels, n_hidden=len(hidden))

    def position(self, label: object, what: str) -> int:
        """Find a group that has rows, by its label, that label as text, or a number in it."""
        texts = list(map(str, self.labels))
        if _text(label) in texts:
            found = texts.index(_text(label))
        elif label in self.labels:
            found = self.labels.index(label)
        elif self.tops and isinstance(label, Real) and float(label) <= self.tops[-1]:
            found = int(np.searchsorted(self.tops, float(label)))
        else:
            raise ValueError(f"{unknown(what, label, self.labels)} (In {self.name!r}.)")
        if not self.sizes()[found]:
            raise ValueError(f"The {what} {label!r} has no rows. Choose another.")
        return found


def _text(label: object) -> str:
    is_moment = isinstance(label, pd.Timestamp | np.datetime64)
    return str(pd.Timestamp(label)).removesuffix(" 00:00:00") if is_moment else str(label)


def as_groupings(
    given: Any,
    what: str,
    n_rows: int,
    columns: Mapping[str, Any] | None = None,
    rows: np.ndarray | None = None,
    *,
    bands: bool = True,
) -> list[Grouping]:
    """Split rows by each of `attribute_columns`.

    With ``rows``, only those positions are kept. The others leave no label behind. With ``bands``,
    a measurement is cut into quarters.
    """
    vectors = attribute_columns(given, what, columns or {}, n_rows)
    return [_grouping(name, values, what, n_rows, rows, bands) for name, values in vectors.items()]


def attribute_columns(
    given: Any, what: str, columns: Mapping[str, Any], n_rows: int | None = None
) -> dict[str, Any]:
    """Read labels per row, several such in a frame or dict, names of ``columns``, or a Grouper."""
    if isinstance(given, pd.Grouper):
        given = periods_by(given, columns, what)
    vectors: dict[Any, Any]
    if isinstance(given, str | int):
        vectors = {given: named_column(columns, given, what)}
    elif isinstance(given, Mapping):
        vectors = dict(given)
    elif column_labels(given) is not None:
        vectors = dict(Columns(given))
    elif _are_names(given, n_rows, list(columns)):
        vectors = {name: named_column(columns, name, what) for name in given}
    else:
        vectors = {getattr(given, "name", None) or what.removesuffix("s"): given}
    if not vectors:
        raise ValueError(f"{what} is empty. Pass one label per row.")
    return {str(name): values for name, values in vectors.items()}


def grouping_of_census(key: tuple[str, str], census: Census, bands: bool) -> Grouping:
    """Return the labels that `as_groupings` would give all the rows that were counted."""
    (what, name), (values, counts) = key, census.in_use()
    grouping = _grouping(name, values, what, len(values), None, bands, counts)
    source = Source(key, census)
    if grouping.unbanded is not None:
        grouping = replace(grouping, unbanded=replace(grouping.unbanded, source=source))
    return replace(grouping, source=source)


def _are_names(given: Any, n_rows: int | None, names: Sequence[Hashable]) -> bool:
    is_short = isinstance(given, list | tuple) and len(given) != n_rows
    if not is_short or len(given) > len(names):
        return False
    return all(isinstance(key, str) or str(key) in names for key in given)


def _grouping(
    name: str,
    values: Any,
    what: str,
    n_rows: int,
    rows: np.ndarray | None,
    bands: bool,
    counts: np.ndarray | None = None,
) -> Grouping:
    if np.ndim(values) != 1:
        raise ValueError(f"{what} must hold one label per row. Pass several as a DataFrame.")
    check_length(what, values, n_rows)
    if hasattr(values, "to_frame") and not isinstance(values, pd.Index):
        values = column(values.to_frame(), 0)  # keeps the order of a polars Enum
    levels = pd.Categorical(list(values) if isinstance(values, tuple) else values)
    is_category = isinstance(getattr(values, "dtype", None), pd.CategoricalDtype)
    if rows is not None:
        levels = levels[rows]
        if not is_category:
            levels = levels.remove_unused_categories()
    tops: list[float] = []
    unbanded = None
    if bands and not is_category and is_measurement(levels):
        numbers = [*levels.categories.tolist(), MISSING]
        unbanded = Grouping(name, numbers, levels.codes.astype(int) % len(numbers), "fixed")
        levels, tops = in_bands(levels, counts)
    if len(levels.categories) > _MOST_GROUPS:
        raise ValueError(
            f"{name!r} has {len(levels.categories):,} distinct values, too many for {what}. Bin "
            f"it with pandas.cut, or for dates pass pandas.Grouper(key={name!r}, freq='MS')."
        )
    labels, has_missing = levels.categories.tolist(), bool((levels.codes < 0).any())
    if has_missing or levels.categories.dtype.kind not in "biuf":
        if has_missing and levels.categories.dtype.kind == "f":  # NaN turns integers into floats
            labels = [int(label) if label.is_integer() else label for label in labels]
        labels = [_text(label) for label in labels]
        if has_missing:
            labels.append(MISSING)
    if len(set(labels)) < len(labels):
        raise ValueError(f"Some labels of {name!r} read the same: {listed(labels)}. Rename them.")
    return Grouping(
        name,
        labels,
        np.where(levels.codes < 0, len(labels) - 1, levels.codes).astype(int),
        _order_of(levels),
        tops,
        is_text=not tops and any(isinstance(level, str) for level in levels.categories),
        unbanded=unbanded,
    )


def _order_of(levels: pd.Categorical) -> Literal["fixed", "listed", "alphabetical"]:
    if levels.ordered:
        return "fixed"
    if levels.categories.inferred_type in ("mixed", "mixed-integer"):
        return "alphabetical"
    if not levels.categories.is_monotonic_increasing:
        return "listed"
    return "alphabetical" if levels.categories.inferred_type == "string" else "fixed"
