"""How contributions change from period to period."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd
from scipy.stats import chi2

from .._data import Binding, Grouping, Labels, as_groupings, warn_if_reordered
from .._support.numbers import blocks, holm, ratio, sample_rows
from .._support.types import OnUnknown
from ..attribution import Contributions
from ..graph import GraphLike
from ._by_group import SMALL_GROUP, GroupStats
from ._clusters import Clusters
from ._inputs import Importances, Names, bind_values
from ._periods import in_natural_order

_BINS, _MOST_EDGE_ROWS = 10, 20_000
_MOST_BIN_CODES = 2**27  # held at once, a byte each. More take another pass
_ROUNDING = 1e-20  # of a sum of squared shares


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
        A label per row. Periods go by date or number where the labels hold one, and else as they
        first appear. An ordered category keeps its order.
    baseline : label, optional
        By default, the first period.
    min_size : int
        Smaller periods are flagged.

    Returns
    -------
    DataFrame
        Per path and period (and class): ``attribute``, ``period``, ``n_rows``, ``is_small``,
        ``baseline``, ``importance_sum``, ``importance_share``, ``mean_contribution``, the
        population stability index ``psi``, its ``p_value`` and ``p_adjusted``, and
        ``relative_shift``: how far the contributions' mean and spread have moved, in standard
        deviations of the baseline's output.
    """
    binding, values = bind_values(graph, feature_names, shap_values, on_unknown, need_rows=True)
    warn_if_reordered("periods", periods, shap_values)
    return drift_table(
        binding,
        values,
        *periods_of(as_groupings(periods, "periods", values.shape[0], bands=False), baseline),
        min_size,
    )


def periods_of(groupings: list[Grouping], baseline: Hashable | None) -> tuple[Grouping, int]:
    if len(groupings) > 1:
        raise ValueError("periods must be one label per row, not several attributes.")
    periods = in_natural_order(groupings[0])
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
    edges = _bin_edges(binding, values, periods, base)
    shares = _bin_shares(values, stats, edges).reshape(*stats.mean.shape, -1)
    size = stats.effective_size[..., None]
    in_use = (shares > 0) | (shares[base] > 0)
    n_bins = in_use.sum(axis=3, keepdims=True)
    # Half a row per bin keeps an empty bin from making the index infinite.
    now, then = (
        (part * n + 0.5) / (n + 0.5 * n_bins)
        for part, n in ((shares, size), (shares[base], size[base]))
    )
    psi = (in_use * (now - then) * np.log(now / then)).sum(axis=3)
    if stats.clusters is None:
        statistic = psi / (1 / size + 1 / size[base])[..., 0]
        p_value = chi2.sf(statistic, np.maximum(n_bins[..., 0] - 1, 1))
    else:
        p_value = _p_values_over_clusters(binding, values, stats.clusters, edges, base)
    p_value[base] = np.nan
    # The index is blind to scale. This is the Wasserstein distance, if the shape stays the same.
    shift = np.hypot(stats.mean - stats.mean[base], stats.spread - stats.spread[base])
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
        relative_shift=ratio(shift, stats.spread[base, 0]),
        **stats.untestable(base),
    )


def _bin_edges(binding: Binding, values: Contributions, periods: Grouping, base: int) -> np.ndarray:
    """Return the edges between the baseline's deciles: (nodes x outputs, edges)."""
    codes = periods.codes
    rows = np.flatnonzero(codes == base)
    if not len(rows):
        raise ValueError(
            "No row of the baseline period was sampled. Raise max_evals, or choose another."
        )
    is_chosen = np.isin(
        np.arange(len(codes)), rows[sample_rows(len(rows), _MOST_EDGE_ROWS, seed=0)]
    )
    chosen = np.concatenate([block[is_chosen[rows]] for rows, block in values])
    series = binding.roll_up(chosen).reshape(len(chosen), -1)
    deciles = _deciles(series, values.row_weights()[is_chosen])
    # Rounding must not split equal values, and one that fills a decile gets a bin to itself.
    slack = 1e-10 * np.abs(chosen).max() + 1e-300
    repeats = np.diff(deciles, axis=0) <= slack
    return np.sort(
        np.vstack([deciles + slack, np.where(repeats, deciles[1:] - slack, np.inf)]), axis=0
    ).T


