"""The predictions for the unchanged rows, each from a model that was not fitted on it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from .._data import Sample
from .._engine import Choice, PredictionEngine
from .._libraries import Predictor
from .._model import ModelView
from .._support.parallel import SERIAL
from .._task import Predictions, Task, take_predictions

# Of any two rows, each trains the model that scores the other. That at most doubles a variance.
FOLD_DEPENDENCE = 2


@dataclass(frozen=True)
class HeldOut:
    rows: np.ndarray
    """Positions in the evaluation's sample, fold after fold. Repeated splits list a row again."""
    folds: np.ndarray
    """The number of the fold behind each prediction."""
    predictions: Predictions

    @classmethod
    def joined(cls, rows: Sequence[np.ndarray], parts: Sequence[Predictions]) -> HeldOut:
        def compute(method: str) -> np.ndarray:
            return np.concatenate([part[method] for part in parts])

        methods = [m for m in parts[0].methods if all(m in part.methods for part in parts)]
        folds = np.repeat(np.arange(len(rows)), [len(each) for each in rows])
        return cls(np.concatenate(rows), folds, Predictions(compute, methods))

    def among(self, is_kept: np.ndarray) -> HeldOut:
        """Return those of some rows. ``is_kept`` has a value for each row of the sample."""
        chosen = np.flatnonzero(is_kept[self.rows])
        predictions = take_predictions(self.predictions, chosen)
        return HeldOut(self.rows[chosen], self.folds[chosen], predictions)

    @property
    def variance_factor(self) -> int:
        return FOLD_DEPENDENCE if self.folds[-1] > 0 else 1


def intact_predictions(
    model: Predictor, task: Task, sample: Sample, replaces_start: bool
) -> Predictions:
    """Return the model's own predictions, with the sample's offset. They are computed at once."""

    @cache
    def view() -> ModelView:
        return ModelView.inspect(model, task, sample.X).checked_on(sample.X, SERIAL)[0]

    engine = PredictionEngine(
        model,
        task,
        sample,
        sample,
        choose=lambda: Choice(None, []),
        view=view,
        replaces_start=replaces_start,
    )
    predictions = engine.baseline()
    values = {method: predictions[method] for method in predictions.methods}
    return Predictions(values.__getitem__, tuple(values))
