"""What every attribution method provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from .._data import Binding, Schema, Table
from .._model import ModelView
from .._support.errors import Skipped
from .._support.stored import State, Stored
from .._support.types import Engine

BLOCK_CELLS = 2**22
"""The size of a working array: 32 MB of floats, enough to make the cost of a call negligible."""


@dataclass
class Reference:
    """The rows that fix the expected value, and the settings for fitting a method."""

    X: Table
    weights: np.ndarray | None = None
    seed: int = 0
    engine: Engine = "auto"
    binding: Binding | None = None
    """The concepts. Without them, each column stands alone."""
    groups: np.ndarray | None = None


class Trial(NamedTuple):
    """What a route gives for a few rows. Together, the two must make up the model's output."""

    values: np.ndarray
    expected_value: np.ndarray


@dataclass(eq=False)
class Route(ABC):
    """One way to compute a method's values for one fitted model.

    The fields that a subclass adds are what it measures from. They are stored, so they are plain
    data and keep their names.
    """

    view: ModelView
    binding: Binding | None

    name: ClassVar[str]
    kind: ClassVar[str]
    """What it is stored as."""
    always_adds_up: ClassVar[bool] = False
    """Whether its values add up by construction, so that it needs no trial."""
    needs_rounding: ClassVar[bool] = False
    """Whether another route gives the same values, apart from their last bits."""
    explains_features: ClassVar[bool] = False
    """Whether it explains the final estimator's features, which may mix raw columns."""

    def to_stored(self) -> State:
        own = fields(self)[len(fields(Route)) :]
        return {"kind": self.kind} | {field.name: getattr(self, field.name) for field in own}

    def origin(self) -> np.ndarray:
        """Return the expected value, one per output. A route that overrides `trial` need not."""
        raise NotImplementedError

    @abstractmethod
    def values(self, X: Table, Z: Table, n_rows: int) -> np.ndarray:
        """Return contributions (rows, raw columns, outputs).

        If the route `explains_features`, the mixed ones follow the columns: see `Sources.slots`.
        X is one block of a job of ``n_rows`` rows, and Z is X encoded.
        """

    def values_at(self, level: int | None, X: Table, Z: Table, n_rows: int) -> np.ndarray:
        """As `values`, but only their sums for the nodes down to this depth need be right."""
        return self.values(X, Z, n_rows)

    def trial(self, X: Table, Z: Table) -> Trial:
        return Trial(self.values(X, Z, X.shape[0]), self.origin())

    def row_limit(self, level: int | None = None) -> int | None:
        """How many rows a report can afford to explain, down to ``level``. None means all."""
        return None

    def details(self) -> dict[str, Any]:
        """What a report's ``meta`` says about this route."""
        return {}


class BaseAttribution(Stored, BaseEstimator, ABC):
    name: ClassVar[str]
    has_equivalent_routes: ClassVar[bool] = True
    """Whether a later route can stand in for an earlier one on some rows."""

    def _settled(self, schema: Schema) -> BaseAttribution:
        """Check the parameters against X's columns, and return what the explainer should keep."""
        return self

    def _explained(self, view: ModelView) -> ModelView:
        """Return the view whose raw output is explained."""
        return view

    @abstractmethod
    def _routes(self, view: ModelView, reference: Reference) -> Iterator[Route | Skipped]:
        """Yield the routes, best first."""
