"""Contributions from models that were not fitted on the rows that they explain.

A model that has memorised its rows repeats their labels through any column, noise included. Rows
whose labels differ then seem to differ in every concept.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .._data import take_rows
from .._support.errors import UndefinedScore, Unsupported, reason_to_record
from .._support.numbers import sample_rows
from .._support.parallel import Workers
from ..attribution import Attributor, Contributions
from ._folds import Common, Fold

# Every model is centred on the same rows, so most of their sampling error cancels.
_CENTRING_ROWS = 256


@dataclass(frozen=True)
class OutOfFold:
    rows: np.ndarray
    centred: Contributions
    """Shifted, so that all folds measure from the fitted model's centre."""
    folds: np.ndarray
    """For each of the rows, the position of its attributor and its shift."""
    attributors: Sequence[Attributor]
    """The folds', and then the fitted model's, for rows that no fold held out."""
    shifts: np.ndarray


def out_of_fold(
    rows: np.ndarray,
    fitted: Attributor,
    common: Common,
    fit_folds: Callable[[], Sequence[Fold]],
    workers: Workers,
    routes_used: set[str],
) -> OutOfFold:
    """Return these rows' contributions, each from the fold that held the row out.

    They have the scale and the centre of ``fitted``, which explains the model of all rows. Raises
    `Unsupported`, with the reason, if the folds' models cannot stand in for that one.
    """
    sample = common.sample
    # No more than a block, which respects both memory and a slow route's budget.
    n_centring = min(_CENTRING_ROWS, fitted.row_blocks(len(rows))[0].stop)

    def centre_of(attributor: Attributor) -> np.ndarray:
        values = attributor.values(centring.X, None, workers, len(rows), routes_used)
        return np.average(values, axis=0, weights=centring.weights)

    try:
        folds = fit_folds()
        accepted = rows[np.isin(rows, folds[0].donors)]
        centring = sample.take(
            accepted[sample_rows(len(accepted), n_centring, common.settings.seed)]
        )
        attributors = workers.threads(lambda fold: _attributor_of(fold, common), folds)
        centres = [centre_of(attributor) for attributor in attributors]
    except UndefinedScore as reason:
        raise Unsupported(str(reason)) from reason
    except Exception as error:  # each library refuses rows with exceptions of its own
        what = "Fitting or explaining the folds"
        cause = reason_to_record(error, warn_about=what)
        raise Unsupported(f"{what} raised an error: {cause}.") from error
    _check_scales(fitted, attributors)

    # A fold measures from its own training rows. The held-out rows' distance from those would
    # count twice: with two groups, each would be measured from the other.
    centre = centre_of(fitted)
    shifts = [centre - own_centre for own_centre in centres]
    # A row that its fold's model refuses is left to the fitted one.
    attributors.append(fitted)
    shifts.append(np.zeros_like(centre))
    fold_of_row = np.full(sample.n_rows, len(folds))
    for fold in folds:
        fold_of_row[fold.test] = fold.number

    def explain(positions: np.ndarray) -> np.ndarray:
        values = np.empty((len(positions), *centre.shape))
        for number, attributor in enumerate(attributors):
            is_own = fold_of_row[positions] == number
            if is_own.any():
                X = take_rows(sample.X, positions[is_own])
                own = attributor.values(X, None, workers, len(rows), routes_used)
                values[is_own] = own + shifts[number]
        return values

    def read() -> Iterator[tuple[slice, np.ndarray]]:
        with workers.progress(len(rows), "Explaining rows out of fold") as advance:
            for block in attributors[0].row_blocks(len(rows)):
                yield block, explain(rows[block])
                advance(block.stop - block.start)

    explained = sample.take(rows)
    n_columns, n_outputs = centre.shape
    centred = Contributions(
        shape=(len(rows), n_columns, n_outputs),
        read=read,
        weights=explained.weights,
        classes=fitted.output_names(),
        groups=explained.group_codes(),
    )
    return OutOfFold(rows, centred.kept(), fold_of_row[rows], attributors, np.array(shifts))


def _attributor_of(fold: Fold, common: Common) -> Attributor:
    training = common.training(fold.train)
    assert training is not None
    view = fold.inspected(common)
    # Contributions are computed as a table reads them, which is too late to find a refused row.
    view.raw(take_rows(common.sample.X, fold.test))
    return common.settings.attributor(view, training.sample, common.binding)


def _check_scales(fitted: Attributor, of_folds: Sequence[Attributor]) -> None:
    """A search may choose another kind of model in a fold, such as a forest for a booster."""
    for attributor in of_folds:
        if attributor.scale != fitted.scale:
            raise Unsupported(
                f"A fold's model is explained on the scale {attributor.scale!r}, and the fitted "
                f"model on {fitted.scale!r}. Pass rows that the model has not seen."
            )
