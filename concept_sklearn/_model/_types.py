"""What the library asks of a model."""

from __future__ import annotations

from typing import Protocol

import numpy as np

from .._data import Table


class Predictor(Protocol):
    """A fitted model. Its other methods and attributes are looked for where they are needed."""

    def predict(self, X: Table, /) -> np.ndarray: ...
