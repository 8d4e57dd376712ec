"""What every attribution method provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from .._model import ModelView


@dataclass
class Reference:
    """The rows that fix the expected value, and the settings for fitting a method."""

    X: Any
    weights: np.ndarray | None = None
    seed: int = 0
    engine: str = "auto"


class Route(ABC):
    """One way to compute a method's values for one fitted model."""

    name: str
    expected_value: np.ndarray

    @abstractmethod
    def values(self, X: Any, Z: Any, n_rows: int) -> np.ndarray:
        """Return contributions (rows, raw columns, outputs).

        X is one block of a job of ``n_rows`` rows, and Z is X encoded.
        """

    def row_limit(self) -> int | None:
        """How many rows a report can afford to explain."""
        return None

    def details(self) -> dict[str, Any]:
        return {}


class BaseAttribution(BaseEstimator, ABC):
    name: ClassVar[str]

    @abstractmethod
    def _routes(self, view: ModelView, reference: Reference) -> Iterator[Route | str]:
        """Yield equivalent routes, best first, or the reason why one is not open."""


def source_matrix(view: ModelView) -> Any:
    """Return the sparse (encoded x raw) matrix that sums encoded columns into their sources."""
    sources = view.traced_sources()
    cells = (np.ones(len(sources)), (np.arange(len(sources)), sources))
    return sparse.csr_array(cells, shape=(len(sources), view.n_columns))
