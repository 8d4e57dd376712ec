"""Signs that a model is scored on rows that it was fitted on, or not as it was fitted."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._data import Sample, Table, column, row_hashes
from ._folds import FoldRows
from ._sketch import repeated_share, rounded_row_hashes
from ._state import FitDesign, FittedState

# A smaller share of leaked rows moves no score by much, and real data sets often have a few.
_LEAST_SHARE_OF_COPIES = 0.02
_LEAST_SHARE_OF_TRAINING_ROWS = 0.1
# Columns that go together give more equal rows than independent ones would, so this is generous.
_TIMES_CHANCE = 10

_ADVICE = (
    "training rows, given to fit, so they flatter the model and whatever it memorised. Pass rows "
    "that it has not seen, or none to cross-fit. To explain a model that was already fitted, wrap "
    "it in sklearn.frozen.FrozenEstimator, or fit trains it anew."
)


def find_training_rows(state: FittedState, given: Sample, scored: Sample) -> str | None:
    """Return a warning if the model was trained on many of the ``given`` rows that are scored."""
    if state.trainer is not None and (training := state.sample) is not None:
        hashes = state.cache.get(rounded_row_hashes, lambda: rounded_row_hashes(training.X))
        return _training_rows_among(rounded_row_hashes(scored.X), hashes[training.has_weight()])
    if (sketch := state.sketch) is None:
        return None
    if sketch.is_of(given):
        return f"These are the model's {_ADVICE}"
    share, error = sketch.share_among(rounded_row_hashes(scored.X))
    if share < sketch.repeated_share + 3 * error + _LEAST_SHARE_OF_TRAINING_ROWS:
        return None
    return f"About {share:.0%} of these rows are among the model's {_ADVICE}"


def find_other_leaks(
    state: FittedState, scored: Sample, splits: Sequence[FoldRows] | None
) -> str | None:
    """Return a warning about groups that were trained on, or with ``splits`` about copies."""
    if state.trainer is None or (training := state.sample) is None:
        return None
    if splits:
        hashes = state.cache.get(row_hashes, lambda: row_hashes(training.X))
        return _copies_across_folds(scored, hashes, splits)
    # A ranker's queries are often numbered from 0 in every set of rows.
    if splits is None and training.groups is not None and state.task.kind != "ranking":
        return _training_groups_among(scored.groups, training.groups[training.has_weight()])
    return None


def differences_in_design(design: FitDesign, scored: Sample) -> list[str]:
    found = []
    if design.has_groups and scored.groups is None:
        found.append(
            "fit was given groups, but these rows have none, so they count as independent and "
            "intervals may be too narrow. Pass groups."
        )
    if design.offset == "unused" and scored.offset is not None:
        found.append(
            "The model was fitted without an offset, but one is added to every scored prediction, "
            "so the scores are not those of its own predictions. Leave offset out, or fit with it."
        )
    return found


def _training_groups_among(given: np.ndarray | None, training: np.ndarray) -> str | None:
    """Return a warning if many of the given rows belong to groups that were trained on."""
    if given is None:
        return None
    share = pd.Series(given).isin(training).mean()
    if share < _LEAST_SHARE_OF_TRAINING_ROWS:
        return None
    return (
        f"{share:.0%} of these rows belong to groups that were also given to fit, so scores and "
        "drops may be higher than for new groups. To measure those, pass rows of other groups."
    )


def _training_rows_among(given: np.ndarray, training: np.ndarray) -> str | None:
    """Return a warning if more of the given row hashes are in training than chance explains."""
    if np.array_equal(given, training):
        return f"These are the model's {_ADVICE}"
    share = np.isin(given, training).mean()
    by_chance = repeated_share(training)
    noise = 3 * np.sqrt(by_chance * (1 - by_chance) / len(given))
    if share < by_chance + noise + _LEAST_SHARE_OF_TRAINING_ROWS:
        return None
    return f"{share:.0%} of these rows are among the model's {_ADVICE}"


def _copies_across_folds(
    scored: Sample, training_hashes: np.ndarray, splits: Sequence[FoldRows]
) -> str | None:
    """Return a warning if many scored rows have a copy among their fold's training rows."""
    hashes = row_hashes(scored.X)
    has_copy = [np.isin(hashes[split.test], training_hashes[split.train]) for split in splits]
    share = np.concatenate(has_copy).mean()
    if share < _LEAST_SHARE_OF_COPIES or not _are_copies(scored, hashes):
        return None
    return (
        f"{share:.0%} of the scored rows have identical copies in another fold, far more than "
        "chance explains. The folds' models have seen them, so scores and drops are too high. "
        "Drop the duplicates, oversample inside a Pipeline, or give the copies one label in groups."
    )


def _are_copies(sample: Sample, hashes: np.ndarray) -> bool:
    """Tell copies from rows that are equal because their columns have few values."""
    if _chance_of_a_match(hashes) <= _TIMES_CHANCE * _chance_of_equal_rows(sample.X):
        return False
    # Copies share their target too. Rows that are equal by chance often do not.
    if sample.y is None:
        return True
    targets = row_hashes(pd.DataFrame(sample.y))
    with_targets = pd.util.hash_array(hashes) ^ targets
    equal_rows_differ = 1 - _chance_of_a_match(with_targets) / _chance_of_a_match(hashes)
    any_rows_differ = 1 - _chance_of_a_match(targets)
    return equal_rows_differ * _TIMES_CHANCE <= any_rows_differ


def _chance_of_equal_rows(X: Table) -> float:
    """Return the chance that two rows are equal, if the columns were independent."""
    chance = 1.0
    for j in range(X.shape[1]):
        chance *= _chance_of_a_match(row_hashes(column(X, j).to_frame()))
    return chance


def _chance_of_a_match(hashes: np.ndarray) -> float:
    """Return the share of all pairs of rows that are equal."""
    counts = np.unique(hashes, return_counts=True)[1].astype(float)
    return float((counts * (counts - 1)).sum() / (len(hashes) * (len(hashes) - 1)))
