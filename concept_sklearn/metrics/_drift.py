"""How contributions change from period to period."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy.stats import chi2

from .._data import Binding, Grouping, Labels, as_groupings
from .._support.numbers import holm, ratio, sample_rows
from .._support.types import OnUnknown
from ..attribution import Contributions
from ..graph import GraphLike
from ._by_group import SMALL_GROUP, GroupStats
from ._inputs import Importances, Names, bind_values

_BINS, _MOST_EDGE_ROWS = 10, 20_000


def attribution_drift(
    graph: GraphLike,
    feature_names: Names,
    shap_values: Importances,
    periods: Labels,
    baseline: Hashable | None = None,
    *,
    min_size: int = SMALL_GROUP,
    on_unknown: OnUnknown = "warn",
) -> pd.DataFrame:
    """Compare each period's contributions with a baseline period's.

    Other arguments are as in `importance_sum`.

    Parameters
    ----------
    periods : array-like
        A label per row. Periods are sorted, or in the order of a categorical's levels.
    baseline : label, optional
        By default, the first period.
    min_size : int
        Smaller periods are flagged.

    Returns
    -------
    DataFrame
        Per path and period (and class): ``attribute``, ``period``, ``n_rows``, ``is_small``,
        ``baseline``, ``importance_sum``, ``importance_share``, ``mean_contribution``, the
        population stability index ``psi``, and its ``p_value`` and ``p_adjusted``.
    """
    binding, values = bind_values(graph, feature_names, shap_values, on_unknown, need_rows=True)
    return drift_table(
        binding,
        values,
        *periods_of(as_groupings(periods, "periods", values.shape[0]), baseline),
        min_size,
    )


def periods_of(groupings: list[Grouping], baseline: Hashable | None) -> tuple[Grouping, int]:
    if len(groupings) > 1:
        raise ValueError("periods must be one label per row, not several attributes.")
    (periods,) = groupings
    first = int(np.argmax(periods.sizes() > 0))
    return periods, first if baseline is None else periods.position(baseline, "baseline period")


def drift_table(
    binding: Binding,
    values: Contributions,
    periods: Grouping,
    base: int,
    min_size: int = SMALL_GROUP,
) -> pd.DataFrame:
    stats = GroupStats(binding, values, periods)
    shares = _bin_shares(binding, values, stats, base).reshape(*stats.mean.shape, -1)
    size = stats.effective_size[..., None]
    in_use = (shares > 0) | (shares[base] > 0)
    n_bins = in_use.sum(axis=3, keepdims=True)
    # Half a row per bin keeps an empty bin from making the index infinite.
    now, then = (
        (part * n + 0.5) / (n + 0.5 * n_bins)
        for part, n in ((shares, size), (shares[base], size[base]))
    )
    psi = (in_use * (now - then) * np.log(now / then)).sum(axis=3)
    statistic = psi / (1 / size + 1 / size[base])[..., 0]
    p_value = chi2.sf(statistic, np.maximum(n_bins[..., 0] - 1, 1))
    p_value[base] = np.nan
    return stats.table(
        "period",
        range(len(psi)),
        min_size,
        baseline=periods.labels[base],
        importance_sum=stats.importance,
        importance_share=ratio(stats.importance, stats.importance[:, :1]),
        mean_contribution=stats.mean,
        psi=psi,
        p_value=p_value,
        p_adjusted=holm(p_value.ravel()).reshape(psi.shape),
    )


def _bin_shares(
    binding: Binding, values: Contributions, stats: GroupStats, base: int
) -> np.ndarray:
    """Return each period's share of rows per baseline decile: (periods, nodes x outputs, bins)."""
    codes, n_periods = stats.grouping.codes, len(stats.sizes)
    rows = np.flatnonzero((codes == base) & stats.grouping.counted)
    if not len(rows):
        raise ValueError(
            "No row of the baseline period was sampled. Raise max_evals, or choose another."
        )
    is_chosen = np.isin(
        np.arange(len(codes)), rows[sample_rows(len(rows), _MOST_EDGE_ROWS, seed=0)]
    )
    chosen = np.concatenate([block[is_chosen[rows]] for rows, block in values])
    deciles = np.quantile(
        binding.roll_up(chosen).reshape(len(chosen), -1), np.arange(1, _BINS) / _BINS, axis=0
    )
    # Rounding must not split equal values, and one that fills a decile gets a bin to itself.
    slack = 1e-10 * np.abs(chosen).max() + 1e-300
    repeats = np.diff(deciles, axis=0) <= slack
    edges = np.sort(
        np.vstack([deciles + slack, np.where(repeats, deciles[1:] - slack, np.inf)]), axis=0
    ).T
    n_bins = edges.shape[1] + 1
    shares = np.zeros((len(edges), n_periods * n_bins))
    for part, block in values:
        series = binding.roll_up(block).reshape(len(block), -1).T
        for total, cuts, one in zip(shares, edges, series, strict=True):
            cell = codes[part] * n_bins + np.searchsorted(cuts, one)
            total += np.bincount(cell, stats.weights[part], len(total))
    return shares.reshape(len(edges), n_periods, n_bins).transpose(1, 0, 2)
