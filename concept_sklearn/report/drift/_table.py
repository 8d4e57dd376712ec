"""The table of how contributions and inputs change from period to period."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..._data import Binding, Labels, as_groupings, check_aligned
from ..._evaluation import DRAW_SEED, Accumulator, sums_of_values
from ..._support.numbers import holm, ratio, sample_rows
from ..._support.types import OnUnknown
from ...graph import GraphLike
from ...metrics import SMALL_GROUP, Groups, GroupStats, Importances, Names, bind_values
from ._bins import ContributionBins, most_edge_rows
from ._periods import find_baseline
from ._profile import InputProfile, Profile, profile_contributions
from ._statistics import count_groups, p_value_of_drift, p_value_of_rise, stability_index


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
        A label per row. Periods go by the date or number that the labels hold. An ordered category
        keeps its order.
    baseline : label, optional
        By default, the first period. It is an error if the labels do not tell which that is.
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
    check_aligned({"shap_values": shap_values, "periods": periods})
    groupings = as_groupings(periods, "periods", values.shape[0], bands=False)
    grouping, base = find_baseline(groupings, baseline)
    rows = np.flatnonzero(grouping.codes == base)
    drawn = rows[sample_rows(len(rows), most_edge_rows(*values.shape[1:]), DRAW_SEED)]
    bins = ContributionBins.of(binding, values.take(drawn))
    per_bin = sums_of_values(Accumulator("contributions", bins.sums_of, grouping), binding, values)
    profiles = list(profile_contributions(GroupStats.of(binding, values, grouping), per_bin))
    return drift_table(binding, values.classes, grouping.name, profiles, base, min_size)


def drift_table(
    binding: Binding,
    classes: Sequence[Hashable] | None,
    attribute: str,
    profiles: Sequence[Profile],
    base: int,
    min_size: int = SMALL_GROUP,
) -> pd.DataFrame:
    """Compare each profile with the one at position ``base``."""
    then = profiles[base]
    compared = [
        _compare(now, then) | _compare_inputs(binding, now.inputs, then.inputs) for now in profiles
    ]
    columns = {name: np.array([each[name] for each in compared]) for name in compared[0]}
    columns["p_value"][base] = np.nan
    for name in columns.keys() & {"p_adjusted", "missing_p_adjusted"}:
        p_values = columns[name]
        p_values[base] = np.nan
        columns[name] = holm(p_values.ravel()).reshape(p_values.shape)

    n_groups = None
    if any(each.n_groups is not None for each in profiles):
        n_groups = np.array([count_groups(each) for each in profiles])
    n_rows = np.array([each.n_rows for each in profiles])
    periods = Groups(attribute, [each.label for each in profiles], n_rows, n_groups)
    cells: dict[str, Any] = {"baseline": then.label, **columns, **periods.untestable(base)}
    table = periods.table(binding, classes, "period", min_size, **cells)
    # With one dtype, the two columns can be compared.
    return table.astype({"baseline": table["period"].dtype})


def _compare(now: Profile, then: Profile) -> dict[str, np.ndarray]:
    """Return (nodes, outputs) each. P-values are adjusted once all periods are compared."""
    psi = stability_index(now.shares, now.size, then.shares, then.size)
    p_value = p_value_of_drift(now, then, psi).reshape(now.mean.shape)
    # The index is blind to scale. This is the Wasserstein distance, if the shape stays the same.
    shift = np.hypot(now.mean - then.mean, now.spread - then.spread)
    return {
        "importance_sum": now.importance,
        "importance_share": ratio(now.importance, now.importance[0]),
        "mean_contribution": now.mean,
        "psi": psi.reshape(now.mean.shape),
        "p_value": p_value,
        "p_adjusted": p_value,
        "relative_shift": ratio(shift, then.spread[0]),
    }


def _compare_inputs(
    binding: Binding, now: InputProfile | None, then: InputProfile | None
) -> dict[str, np.ndarray]:
    """Return (nodes, 1) each, or nothing where only contributions were given."""
    if now is None or then is None:
        return {}
    psi = stability_index(now.shares, now.sizes[:, None], then.shares, then.sizes[:, None])
    # The index of a few values is mostly chance, as where a feed has all but gone dark.
    psi[np.minimum(now.sizes, then.sizes) < SMALL_GROUP] = np.nan
    largest = np.array([np.fmax.reduce(psi[own], initial=np.nan) for own in binding.columns])
    p_value = p_value_of_rise(
        now.missing_rate, now.n_independent, then.missing_rate, then.n_independent
    )
    return {
        "input_psi": largest[:, None],
        "missing_rate": now.missing_rate[:, None],
        "missing_p_adjusted": p_value[:, None],
    }
