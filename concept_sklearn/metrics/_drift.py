"""How contributions change from period to period."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from scipy.stats import chi2, norm

from .._data import Binding, Grouping, Labels, as_groupings, warn_if_reordered
from .._evaluation import DRAW_SEED, EDGE_ROWS, Accumulator, sums_of_values
from .._support.numbers import holm, ratio, sample_rows
from .._support.types import OnUnknown
from ..attribution import KEPT_CELLS
from ..graph import GraphLike
from ._bins import ContributionBins, stability_index
from ._by_group import SMALL_GROUP, GroupStats
from ._inputs import Importances, Names, bind_values
from ._periods import in_natural_order
from ._profile import InputProfile, Profile, shares_of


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
    groupings = as_groupings(periods, "periods", values.shape[0], bands=False)
    grouping, base = periods_of(groupings, baseline)
    rows = np.flatnonzero(grouping.codes == base)
    drawn = rows[sample_rows(len(rows), most_edge_rows(*values.shape[1:]), DRAW_SEED)]
    bins = ContributionBins.of(binding, values.take(drawn))
    per_bin = sums_of_values(Accumulator("contributions", bins.sums_of, grouping), binding, values)
    profile = Profile.of(GroupStats.of(binding, values, grouping), per_bin)
    return drift_table(binding, values.classes, profile, base, min_size=min_size)


def most_edge_rows(n_columns: int, n_outputs: int) -> int:
    """Return how many of the baseline's rows set the bins. Their contributions must fit memory."""
    return max(SMALL_GROUP, min(EDGE_ROWS, KEPT_CELLS // (n_columns * n_outputs)))


def periods_of(groupings: list[Grouping], baseline: Hashable | None) -> tuple[Grouping, int]:
    if len(groupings) > 1:
        raise ValueError("periods must be one label per row, not several attributes.")
    periods = in_natural_order(groupings[0])
    first = int(np.argmax(periods.sizes() > 0))
    return periods, first if baseline is None else periods.position(baseline, "baseline period")


def drift_table(
    binding: Binding,
    classes: Sequence[Hashable] | None,
    profile: Profile,
    base: int,
    *,
    p_value: np.ndarray | None = None,
    min_size: int = SMALL_GROUP,
) -> pd.DataFrame:
    """Compare each label's profile with that of ``base``. ``p_value`` replaces the usual test."""
    psi, n_bins = _indices(profile, profile.size, base)
    if p_value is None:
        tested = psi
        if profile.groups.n_clusters is not None:
            # Each cluster counts as one row, which is cautious. An empty bin gets half of one.
            tested, _ = _indices(profile, profile.n_independent, base)
        statistic = tested / _variance_factor(profile.n_independent, base)[:, None, None]
        p_value = chi2.sf(statistic, np.maximum(n_bins - 1, 1))
        if profile.groups.n_clusters is not None:
            is_lone = profile.groups.n_clusters < 2
            p_value[is_lone | is_lone[base]] = np.nan
    p_value[base] = np.nan
    # The index is blind to scale. This is the Wasserstein distance, if the shape stays the same.
    shift = np.hypot(profile.mean - profile.mean[base], profile.spread - profile.spread[base])
    columns = {
        "baseline": profile.groups.labels[base],
        "importance_sum": profile.importance,
        "importance_share": ratio(profile.importance, profile.importance[:, :1]),
        "mean_contribution": profile.mean,
        "psi": psi,
        "p_value": p_value,
        "p_adjusted": holm(p_value.ravel()).reshape(psi.shape),
        "relative_shift": ratio(shift, profile.spread[base, 0]),
    }
    if profile.inputs is not None:
        columns |= _input_columns(binding, profile.inputs, base)
    columns |= profile.groups.untestable(base)
    table = profile.groups.table(binding, classes, "period", min_size, **columns)
    # With one dtype, the two columns can be compared.
    return table.astype({"baseline": table["period"].dtype})


def _indices(profile: Profile, sizes: np.ndarray, base: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the stability indices and the numbers of bins in use, as (periods, nodes, outputs)."""
    psi, n_bins = np.empty((2, *profile.mean.shape))
    then = shares_of(profile.shares, base)
    for period, size in enumerate(sizes):
        now = shares_of(profile.shares, period)
        psi[period].flat, n_bins[period].flat = stability_index(now, size, then, sizes[base])
    return psi, n_bins


def _variance_factor(sizes: np.ndarray, base: int) -> np.ndarray:
    return 1 / sizes + 1 / sizes[base]


def _input_columns(binding: Binding, inputs: InputProfile, base: int) -> dict[str, np.ndarray]:
    """Return (periods, nodes, 1) each."""
    then, per_column = shares_of(inputs.shares, base), []
    for period, sizes in enumerate(inputs.sizes):
        now = shares_of(inputs.shares, period)
        per_column.append(
            stability_index(now, sizes[:, None], then, inputs.sizes[base, :, None])[0]
        )
    indices = np.array(per_column)
    # The index of a few values is mostly chance, as where a feed has all but gone dark.
    indices[np.minimum(inputs.sizes, inputs.sizes[base]) < SMALL_GROUP] = np.nan
    largest = [np.fmax.reduce(indices[:, own], axis=1, initial=np.nan) for own in binding.columns]

    rates = inputs.missing_rate
    p_value = _p_value_of_rise(rates, inputs.n_independent[:, None], base)
    p_value[base] = np.nan
    return {
        "input_psi": np.transpose(largest)[..., None],
        "missing_rate": rates[..., None],
        "missing_p_adjusted": holm(p_value.ravel()).reshape(*rates.shape, 1),
    }


def _p_value_of_rise(rates: np.ndarray, sizes: np.ndarray, base: int) -> np.ndarray:
    """A row's share of missing cells varies no more than a yes or no would, so this is cautious.

    On the arcsine scale, and less half a row on each side, the test holds for rare gaps in a small
    batch too. The plain normal one would take a single gap for an outage.
    """
    now = np.arcsin(np.sqrt(np.clip(rates - 0.5 / sizes, 0, 1)))
    then = np.arcsin(np.sqrt(np.clip(rates[base] + 0.5 / sizes[base], 0, 1)))
    return norm.sf(2 * (now - then) / np.sqrt(_variance_factor(sizes, base)))
