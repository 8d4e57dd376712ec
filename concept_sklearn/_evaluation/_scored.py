"""Contributions that add up to the very output by which each row is scored."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from .._data import Sample
from .._model import offset_term
from .._support.errors import Unsupported
from ..attribution import Attributor, Contributions
from ._out_of_fold import OutOfFold


@dataclass(frozen=True)
class ScoredRows:
    """A row's output toward class 1 is ``base``, plus its offset, plus its contributions."""

    rows: np.ndarray
    """Positions in the evaluation's sample."""
    sample: Sample
    values: Contributions
    base: np.ndarray
    n_folds: int = 1


def _base_beside_offset(attributor: Attributor, sample: Sample, replaces_start: bool) -> np.ndarray:
    """Return the expected output, less any part of it whose place the rows' offset takes."""
    if sample.offset is None:
        return attributor.base
    if attributor.view is not attributor.model_view:
        raise Unsupported("an offset cannot be added to probabilities. Leave `scale` out.")
    term = offset_term(attributor.view, sample, replaces_start)
    return attributor.base + (term[0] - sample.offset[0])


def scored_by_model(
    rows: np.ndarray,
    sample: Sample,
    attributor: Attributor,
    explain: Callable[[np.ndarray], Contributions],
    replaces_start: bool,
) -> ScoredRows:
    """Return those of the explained ``rows`` that have a label, as the fitted model explains."""
    if sample.has_label is not None:
        rows = rows[sample.has_label[rows]]
    if not len(rows):
        raise Unsupported("none of the explained rows has a label. Raise max_evals.")
    scored = sample.take(rows)
    base = _base_beside_offset(attributor, scored, replaces_start)
    return ScoredRows(rows, scored, explain(rows), base)


def scored_by_folds(explained: OutOfFold, sample: Sample, replaces_start: bool) -> ScoredRows:
    """Return the rows that a fold held out, each as its own fold explains it.

    Each fold has an expected output of its own, which goes into its rows' offset.
    """
    *of_folds, fitted = explained.attributors
    if any(each.view.output.link != fitted.view.output.link for each in of_folds):
        raise Unsupported("the folds' models differ in their link. Pass X and y.")
    is_scored = explained.folds < len(of_folds)
    if not is_scored.any():
        raise Unsupported("no fold held out any of the explained rows. Raise max_evals.")
    rows, folds = explained.rows[is_scored], explained.folds[is_scored]
    scored = sample.take(rows)
    offset = np.zeros((len(rows), len(fitted.base)))
    for number in np.unique(folds):
        is_own = folds == number
        offset[is_own] = _base_beside_offset(of_folds[number], scored.take(is_own), replaces_start)
    if scored.offset is not None:
        offset += scored.offset

    def read() -> Iterator[tuple[slice, np.ndarray]]:
        block = slice(0, 0)
        for part, centred in explained.centred:
            if (is_kept := is_scored[part]).any():
                block = slice(block.stop, block.stop + int(is_kept.sum()))
                yield block, centred[is_kept] - explained.shifts[folds[block]]

    shape = (len(rows), *explained.centred.shape[1:])
    values = Contributions(shape, read, scored.weights, groups=scored.group_codes())
    base = np.zeros_like(fitted.base)
    return ScoredRows(rows, replace(scored, offset=offset), values, base, len(of_folds))
