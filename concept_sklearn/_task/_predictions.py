"""A model's answers for some rows, with what is known about how they came about."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from .._data import Table, concat_rows, take_rows
from .._libraries import Predictor, safe_to_pass
from ._task import Task

NO_DONOR = -1


@dataclass(frozen=True, eq=False)
class Caveat:
    """What a reader should know about a drop. It goes to the table's ``note`` and to ``meta``.

    A strategy attaches one with `Predictions.with_caveat`.

    Parameters
    ----------
    text : str
        A sentence without its full stop.
    columns : sequence of int, optional
        The positions of the columns that it is about. Their names are listed after the text.
    warns : bool, default False
        Whether to raise a warning too.
    about : {"drop", "interval", "p_value"}, default "drop"
        What is in doubt. A caveat about the interval or the p-value is left out of tables that
        have none. One about the p-value also makes that NaN.

    Examples
    --------
    >>> import concept_sklearn as cs
    >>> from sklearn.linear_model import RidgeClassifier
    >>> class Zero(cs.BaseAblation):
    ...     def ablate(self, context, columns, rng):
    ...         predictions = context.fill(columns, [0] * len(columns))
    ...         yield predictions.with_caveat(cs.Caveat("Zero may be a real value", columns))
    >>> X, y, graph = cs.datasets.load_breast_cancer()
    >>> explainer = cs.ConceptExplainer(RidgeClassifier(), graph, cv=0.5).fit(X, y)
    >>> explainer.outage("mean radius", ablation=Zero())["note"].item()
    "Zero may be a real value: 'mean radius'"
    """

    text: str
    columns: Sequence[int] | np.ndarray = ()
    warns: bool = False
    about: Literal["drop", "interval", "p_value"] = "drop"


class Subject(NamedTuple):
    """The real model and rows behind some predictions, for a scorer that calls the model itself."""

    model: Predictor
    rows: Callable[[], Table]


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """A model's answers for the rows that are scored.

    A strategy gets them from its `AblationContext`, and yields one per repeat. It need not look
    inside, but can: ``predictions["predict_proba"]`` gives that array, computed on first use. A
    classifier's ``"predict"`` holds positions in ``classes_``.

    Attributes
    ----------
    methods : collection of str
        The names of the model's methods whose answers are available.
    """

    _compute: Callable[[str], np.ndarray]
    methods: Collection[str]
    subject: Subject | None = None
    # Where values were redrawn, the donor row from which each row took them, or NO_DONOR.
    donors: np.ndarray | None = None
    caveats: tuple[Caveat, ...] = ()
    _values: dict[str, np.ndarray] = field(default_factory=dict)
    # Known where a strategy chose the rows itself, and so may have chosen too few or too many.
    n_rows: int | None = None

    def __getitem__(self, method: str) -> np.ndarray:
        if method not in self.methods:
            raise ValueError(f"{method} is not available for this model and strategy")
        if method not in self._values:
            self._values[method] = self._compute(method)
        return self._values[method]

    def check_rows(self, n_rows: int) -> None:
        """Raise unless these are for so many rows. NumPy would silently spread one over all."""
        if self.n_rows not in (None, n_rows):
            raise ValueError(
                f"A strategy gave predictions for {self.n_rows} rows, where {n_rows} are scored. "
                "Pass context.predict one row for each row of context.X, in the same order."
            )

    def with_caveat(self, caveat: Caveat) -> Predictions:
        """Return the same predictions with one more caveat."""
        return replace(self, caveats=(*self.caveats, caveat))

    def where(self, is_kept: np.ndarray, other: Predictions) -> Predictions:
        """Return these predictions for the rows where ``is_kept``, and ``other`` for the rest."""
        n_rows = len(is_kept)
        self.check_rows(n_rows)
        other.check_rows(n_rows)
        chosen = np.arange(n_rows) + n_rows * ~is_kept  # positions in the two, stacked

        def compute(method: str) -> np.ndarray:
            return np.concatenate([self[method], other[method]])[chosen]

        subject, ours, theirs = None, self.subject, other.subject
        if ours is not None and theirs is not None and ours.model is theirs.model:
            subject = Subject(
                ours.model, lambda: take_rows(concat_rows([ours.rows(), theirs.rows()]), chosen)
            )
        methods = [method for method in self.methods if method in other.methods]
        donors = None
        if self.donors is not None or other.donors is not None:
            kept = NO_DONOR if self.donors is None else self.donors
            rest = NO_DONOR if other.donors is None else other.donors
            donors = np.where(is_kept, kept, rest)
        caveats = (*self.caveats, *other.caveats)
        return Predictions(compute, methods, subject, donors, caveats, n_rows=n_rows)


def take_predictions(predictions: Predictions, rows: np.ndarray) -> Predictions:
    """Return the predictions of the rows at these positions."""
    subject, whole = None, predictions.subject
    if whole is not None:
        subject = Subject(whole.model, lambda: take_rows(whole.rows(), rows))
    return Predictions(lambda method: predictions[method][rows], predictions.methods, subject)


def predictions_of(model: Predictor, task: Task, X: Table, **per_row: np.ndarray) -> Predictions:
    """Return what the model itself says about these rows."""

    def compute(method: str) -> np.ndarray:
        values = task.answer(model, method, X, **per_row)
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
        if method == "predict" and task.classes is not None:
            return task.positions_of(values)
        if method == "predict_proba" and values.ndim == 1:
            return np.column_stack([1 - values, values])
        return values

    methods = [method for method in task.methods if task.is_served_by(model, method)]
    return Predictions(compute, methods, Subject(model, lambda: safe_to_pass(model, X)))
