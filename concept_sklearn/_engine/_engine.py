"""The one place that turns a change of some columns into predictions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from .._data import Sample, Table, fill_columns, redraw_columns
from .._libraries import Predictor, has_own_code
from .._model import ModelView, offset_term, own_predictions, takes_offset_itself
from .._support.cache import Cache
from .._support.errors import UndefinedScore, Unsupported, require
from .._support.jit import failure_of
from .._support.parallel import SERIAL
from .._task import Predictions, Task, predictions_of
from ._choice import Choice


class PredictionEngine:
    """Predicts changed copies of the ``test`` rows, by a fast path or else by the model itself.

    ``donors`` are the rows that lend values, starting with the test rows. ``choose`` sets up a
    path for them, and ``view`` inspects the model. Both are costly, so they are called on first
    need. Every prediction includes the test rows' offset: see `offset_term` for ``replaces_start``.
    Without ``may_derive``, the model's own methods give each output of rows that no path serves.
    """

    def __init__(
        self,
        model: Predictor,
        task: Task,
        test: Sample,
        donors: Sample,
        choose: Callable[[], Choice],
        *,
        view: Callable[[], ModelView],
        replaces_start: bool = True,
        may_derive: bool = False,
    ) -> None:
        self.model, self.task, self.test, self.donors = model, task, test, donors
        self._choose, self._view, self._replaces_start = choose, view, replaces_start
        self._may_derive = may_derive
        self._cache = Cache()
        self._fallbacks: set[str] = set()

    def _choice(self) -> Choice:
        return self._cache.get("choice", self._choose_with_offset)

    def _choose_with_offset(self) -> Choice:
        """A fast path adds the offset to the raw output, so the model must be seen to do so too."""
        choice = self._choose()
        if choice.path is not None and self.test.offset is not None:
            try:
                self._offset_term()
            except UndefinedScore:
                return Choice(None, ["the model applies its offset in a way of its own"])
        return choice

    def describe(self) -> tuple[str, str]:
        """Return the name of the path that ran, and why no faster one did."""
        choice = self._cache.peek("choice")
        if choice is None:
            choice = Choice(None, ["this strategy does not predict changed rows"])
        name = "native" if choice.path is None else choice.path.name
        return name, "; ".join([*choice.reasons, *sorted(self._fallbacks), *failure_of("AUC")])

    def predict(self, X: Table, model: Predictor | None = None) -> Predictions:
        """Return what the model, or another like it, says about a changed copy of the test rows."""
        if model is None:
            model = self.model
        is_other, offset = model is not self.model, self.test.offset
        if offset is None:
            return predictions_of(model, self.task, X) if is_other else self._with_one_call(X)
        if takes_offset_itself(model, self.task):
            view = ModelView.inspect(model, self.task, X) if is_other else self._view()
            return own_predictions(view, X, offset)
        if not is_other:
            return self._view().from_raw(self.with_offset(self._view().raw(X)))
        view, raw = ModelView.inspect(model, self.task, X).checked_on(X, SERIAL)
        term = offset_term(view, replace(self.test, X=X), self._replaces_start)
        return view.from_raw(raw + term)

    def _with_one_call(self, X: Table) -> Predictions:
        """Ask the model for one output, and derive those that were seen to follow from it."""
        real = predictions_of(self.model, self.task, X)
        if not self._may_derive or len(real.methods) == 1 or has_own_code(self.model):
            return real
        view = self._view()
        derived = cache(lambda: view.from_raw(view.raw(X)))

        def compute(method: str) -> np.ndarray:
            return derived()[method] if method in view.derived_methods else real[method]

        return Predictions(compute, real.methods, real.subject)

    def with_offset(self, raw: np.ndarray) -> np.ndarray:
        """Return the model's raw output for the test rows, with their offset added."""
        if self.test.offset is None:
            return raw
        return raw + self._offset_term()

    def _offset_term(self) -> np.ndarray:
        return self._cache.get(
            "offset", lambda: offset_term(self._view(), self.test, self._replaces_start)
        )

    def baseline(self) -> Predictions:
        """Return the predictions for the unchanged rows."""
        path = self._choice().path
        if path is None:
            return self.predict(self.test.X)
        return path.from_raw(self.with_offset(path.base[: self.test.n_rows]))

    def redraw(
        self, columns: np.ndarray, donors: np.ndarray, lenders: np.ndarray
    ) -> Iterator[Predictions]:
        """Yield predictions with these columns taken from donor rows, once per repeat.

        ``donors`` is (repeats, rows), or (repeats, columns, rows) if each column has its own.
        ``lenders`` (repeats, rows) holds the row that the interval credits with each draw.
        """
        path = self._choice().path
        if path is None:
            copies = (redraw_columns(self.test.X, columns, rows, self.donors.X) for rows in donors)
            repeats = map(self.predict, copies)
        else:
            misread = path.misread(columns, donors)
            repeats = map(
                path.from_raw, map(self.with_offset, path.redraw(columns, donors, misread))
            )
        for predictions, rows in zip(repeats, lenders, strict=True):
            yield replace(predictions, donors=rows)

    def fill(self, columns: np.ndarray, values: Sequence[object]) -> Predictions:
        """Return the predictions with each of these columns set to one value."""
        path = self._choice().path
        if path is not None:
            try:
                raw = path.fill(columns, values, self.test.n_rows)
                self._check_own_rules(raw, columns, values)
                return path.from_raw(self.with_offset(raw))
            except Unsupported as reason:
                self._fallbacks.add(str(reason))
        return self.predict(fill_columns(self.test.X, columns, values))

    def _check_own_rules(
        self, raw: np.ndarray, columns: np.ndarray, values: Sequence[object]
    ) -> None:
        """A user's code may have a rule for these values, such as for a missing one."""
        if has_own_code(self.model):
            real = predictions_of(self.model, self.task, fill_columns(self.test.X, columns, values))
            require(
                not self._view().departures(raw, real),
                "the model itself predicted filled rows, for which it has a rule of its own",
            )
