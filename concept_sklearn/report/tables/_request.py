"""What a user asked a report for."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ... import metrics
from ..._data import Grouping, Labels, as_groupings
from ..._evaluation import AblationOptions, Evaluation
from ..._scores import Scoring
from ...ablation import Ablation
from ._scope import Scope


@dataclass(frozen=True)
class Breakdowns:
    """The labels by which rows are compared. Those that were not given are empty."""

    segments: Sequence[Grouping]
    protected: Sequence[Grouping]
    references: Sequence[int]
    """The position of each protected attribute's reference group."""
    periods: Grouping | None
    baseline: int
    """The position of the baseline period."""

    @classmethod
    def checked(
        cls,
        evaluation: Evaluation,
        *,
        segments: Labels | None,
        protected: Labels | None,
        periods: Labels | None,
        reference: object,
        baseline: object,
    ) -> Breakdowns:
        if reference is not None and protected is None:
            raise ValueError("reference was given without protected. Pass both.")
        if baseline is not None and periods is None:
            raise ValueError("baseline was given without periods. Pass both.")
        by_segment = _read(evaluation, segments, "segments")
        by_group = _read(evaluation, protected, "protected")
        references = metrics.references_of(by_group, reference)
        by_period, first = None, 0
        if periods is not None:
            by_period, first = metrics.periods_of(
                _read(evaluation, periods, "periods", bands=False), baseline
            )
        return cls(by_segment, by_group, references, by_period, first)


def _read(
    evaluation: Evaluation, given: Labels | None, what: str, bands: bool = True
) -> list[Grouping]:
    if given is None:
        return []
    rows = evaluation.given
    names = evaluation.binding.names
    return as_groupings(given, what, rows.n_rows, rows.X, names, evaluation.counted, bands=bands)


@dataclass(frozen=True, kw_only=True)
class Request:
    """What a table's function is given."""

    evaluation: Evaluation
    ablation: Ablation
    scoring: Scoring
    options: AblationOptions
    scope: Scope
    breakdowns: Breakdowns
    tables: Collection[str]
    """The names of all the tables that this report computes."""
