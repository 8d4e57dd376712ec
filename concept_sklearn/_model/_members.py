"""A model as members, each with a view of its own, and a head that combines their outputs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array

from .._data import Table
from .._libraries import Answers, Head, agrees, has_head, is_unaltered, read_head, wrappers_of
from .._support.errors import Unsupported, reason_to_record, require
from .._task import predictions_of, task_of
from ._outputs import call, in_outputs
from ._view import ModelView

_NOT_REPRODUCED = "its members' outputs do not reproduce the model on these rows"
_ALTERED = "{} is a subclass, or has prediction code of its own"


def has_members(view: ModelView) -> bool:
    """A classifier that is explained in probability counts too: its link is the head."""
    return has_head(view.final) or not view.output.is_additive


@dataclass(frozen=True, eq=False)
class Members:
    whole: ModelView
    views: Sequence[ModelView]
    """Each takes the user's rows, and passes them through the steps of the whole model too."""
    head: Head

    @classmethod
    def inspect(cls, whole: ModelView, X: Table) -> Members:
        """Find out how each member works. Raise `Unsupported` if that cannot be told."""
        # A user's rule may apply to changed rows only, which no check of the given rows would show.
        require(is_unaltered(whole.model), _ALTERED.format("the model"))
        has_one_target = whole.task.output is None and whole.task.n_outputs == 1
        require(has_one_target, "the members of a model with several targets are not read")
        if whole.output.is_additive:
            head = read_head(whole.final)
        else:
            head = Head([whole.final], lambda method, members: next(iter(members))(method))
        for member in head.members:
            name = type(wrappers_of(member)[-1]).__name__
            require(is_unaltered(member), _ALTERED.format(f"the member {name}"))

        views = []
        try:
            for k, member in enumerate(head.members):
                steps = list(whole.steps)
                if head.columns is not None:
                    steps.append(_ColumnPicker(head.columns[k]))
                model = Pipeline([(str(j), step) for j, step in enumerate([*steps, member])])
                views.append(ModelView.inspect(model, task_of(model, X), X))
        except Exception as error:  # a member may need what only the whole model does to its rows
            reason = f"a member cannot be called on its own: {reason_to_record(error)}"
            raise Unsupported(reason) from error
        return cls(whole, views, head)

    def combine(self, raws: Iterable[np.ndarray], method: str | None = None) -> np.ndarray:
        """Turn each member's raw output (rows, outputs) into the whole model's, or a method's."""
        pairs = zip(self.views, raws, strict=True)
        return self._apply_head((partial(_derived, *pair) for pair in pairs), method)

    def check_head(self, X: Table, method: str | None = None) -> None:
        """Raise `Unsupported` unless the members' own answers lead to the whole model's."""
        whole = self.whole
        expected = call(whole.final, method or whole.output.source, whole.encode(X), whole.task)
        try:
            combined = self._apply_head((partial(_asked, view, X) for view in self.views), method)
        except ValueError as error:  # such as a member that was fitted on fewer classes
            raise Unsupported(_NOT_REPRODUCED) from error
        require(agrees(combined, expected), _NOT_REPRODUCED)

    def _apply_head(self, answers: Iterable[Answers], method: str | None) -> np.ndarray:
        method = method or self.whole.output.source
        # Callers write to the result, and a transformer's DataFrame gives a read-only array.
        values = np.require(self.head.combine(method, answers), float, "W")
        return in_outputs(values.reshape(len(values), -1), method, self.whole.task)


class _ColumnPicker(BaseEstimator):
    """A step that does what bagging does: it makes an array, and takes columns that may repeat."""

    def __init__(self, columns: np.ndarray) -> None:
        self.columns = columns

    def transform(self, X: Table) -> Table:
        cells = check_array(X, accept_sparse=["csr", "csc"], dtype=None, ensure_all_finite=False)
        return cells[:, self.columns]

    def _output_sources(self) -> np.ndarray:
        """Tell the lineage each output's column."""
        return self.columns


def _asked(view: ModelView, X: Table, method: str) -> np.ndarray:
    """Return what a member's method gives, in the form of `Answers`."""
    require(
        method in view.derived_methods,
        f"{method} of the member {type(view.final).__name__} does not follow from its scores",
    )
    values = predictions_of(view.model, view.task, X)[method]
    return in_outputs(values.reshape(len(values), -1), method, view.task)


def _derived(view: ModelView, raw: np.ndarray, method: str) -> np.ndarray:
    """As `_asked`, from the member's raw output."""
    if method == "predict_proba":  # without the column that a second class would repeat
        assert view.output.link is not None
        return view.output.link(raw.astype(view.output.float_type, copy=False))
    return view.from_raw(raw)[method].reshape(len(raw), -1)