def _deciles(series: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each column's weighted deciles. With equal weights they are numpy's."""
    levels = np.arange(1, _BINS) / _BINS
    if weights.min() == weights.max():
        return np.quantile(series, levels, axis=0)
    deciles = []
    for one in series.T:
        # Equal values are merged, so that the order of their rows does not matter.
        distinct, position = np.unique(one, return_inverse=True)
        below = np.cumsum(np.bincount(position, weights / weights.sum()))
        deciles.append(distinct[np.searchsorted(below, levels - 1e-12)])  # less the sum's rounding
    return np.transpose(deciles)


def _bin_shares(values: Contributions, stats: GroupStats, edges: np.ndarray) -> np.ndarray:
    """Return each period's share of rows per bin: (periods, nodes x outputs, bins)."""
    binding, codes, n_periods = stats.binding, stats.grouping.codes, len(stats.sizes)
    n_bins = edges.shape[1] + 1
    shares = np.zeros((len(edges), n_periods * n_bins))
    for part, block in values:
        series = binding.roll_up(block).reshape(len(block), -1).T
        for total, cuts, one in zip(shares, edges, series, strict=True):
            cell = codes[part] * n_bins + np.searchsorted(cuts, one)
            total += np.bincount(cell, stats.weights[part], len(total))
    return shares.reshape(len(edges), n_periods, n_bins).transpose(1, 0, 2)


def _p_values_over_clusters(
    binding: Binding, values: Contributions, clusters: Clusters, edges: np.ndarray, base: int
) -> np.ndarray:
    """Return (periods, nodes, outputs), NaN where either period has fewer than two clusters."""
    n_outputs = values.shape[2]
    n_cells, n_bins = len(clusters.label), edges.shape[1] + 1
    p_values = np.full((clusters.n_labels, len(edges)), np.nan)
    tested = [period for period in clusters.testable if period != base]
    if base in clusters.testable:
        for series, bins in enumerate(_bins_of_rows(binding, values, edges)):
            slots = clusters.cell_of_row * n_bins + bins
            shares = np.bincount(slots, clusters.weights, n_cells * n_bins).reshape(n_cells, -1)
            for period in tested:
                p_values[period, series] = _p_value_of_shares(clusters, shares, period, base)
    return p_values.reshape(clusters.n_labels, -1, n_outputs)


def _bins_of_rows(
    binding: Binding, values: Contributions, edges: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield every row's bin, for one node and output after another."""
    n_rows, _, n_outputs = values.shape
    for nodes in blocks(len(binding.paths), _MOST_BIN_CODES // (n_rows * n_outputs)):
        own_edges = edges[nodes.start * n_outputs : nodes.stop * n_outputs]
        bins = np.empty((len(own_edges), n_rows), dtype=np.uint8)
        for rows, block in values:
            series = binding.roll_up(block, nodes).reshape(len(block), -1).T
            for out, cuts, one in zip(bins, own_edges, series, strict=True):
                out[rows] = np.searchsorted(cuts, one)
        yield from bins


def _p_value_of_shares(clusters: Clusters, shares: np.ndarray, period: int, base: int) -> float:
    """Test Pearson's distance, with a design effect as in Rao and Scott's second-order test.

    ``shares`` is (cells, bins). The index has the same limit as this distance, but its logarithm
    blows up in the bins that a few clusters leave empty by chance.
    """
    pair = [period, base]
    sizes = clusters.effective[pair]
    pooled = np.average([shares[clusters.cells_of(p)].sum(axis=0) for p in pair], 0, sizes)
    in_use = pooled > 0
    # Each cluster's part of the difference. Without drift it is as likely to have either sign.
    parts = clusters.difference(shares, period, base)[:, in_use]
    parts -= np.outer(parts.sum(axis=1), pooled[in_use])
    parts /= np.sqrt(pooled[in_use])
    distance, lengths = np.square(parts.sum(axis=0)).sum(), np.square(parts).sum(axis=1)
    # The distance's mean and variance over those signs are matched by a scaled chi-squared.
    mean = lengths.sum()
    variance = 2 * (np.square(parts.T @ parts).sum() - np.square(lengths).sum())
    if mean <= _ROUNDING or variance <= 0:
        return 1.0
    freedom = min(2 * mean**2 / variance, in_use.sum() - 1)
    return float(chi2.sf(freedom * distance / mean, freedom))
