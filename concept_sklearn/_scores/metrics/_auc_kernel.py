"""The compiled form of DeLong's placement values, for large jobs."""

from __future__ import annotations

import numpy as np

from ..._support.jit import kernel


@kernel
def placements(ranked: np.ndarray, order: np.ndarray, signed: np.ndarray, out: np.ndarray) -> float:
    """Return the AUC, and set ``out`` to the share of the other side that each row is right about.

    ``signed`` holds the weights in sorted order: positives sum to 1 and negatives to -1.
    """
    high_below = low_below = score = 0.0
    start = 0
    for last in range(len(ranked)):
        if last + 1 < len(ranked) and ranked[last + 1] == ranked[last]:
            continue
        high = low = 0.0
        for i in range(np.uint64(start), np.uint64(last + 1)):
            high += (abs(signed[i]) + signed[i]) / 2
            low += (abs(signed[i]) - signed[i]) / 2
        beats, beaten = low_below + low / 2, 1 - high_below - high / 2
        for i in range(np.uint64(start), np.uint64(last + 1)):
            out[np.uint64(order[i])] = beaten + (signed[i] > 0) * (beats - beaten)
        score += high * beats
        high_below, low_below, start = high_below + high, low_below + low, last + 1
    return score
