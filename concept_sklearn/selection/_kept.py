"""Taking the kept columns from rows that may no longer have the others."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._data import (
    ModelText,
    Schema,
    Table,
    TableLike,
    as_table,
    check_same_columns,
    check_width,
    hide_levels,
    labels_of,
    put_columns,
    rare_levels,
    take_columns,
    take_rows,
    with_index_of,
    with_levels,
)
from .._support.stored import State, Stored


class KeptColumns:
    """The step in front of a model that was fitted without some columns.

    ``filler`` is one row of full width, for a model that must still be handed every column.
    """

    def __init__(
        self,
        X: Table,
        dropped: np.ndarray,
        filler: Table | None = None,
        groups: np.ndarray | None = None,
    ) -> None:
        self.labels, self.n_columns = labels_of(X), X.shape[1]
        self.positions = np.setdiff1d(np.arange(self.n_columns), dropped)
        kept = self._kept_labels()
        self.schema = Schema(take_columns(X, self.positions), kept, groups)
        self.filler = filler
        self.unread: list[int] = []

    def note_unread(self, inputs: list[int]) -> None:
        """Record which of the model's inputs it never reads, as positions in X."""
        self.unread = self._output_sources()[inputs].tolist()

    def to_stored(self, model: object) -> State:
        filler, held = self.filler, ModelText(model)
        if isinstance(filler, pd.DataFrame):
            for j in np.flatnonzero(filler.dtypes == "category").tolist():
                values = filler.iloc[:, j]
                unused = [level for level in rare_levels(values) if level not in values.array]
                filler = with_levels(filler, j, hide_levels(values.dtype, unused, held))
        unread = np.flatnonzero(np.isin(self.positions, self.unread)).tolist()
        schema = self.schema.without_secrets(model, unread).to_stored()
        return vars(self) | {"schema": schema, "filler": filler}

    @classmethod
    def from_stored(cls, state: State) -> KeptColumns:
        kept = cls.__new__(cls)
        vars(kept).update({"unread": []} | state, schema=Schema.from_stored(state["schema"]))
        return kept

    def _kept_labels(self) -> list[Hashable] | None:
        return None if self.labels is None else [self.labels[j] for j in self.positions]

    def select(self, X: TableLike, owner: str) -> Table:
        """Return the kept columns as they are. A frame may lack any of the others."""
        X = as_table(X)
        labels, kept = labels_of(X), self._kept_labels()
        if labels is not None and self.labels is not None and kept is not None:
            still_needed = {*labels, *kept}
            check_same_columns([label for label in self.labels if label in still_needed], labels)
            place = {label: j for j, label in enumerate(labels)}
            return take_columns(X, [place[label] for label in kept])
        check_width(X, self.n_columns, owner)
        return take_columns(X, self.positions)

    def transform(self, X: TableLike) -> Table:
        """Return the rows as the model takes them."""
        X = as_table(X)
        # Without names only the width tells, and a lone column is more likely a mistake.
        is_named = labels_of(X) is not None and self.labels is not None
        has_kept_width = X.shape[1] == len(self.positions) and X.shape[1] > 1
        if is_named or not has_kept_width:
            X = self.select(X, "ConceptSelector")
        X = self.schema.conform(X, "ConceptSelector")
        if self.filler is None:
            return X
        filled = with_index_of(X, take_rows(self.filler, np.zeros(X.shape[0], dtype=int)))
        return put_columns(filled, self.positions, X)

    def _output_sources(self) -> np.ndarray:
        return self.positions if self.filler is None else np.arange(self.n_columns)


class KeepsColumns(SelectorMixin, Stored):
    """scikit-learn's selector, for any container and dtypes."""

    _kept: KeptColumns

    def _to_stored(self) -> State:
        state = super()._to_stored()
        if "_kept" in state:
            state["_kept"] = self._kept.to_stored(state.get("estimator_"))
        return state

    def _from_stored(self, state: State) -> None:
        if "_kept" in state:
            state["_kept"] = KeptColumns.from_stored(state["_kept"])
        super()._from_stored(state)

    def transform(self, X: TableLike) -> Table:
        """Return the kept columns, in X's kind of container. A frame need not have the others."""
        check_is_fitted(self)
        self._check_values(X)
        return self._kept.select(X, type(self).__name__)

    def _check_values(self, X: TableLike) -> None:
        """Any value can be passed on."""

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self._kept.n_columns), self._kept.positions)

    def _output_sources(self) -> np.ndarray:
        return self._kept.positions

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
