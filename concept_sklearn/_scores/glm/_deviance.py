"""The deviance of the Tweedie family, which holds the normal, Poisson and gamma distributions."""

from __future__ import annotations

import numpy as np
from scipy.special import xlogy


def tweedie_deviance(y: np.ndarray, mean: np.ndarray, power: float) -> np.ndarray:
    """Return each row's deviance. At power 0 that is the squared error.

    It is not finite where y or the mean lies outside the family's range.
    """
    if power == 0:
        return (y - mean) ** 2
    if power == 1:
        return 2 * (xlogy(y, y) - y * np.log(mean) - y + mean)
    if power == 2:
        return 2 * (np.log(mean) - np.log(y) + y / mean - 1)
    scaled = np.where(mean > 0, mean, np.nan) ** (1 - power)
    of_y = y ** (2 - power) / ((1 - power) * (2 - power))
    return 2 * (of_y - y * scaled / (1 - power) + mean * scaled / (2 - power))
