"""Predicting by taking contributions out of the model's output."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._data import Table
from .._model import ModelView
from .._support.parallel import SERIAL
from .._task import Predictions
from ..attribution import Attributor, Contributions


@dataclass(frozen=True, eq=False)
class Additive:
    view: ModelView
    """Its link leads from ``raw`` to the model's response."""
    values: np.ndarray
    """Contributions (rows, columns, outputs). Of two classes, they point to the second."""
    raw: np.ndarray
    """The output (rows, outputs) that they add up to."""

    @classmethod
    def of_rows(
        cls,
        view: ModelView,
        attributor: Attributor,
        X: Table,
        contributions: Contributions | None = None,
    ) -> Additive:
        """``contributions`` are those of X, if they are known."""
        if contributions is None:
            contributions = Contributions.of_model(attributor, X, SERIAL)
        if attributor.scale != view.output.scale:  # another was asked for
            view = attributor.view
        # An attributor points to pos_label. Its sign turns that back to the raw output's class.
        values = contributions.collect(lambda block: attributor.sign * block)
        return cls(view, values, view.raw(X).astype(float))

    def take(self, rows: np.ndarray) -> Additive:
        if len(rows) == len(self.raw):  # sorted positions, so all of them
            return self
        return Additive(self.view, self.values[rows], self.raw[rows])

    def without(self, columns: np.ndarray) -> Predictions:
        raw = self.raw - self.values[:, columns].sum(axis=1)
        plain = self.view.from_raw(raw)
        if self.view.output.scale != "probability":
            return plain

        # What is left of a probability can leave [0, 1]. Rankings use it as is; the rest clip it.
        def compute(method: str) -> np.ndarray:
            if method == "decision_function":
                return raw[:, 0] if self.view.task.is_binary else raw
            if method == "predict":
                return plain[method]
            clipped = plain[method].clip(0, 1)
            return clipped / clipped.sum(axis=1, keepdims=True)

        methods = list(plain.methods)
        if self.view.task.is_binary and "predict_proba" in methods:
            methods.append("decision_function")
        return Predictions(compute, methods)
