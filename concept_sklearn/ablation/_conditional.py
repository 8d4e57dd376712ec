"""Losing only what a concept adds to the other columns."""

from __future__ import annotations

import functools
from collections.abc import Iterable

import numpy as np

from .._data import Table, opaque_columns, redraw_columns
from .._support.numbers import blocks
from .._task import Caveat, Predictions
from ._base import InputAblation, overrides_perturb
from ._context import AblationContext
from ._realism import can_be_told_from_real, is_roughly_fitted
from ._sampler import Encoding, Sampler

_MOST_SOURCES = 2**22  # held at once, over repeats, columns and rows: 32 MB
_UNREAL = Caveat(
    "No p-value: the redrawn rows can be told from real ones, so the drop and its interval may "
    "include what the other columns already hold",
    about="p_value",
)
_ROUGH = Caveat(
    "No p-value: these rows are too few to learn how the concept depends on the other columns, so "
    "the drop and its interval may include what those already hold",
    about="p_value",
)
_UNREAD = (
    "Free text, vectors and identifiers are not read, so the drop may include what they share "
    "with the other columns"
)


class ConditionalAblation(InputAblation):
    """Redraw a concept given the other columns, to see what it adds to them.

    Its values, levels and missing states are predicted from the other columns. The predictor is a
    ridge regression with the steps, curves and products that it needs, fitted on up to 4,000 other
    rows. Each row gets its prediction plus the residual of a similar row, moved to the nearest
    observed value. With groups, neither the fit nor the residual comes from the row's own group.

    Dependence that the predictor misses counts as added by the concept. That happens with few
    rows, or with levels beyond a column's 63 most frequent. Where a test finds such dependence,
    or the fit is rough, the p-value is NaN, with a note.

    Parameters
    ----------
    n_repeats : int, default 10
        The number of draws.

    See Also
    --------
    RetrainAblation : Its example compares this strategy with two others.
    """

    name = "conditional"
    family = "conditional"

    def __init__(self, n_repeats: int = 10) -> None:
        self.n_repeats = n_repeats

    def perturb(self, X: Table, columns: np.ndarray, rng: np.random.Generator) -> Table:
        draw = Sampler(Encoding(X), columns, rng).draw(np.arange(X.shape[0]), rng)
        return redraw_columns(X, columns, draw.sources)

    def ablate(
        self, context: AblationContext, columns: np.ndarray, rng: np.random.Generator
    ) -> Iterable[Predictions]:
        if overrides_perturb(self, ConditionalAblation):
            yield from super().ablate(context, columns, rng)
            return
        encoding = context.cached(Encoding, lambda: Encoding(context.donor_rows))
        sampler = Sampler(encoding, columns, rng, context.donor_weights, context.donor_groups)
        caveats = []
        if can_be_told_from_real(sampler, rng):
            caveats.append(_UNREAL)
        elif is_roughly_fitted(sampler):
            caveats.append(_ROUGH)
        if unread := context.cached(opaque_columns, lambda: opaque_columns(context.donor_rows)):
            caveats.append(Caveat(_UNREAD, unread))
        rows = np.arange(len(context.y))
        # The engine does its work on the intact rows once per call, so it gets many repeats.
        for block in blocks(self.n_repeats, _MOST_SOURCES // (len(rows) * len(columns))):
            draws = [sampler.draw(rows, rng) for _ in range(self.n_repeats)[block]]
            sources, lenders = zip(*draws, strict=True)
            for predictions in context.redraw(columns, sources, lenders=lenders):
                yield functools.reduce(Predictions.with_caveat, caveats, predictions)
