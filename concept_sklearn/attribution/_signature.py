"""A few numbers by which a later report can tell that it explains the same model."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from .._model import coefficients, read_ensemble
from .._support.errors import Unsupported
from ._attributor import Attributor

_GOLDEN = (np.sqrt(5) - 1) / 2  # its multiples never repeat, so no reordering leaves a sum alike


def signature_of(attributor: Attributor) -> list[float]:
    """Compare these with a tolerance. Unlike a hash, they survive another machine's rounding.

    The expected value alone would not do: it is the mean of y for many models of the same rows.
    """
    parts = [attributor.expected_value]
    with suppress(Unsupported):
        ensemble = read_ensemble(attributor.model_view)
        parts += [ensemble.value, ensemble.feature]
    with suppress(Unsupported):
        parts.append(coefficients(attributor.model_view)[0])
    return [checksum(part) for part in parts]


def checksum(values: np.ndarray) -> float:
    flat = np.nan_to_num(np.ravel(values).astype(float), posinf=0, neginf=0)
    return float(flat @ (np.arange(1, len(flat) + 1) * _GOLDEN % 1))
