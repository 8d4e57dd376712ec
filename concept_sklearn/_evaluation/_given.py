"""The rows of a report as a user passed them, which may be in memory or in partitions."""

from __future__ import annotations

from collections.abc import Mapping

from .._data import Labels, TableLike, Vector, is_partitioned
from .._support.parallel import Workers
from ._evaluation import Evaluation
from ._folds import CrossValidation
from ._partitioned import PartitionedPopulation
from ._population import Population
from ._rows import those_given
from ._state import FittedState


def population_of(
    state: FittedState,
    workers: Workers,
    X: TableLike | None,
    y: Vector | None = None,
    *,
    cv: CrossValidation = None,
    attributes: Mapping[str, Labels | None] | None = None,
    **design: Vector | str | None,
) -> Population:
    """As `Evaluation.of_rows`. ``attributes`` holds labels per row, by their argument's name."""
    beside = those_given({"y": y, **design})
    labels = those_given(attributes or {})
    if is_partitioned(X):
        return PartitionedPopulation(state, workers, X, beside, labels)
    for name, values in (beside | labels).items():
        if is_partitioned(values):
            raise TypeError(f"{name} is a Dask collection, but X is not. Compute it first.")
    state.check_aligned(X, beside | labels)
    evaluation = Evaluation.of_rows(state, workers, X, y, cv=cv, allows_late_labels=True, **design)
    return Population(evaluation, labels)
