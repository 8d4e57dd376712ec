"""The one place that turns a change of some columns into predictions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from .._data import Sample, fill_columns, redraw_columns
from .._model import Predictions, Predictor, Task, predictions_of
from .._support.cache import Cache
from .._support.errors import Unsupported
from ._choice import Choice


class PredictionEngine:
    """Predicts changed copies of the ``test`` rows, by a fast path or else by the model itself.

    ``donors`` are the rows that lend values, starting with the test rows. ``choose`` sets up a
    path for them. It is costly, so it is called on first need.
    """

    def __init__(
        self,
        model: Predictor,
        task: Task,
        test: Sample,
        donors: Sample,
        choose: Callable[[], Choice],
    ) -> None:
        self.model, self.task, self.test, self.donors = model, task, test, donors
        self._choose = choose
        self._cache = Cache()
        self._fallbacks: set[str] = set()

    def _choice(self) -> Choice:
        return self._cache.get("choice", self._choose)

    def describe(self) -> tuple[str, str]:
        """Return the name of the path that ran, and why no faster one did."""
        choice = self._cache.peek("choice")
        if choice is None:
            return "native", "this strategy does not predict changed rows"
        name = "native" if choice.path is None else choice.path.name
        return name, "; ".join([*choice.reasons, *sorted(self._fallbacks)])

    def baseline(self) -> Predictions:
        """Return the predictions for the unchanged rows."""
        path = self._choice().path
        if path is None:
            return predictions_of(self.model, self.task, self.test.X)
        return path.view.from_raw(path.base[: self.test.n_rows])

    def redraw(self, columns: np.ndarray, donors: np.ndarray) -> Iterator[Predictions]:
        """Yield predictions with these columns taken from each array of donor rows in turn."""
        path = self._choice().path
        if path is None:
            for rows in donors:
                changed = redraw_columns(self.test.X, columns, rows, self.donors.X)
                yield replace(predictions_of(self.model, self.task, changed), donors=rows)
            return
        for rows, raw in zip(donors, path.redraw(columns, donors), strict=True):
            yield replace(path.view.from_raw(raw), donors=rows)

    def fill(self, columns: np.ndarray, values: Sequence[object]) -> Predictions:
        """Return the predictions with each of these columns set to one value."""
        path = self._choice().path
        if path is not None:
            try:
                return path.view.from_raw(path.fill(columns, values, self.test.n_rows))
            except Unsupported as reason:
                self._fallbacks.add(str(reason))
        return predictions_of(self.model, self.task, fill_columns(self.test.X, columns, values))
