"""What a user asked a report for."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from ..._data import Grouping
from ..._evaluation import AblationOptions, Evaluation, Population, Totals
from ..._scores import Scoring
from ..._task import Predictions, Task
from ...ablation import Ablation
from .._provenance import plain_label
from ..contents import Contents
from ._scope import Scope

_T = TypeVar("_T")


@dataclass(frozen=True)
class Breakdowns:
    """The labels by which rows are compared. Those that were not given are empty."""

    segments: Sequence[Grouping]
    protected: Sequence[Grouping]
    references: Sequence[int]
    """The position of each protected attribute's reference group."""
    periods: Grouping | None
    baseline: int
    """The position of the baseline period. Other rows come before all periods, at 0."""


@dataclass(frozen=True)
class Comparisons:
    """What a user asked about decisions and other models."""

    favourable: int | None = None
    """The position of the class that is the good decision."""
    challengers: Mapping[str, tuple[Task, Predictions]] = field(default_factory=dict)


class Stored(NamedTuple):
    """What an output keeps for later reports. It is plain data, and holds no rows.

    A report has each frame in ``details``, as ``<output>_<key>``, and the rest in
    ``meta[<output>]``. Saved reports fix those names.
    """

    frames: Mapping[str, pd.DataFrame]
    meta: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Request:
    """What an output's functions are given."""

    population: Population
    ablation: Ablation
    scoring: Scoring
    options: AblationOptions
    scope: Scope
    breakdowns: Breakdowns
    comparisons: Comparisons
    baseline: Contents | None = None
    """An earlier report, or what the outputs stored of the rows that were given as baseline."""
    include: Collection[str] | None = None
    """The outputs that the user named. None stands for all that apply."""
    is_check: bool = False
    """A check computes only those of ``include`` that apply, and stores nothing."""
    outputs: Mapping[str, Collection[str]] = field(default_factory=dict)
    """The name of each output that this report computes, with its needs."""
    totals: Totals = field(default_factory=dict)
    """The sums of their accumulators. Empty for a table that declares none."""

    @property
    def evaluation(self) -> Evaluation:
        """The rows that are in memory: all, or a sample of those in partitions."""
        return self.population.evaluation

    @property
    def favourable_label(self) -> str | int | float | None:
        """The class that is the good decision, as ``meta`` records it."""
        classes, position = self.evaluation.task.classes, self.comparisons.favourable
        if classes is None or position is None:
            return None
        return plain_label(classes.tolist()[position])

    def is_needed(self, need: str) -> bool:
        """Whether any output of this report has this need."""
        return any(need in needs for needs in self.outputs.values())

    def stored(self, name: str) -> Stored | None:
        """Return what the output of this name stored in the baseline, if anything."""
        if self.baseline is None or name not in self.baseline.meta:
            return None
        frames = {
            key.removeprefix(f"{name}_"): frame
            for key, frame in self.baseline.details.items()
            if key.startswith(f"{name}_")
        }
        return Stored(frames, self.baseline.meta[name])


def once_per_report(compute: Callable[[Request], _T]) -> Callable[[Request], _T]:
    """Decorate work that several outputs share, or an output's sums and its table."""
    return lambda request: request.evaluation.cached(compute, lambda: compute(request))
