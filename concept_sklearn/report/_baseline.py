"""Reading what a user passed as ``baseline``."""

from __future__ import annotations

from .._data import is_partitioned
from .._evaluation import Evaluation, population_of
from ._report import ConceptReport, contents_of
from .monitoring import check_is_comparable


def read_baseline(given: object, evaluation: Evaluation, groups: object) -> object:
    """Return a report's contents, or a `Population`. A period's label is returned as it is."""
    if isinstance(given, ConceptReport):
        check_is_comparable(contents_of(given), evaluation)
        return contents_of(given)
    is_table = len(getattr(given, "shape", ())) == 2 or isinstance(given, list)
    if not (is_partitioned(given) or is_table or hasattr(given, "columns")):
        return given
    column = groups if isinstance(groups, str) else None  # the baseline has that column too
    try:
        return population_of(evaluation.state, evaluation.workers, given, groups=column)
    except ValueError as error:
        raise ValueError(f"The rows of baseline cannot be explained. {error}") from error
