"""What a user asked a report for."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from ... import metrics
from ..._data import Grouping
from ..._evaluation import AblationOptions, Evaluation, Population, Totals
from ..._scores import Scoring
from ...ablation import Ablation
from ..monitoring import Baseline
from ._scope import Scope


@dataclass(frozen=True)
class Breakdowns:
    """The labels by which rows are compared. Those that were not given are empty."""

    segments: Sequence[Grouping]
    protected: Sequence[Grouping]
    references: Sequence[int]
    """The position of each protected attribute's reference group."""
    periods: Grouping | None
    baseline: int | Baseline
    """The position of the baseline period, or the profile of other rows."""

    @classmethod
    def checked(cls, population: Population, reference: object, baseline: object) -> Breakdowns:
        """``baseline`` is None, a period's label or a `Baseline`."""
        by_segment, by_group = population.groupings("segments"), population.groupings("protected")
        by_period = population.groupings("periods", bands=False)
        if reference is not None and not by_group:
            raise ValueError("reference was given without protected. Pass both.")
        references = metrics.references_of(by_group, reference)
        if isinstance(baseline, Baseline):
            periods = metrics.periods_of(by_period, None)[0] if by_period else None
            (label,) = baseline.profile.groups.labels
            if periods is not None and label in periods.labels:
                raise ValueError(f"A period is called {label!r}, as the baseline is. Rename it.")
            return cls(by_segment, by_group, references, periods, baseline)
        if by_period:
            return cls(by_segment, by_group, references, *metrics.periods_of(by_period, baseline))
        if baseline is not None:
            raise ValueError(
                "baseline was given without periods. Pass both, or pass rows or a ConceptReport "
                "as baseline. ConceptReport.load opens a saved one."
            )
        return cls(by_segment, by_group, references, None, 0)

    @property
    def has_drift(self) -> bool:
        return self.periods is not None or isinstance(self.baseline, Baseline)


@dataclass(frozen=True, kw_only=True)
class Request:
    """What a table's function is given."""

    population: Population
    ablation: Ablation
    scoring: Scoring
    options: AblationOptions
    scope: Scope
    breakdowns: Breakdowns
    tables: Collection[str]
    """The names of all the tables that this report computes."""
    totals: Totals = field(default_factory=dict)
    """The sums of their accumulators. Empty for a table that has none."""

    @property
    def evaluation(self) -> Evaluation:
        """The rows that are in memory: all, or a sample of those in partitions."""
        return self.population.evaluation
