"""The declaration of one output of a report."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

import pandas as pd

from ..._evaluation import Accumulator
from ..._support.errors import Skipped
from ..._support.messages import check_choice
from ._charts import Chart
from ._needs import Need
from ._request import Request, Stored

COMMON_COLUMNS = {
    "path": "The names from the root down to the node, joined by /.",
    "name": "The node's own name.",
    "kind": "`concept`, or `feature` for a leaf that stands for columns of the data.",
    "depth": "The number of steps below the root.",
    "parent": "The name of the concept above.",
    "feature_count": "The number of distinct columns of the data below the node.",
    "note": "Why a number is blank, or a caveat.",
    "n_rows": "The number of rows behind the figure.",
    "n_groups": "The number of independent groups of rows, such as customers.",
    "is_small": "Whether there are too few rows to rely on: under 30, or under five groups.",
    "class": "The class to whose output the contributions go.",
    "attribute": "The attribute by which rows are compared.",
    "period": "The period of these rows.",
    "baseline": "The period with which this one is compared.",
    "metric": "The name of the score or rate.",
    "p_adjusted": "`p_value`, adjusted by Holm's method for testing many nodes. In a table by "
    "attribute, it allows for all rows of one attribute.",
}
"""The columns that mean the same in every output."""


@dataclass(frozen=True)
class Computed:
    """An output's frame, with what it adds to the rest of the report."""

    frame: pd.DataFrame | None
    matrices: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    meta: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()
    row_limit: tuple[int, str] | None = None
    """The most rows that it would use, and what sets that limit."""
    sampled: Sequence[str] = ()
    """The names of its parts that read the sample, where the rest comes from sums."""
    needs_new_rows: bool = False
    """Whether rows that the model has seen would mislead it, though its needs do not say so."""


@dataclass(frozen=True, kw_only=True)
class Output:
    """Something that a report computes: a table, another frame, or what a later report reads."""

    name: str
    about: str = ""
    """One sentence on what it holds, for the workbook's index and the reference."""
    method: str = ""
    """How it is computed, and where it may mislead. Markdown, for docs/reference/tables.md."""
    is_table: bool = True
    """A table is indexed by ``path``, and is a key of the report. Other frames are ``details``."""
    needs: Sequence[Need] = ()
    """A report skips the output, with the reason, for the first of these that it lacks."""
    comes_with: Callable[[Output], bool] = lambda other: False
    """Whether it is computed when ``include`` names only that other output."""
    accumulators: Callable[[Request], Mapping[Hashable, Accumulator]] | None = None
    """The sums that it reads in ``request.totals``. They cover all partitions of a Dask DataFrame,
    and one pass serves every output. Outputs that give the same key share those sums."""
    reads_sample: bool = True
    """Whether it reads the rows in ``request.evaluation``, and not only sums."""
    compute: Callable[[Request], pd.DataFrame | Computed | Skipped] | None = None
    """Returns its frame. ``binding.frame(...)`` makes that of a table."""
    store: Callable[[Request], Stored] | None = None
    """Returns what it gets back from ``request.stored`` when these rows are the baseline."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """What each of its columns means, beyond `COMMON_COLUMNS`, in a sentence or two."""
    cells: str = ""
    """What a cell of its matrix of concepts means, if it has one."""
    headline: Sequence[str] = ()
    """The columns that go into ``summary()``."""
    chart: Chart | None = None

    def __post_init__(self) -> None:
        for need in self.needs:
            check_choice("need", need, get_args(Need))
