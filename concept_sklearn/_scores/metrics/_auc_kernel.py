"""The compiled form of DeLong's placement values, for large jobs."""

from __future__ import annotations

import numpy as np

from ..._support.jit import kernel


@kernel
def placements(ranked: np.ndarray, order: np.ndarray, signed: np.ndarray, out: np.ndarray) -> float:
    """Return the AUC, and set ``out`` to the share of the other side that each row is right about.

    ``signed`` holds the weights, in the rows' own order: positives sum to 1 and negatives to -1.
    """
    high_below = low_below = high = low = score = 0.0
    start = 0
    for last in range(len(ranked)):
        weight = signed[np.uint64(order[last])]
        high += (abs(weight) + weight) / 2
        low += (abs(weight) - weight) / 2
        if last + 1 < len(ranked) and ranked[last + 1] == ranked[last]:
            continue
        beats, beaten = low_below + low / 2, 1 - high_below - high / 2
        while start <= last:
            row = np.uint64(order[np.uint64(start)])
            out[row] = beaten + (signed[row] > 0) * (beats - beaten)
            start += 1
        score += high * beats
        high_below, low_below = high_below + high, low_below + low
        high = low = 0.0
    return score
