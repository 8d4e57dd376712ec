"""Recognising the rows given to ``fit`` once they have been let go."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._data import Sample, Table, row_hashes

_SKETCHED_ROWS = 2048  # enough to tell a share to within a few percent
_BITS_PER_ROW = 4  # so few that a fifth of all other rows match too


@dataclass(frozen=True, eq=False)
class TrainingSketch:
    """It tells what share of many rows was trained on, but of no single row whether it was."""

    digests: Sequence[str]
    """Of all rows together, then of those that have weight."""
    bits: np.ndarray | None = None
    """A Bloom filter, with one hash, of the rows whose hash is at most ``largest_hash``."""
    largest_hash: int = 0
    repeated_share: float = 0.0

    @classmethod
    def of(cls, sample: Sample) -> TrainingSketch:
        every = rounded_row_hashes(sample.X)
        hashes = every[sample.has_weight()]
        sketched = np.unique(hashes)[: _SKETCHED_ROWS + 1]
        # The limit lies between two rows' hashes, so that it is no row's own.
        largest = 2**64 - 1
        if len(sketched) > _SKETCHED_ROWS:
            gap = int(sketched[-1] - sketched[-2])
            largest, sketched = int(sketched[-2]) + gap // 2, sketched[:-1]
        bits = np.zeros(_BITS_PER_ROW * len(sketched), dtype=bool)
        bits[sketched % np.uint64(len(bits))] = True
        digests = [_digest(np.sort(every)), _digest(np.sort(hashes))]
        return cls(digests, bits, largest, repeated_share(hashes))

    def is_of(self, given: Sample) -> bool:
        """Whether these are the very rows, in any order."""
        hashes = rounded_row_hashes(given.X)
        # All rows of fit, with weight only on those that had none there, are a proper hold-out.
        is_trained_on = self.digests[1] in _digests(hashes)
        return is_trained_on or not _digests(hashes[given.has_weight()]).isdisjoint(self.digests)

    def share_among(self, hashes: np.ndarray) -> tuple[float, float]:
        """Estimate the share of these rows that was trained on. Return its standard error too."""
        tried = np.unique(hashes[hashes <= np.uint64(self.largest_hash)])
        if self.bits is None or not len(tried):
            return 0.0, 0.0
        false_rate = self.bits.mean()
        matches = self.bits[tried % np.uint64(len(self.bits))].mean()
        by_chance = false_rate + (1 - false_rate) * self.repeated_share
        error = np.sqrt(by_chance * (1 - by_chance) / len(tried))
        return (matches - false_rate) / (1 - false_rate), error / (1 - false_rate)


def repeated_share(hashes: np.ndarray) -> float:
    """A new row meets its like in training about as often as a training row meets another."""
    return float(pd.Series(hashes).duplicated(keep=False).mean())


def rounded_row_hashes(X: Table) -> np.ndarray:
    """Return hashes that a float32 copy of the rows has too."""
    with np.errstate(over="ignore"):
        return row_hashes(X, precision=np.float32)


def _digests(hashes: np.ndarray) -> set[str]:
    return {_digest(hashes), _digest(np.sort(hashes))}


def _digest(hashes: np.ndarray) -> str:
    return hashlib.sha256(hashes.tobytes()).hexdigest()
