"""Signs that a model is scored on rows that it was fitted on, or not as it was fitted."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._data import Sample
from ._folds import FoldRows
from ._sketch import repeated_share, rounded_row_hashes
from ._state import FitDesign, FittedState

# A smaller share of leaked rows moves no score by much, and real data sets often have a few.
_LEAST_SHARE_OF_TRAINING_ROWS = 0.1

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


def find_training_groups(state: FittedState, scored: Sample) -> str | None:
    """Return a warning if many of the new rows belong to groups that were trained on."""
    training = state.sample
    if state.trainer is None or training is None or training.groups is None:
        return None
    # A ranker's queries are often numbered from 0 in every set of rows.
    if scored.groups is None or state.task.kind == "ranking":
        return None
    share = pd.Series(scored.groups).isin(training.groups[training.has_weight()]).mean()
    if share < _LEAST_SHARE_OF_TRAINING_ROWS:
        return None
    return (
        f"{share:.0%} of these rows belong to groups that were also given to fit, so scores and "
        "drops may be higher than for new groups. To measure those, pass rows of other groups."
    )


def describe_copies(
    copies: np.ndarray, counted: np.ndarray, splits: Sequence[FoldRows]
) -> list[str]:
    """Say that the scored rows have copies, and whether the ``splits`` part them."""
    scored = copies[counted]
    is_seen = [np.isin(scored[split.test], copies[split.train]) for split in splits]
    if any(each.any() for each in is_seen):
        return [
            f"{np.concatenate(is_seen).mean():.0%} of the scored rows have identical copies "
            "in their fold's training rows, so scores and drops are too high. Drop the duplicates, "
            "oversample inside a Pipeline, or pass a number as cv and give copies one group."
        ]
    n_repeats = len(scored) - len(np.unique(scored))
    if not n_repeats:
        return []
    return [
        f"{n_repeats:,} of {len(scored):,} rows are identical copies of others. Folds and "
        "intervals take a row with its copies as one group, but every copy counts in the scores. "
        "If that is not meant, drop the duplicates, or oversample inside a Pipeline."
    ]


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
