"""What a report needs to know about a table."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import pandas as pd

from ..._evaluation import Accumulator
from ..._support.messages import check_choice
from ._charts import Chart
from ._request import Request

Need = Literal[
    "labels",  # y, to score against
    "class_scores",  # a classifier that gives probabilities or margins
    "several_classes",  # more than two
    "one_output",  # or a pos_label that picks one
    "contributions",
    "square_matrix",  # memory that grows with the square of the number of columns
    "segments",
    "protected",
    "periods",  # or a baseline of other rows
]


@dataclass(frozen=True)
class Computed:
    """A table, with what it adds to the rest of the report."""

    table: pd.DataFrame
    matrices: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    details: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """Frames that are not indexed by path, such as the points of a figure. They hold no rows."""
    meta: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()
    row_limit: tuple[int, str] | None = None
    """The most rows that it would use, and what sets that limit."""


@dataclass(frozen=True, kw_only=True)
class TableSpec:
    name: str
    compute: Callable[[Request], pd.DataFrame | Computed]
    """Returns a table indexed by ``path``, as ``binding.frame(...)`` makes one."""
    accumulators: Callable[[Request], Mapping[Hashable, Accumulator]] | None = None
    """The sums that it reads in ``request.totals``. They cover all partitions of a Dask DataFrame,
    and one pass serves every table. Tables that give the same key share those sums."""
    reads_sample: bool = True
    """Whether it reads the rows in ``request.evaluation``, and not only sums."""
    needs: Sequence[Need] = ()
    """A report skips the table, with the reason, for the first of these that it lacks."""
    headline: Sequence[str] = ()
    """The columns that go into ``summary()``."""
    chart: Chart | None = None

    def __post_init__(self) -> None:
        for need in self.needs:
            check_choice("need", need, get_args(Need))
