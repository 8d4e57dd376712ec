"""How far a period lies from the baseline, and the chance of that without drift."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.stats import chi2

from ..._support.numbers import ratio
from ...metrics import SMALL_GROUP
from ._edges import N_BINS
from ._profile import InputProfile, Profile
from ._spread import Measured

_ROUNDING = 1e-10  # of the distance that independent groups have by chance


def stability_index(
    now: np.ndarray, size_now: np.ndarray | float, then: np.ndarray, size_then: np.ndarray | float
) -> np.ndarray:
    """The shares are (series, bins), and the numbers of rows behind them one, or (series, 1)."""
    in_use = (now > 0) | (then > 0)
    n_bins = in_use.sum(axis=1, keepdims=True)
    # Half a row per bin keeps an empty bin from making the index infinite.
    now = (now * size_now + 0.5) / (size_now + 0.5 * n_bins)
    then = (then * size_then + 0.5) / (size_then + 0.5 * n_bins)
    return (in_use * (now - then) * np.log(now / then)).sum(axis=1)


def p_value_of_drift(now: Profile, then: Profile, psi: np.ndarray) -> np.ndarray:
    """Return one per series. It is NaN if either side has fewer than two groups."""
    n_bins = ((now.shares > 0) | (then.shares > 0)).sum(axis=1)
    freedom = np.maximum(n_bins - 1, 1)
    if now.n_groups is None and then.n_groups is None:
        return chi2.sf(psi / (1 / now.size + 1 / then.size), freedom)
    if min(count_groups(now), count_groups(then)) < 2:
        return np.full(len(psi), np.nan)
    return _p_value_over_groups(now, then, freedom)


def count_groups(profile: Profile) -> int:
    """Beside rows that come in groups, an independent row is a group of one."""
    return profile.n_rows if profile.n_groups is None else profile.n_groups


def _p_value_over_groups(now: Profile, then: Profile, most_freedom: np.ndarray) -> np.ndarray:
    """Test Pearson's distance, with a design effect as in Rao and Scott's second-order test.

    The index has the same limit as this distance, but its logarithm blows up in the bins that a
    few groups leave empty by chance.
    """
    sizes = np.array([now.n_independent, then.n_independent])
    pooled = np.average([now.shares, then.shares], axis=0, weights=sizes)
    scale = np.nan_to_num(ratio(1, np.sqrt(pooled)))  # an unused bin counts for nothing
    distance = np.square(scale * (now.shares - then.shares)).sum(axis=1)

    # A group's part of the difference is what it has in each bin beyond the pooled shares.
    to_parts = scale[:, :, None] * (np.eye(N_BINS) - pooled[:, :, None])
    products, concentrations = zip(_products(now), _products(then), strict=True)
    covariance = to_parts @ sum(products) @ to_parts.transpose(0, 2, 1)

    # Without drift, each part is as likely to have either sign. The distance's mean and variance
    # over those signs are matched by a scaled chi-squared.
    mean = np.trace(covariance, axis1=1, axis2=2)
    # A part's product with itself does not vary with its sign. No sum of bounded size holds those
    # products about the pooled shares, so each side's concentration about its own stands in.
    fractions = (1 / sizes) / np.sum(1 / sizes)  # of the mean
    fixed = mean**2 * (fractions**2 @ np.array(concentrations))
    variance = 2 * (np.square(covariance).sum(axis=(1, 2)) - fixed)
    freedom = np.where(variance > 0, ratio(2 * mean**2, variance), np.inf)
    freedom = np.minimum(freedom, most_freedom)
    p_value = chi2.sf(freedom * ratio(distance, mean), freedom)
    return np.where(mean > _ROUNDING * np.sum(1 / sizes), p_value, 1.0)


def _products(profile: Profile) -> tuple[np.ndarray, np.ndarray]:
    """Return the sums as (series, bins, bins), and their concentration."""
    if profile.products is None:  # an independent row lies in one bin
        sums = profile.shares[:, :, None] * np.eye(N_BINS) / profile.size
        return sums, np.full(len(sums), 1 / profile.size)
    return profile.products.per_series(), profile.products.concentration


def measure_presence(rates: np.ndarray, sizes: np.ndarray, base: int | None = None) -> Measured:
    """Turn missing rates (periods, nodes) into figures that fall as a feed goes dark.

    A row's share of missing cells varies no more than a yes or no would, so this is cautious. On
    the arcsine scale, and with half a row toward the baseline's side, a test holds for rare gaps
    in a small batch too. The plain normal one would take a single gap for an outage.
    """
    one_row = ratio(1, sizes)[:, None]
    is_base = np.arange(len(sizes))[:, None] == base
    rates = rates + np.where(is_base, one_row, -one_row) / 2
    return Measured(-2 * np.arcsin(np.sqrt(np.clip(rates, 0, 1))), one_row)


def measure_moments(profiles: Sequence[Profile]) -> dict[str, Measured]:
    """Return each series' mean and mean size.

    Unlike the index, these have no ceiling, which an ordinary day's own weather may reach. Unlike
    a standard deviation, they are for a fortnight the average of its days'.
    """
    noise = np.array([ratio(each.spread.ravel() ** 2, each.size) for each in profiles])
    return {
        "mean": Measured(np.array([each.mean.ravel() for each in profiles]), noise),
        "importance": Measured(np.array([each.importance.ravel() for each in profiles]), noise),
    }


def measure_inputs(pairs: Iterable[tuple[InputProfile, InputProfile]]) -> Measured:
    """Return the root of each column's index, whose noise does not grow with it."""
    roots, noise = [], []
    for now, then in pairs:
        psi = stability_index(now.shares, now.sizes[:, None], then.shares, then.sizes[:, None])
        # The index of a few values is mostly chance, as where a feed has all but gone dark.
        psi[np.minimum(now.sizes, then.sizes) < SMALL_GROUP] = np.nan
        roots.append(np.sqrt(psi))
        noise.append(ratio(1, now.sizes) + ratio(1, then.sizes))
    return Measured(np.array(roots), np.array(noise))


def measure_missing(inputs: Sequence[InputProfile], base: int | None = None) -> Measured:
    rates = np.array([each.missing_rate for each in inputs])
    return measure_presence(rates, np.array([each.n_independent for each in inputs]), base)
