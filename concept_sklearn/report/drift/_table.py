"""The table of how contributions and inputs change from period to period."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import product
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
from ._spread import Review, Yardstick, store_spreads
from ._statistics import (
    count_groups,
    measure_inputs,
    measure_missing,
    measure_moments,
    p_value_of_drift,
    stability_index,
)

_USUAL_DEVIATIONS = 2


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
    review: Review | None = None,
) -> pd.DataFrame:
    """Compare each profile with the one at position ``base``."""
    then = profiles[base]
    periods = _as_groups(attribute, profiles)
    yardstick = Yardstick.of(periods, base, review)
    compared = [_compare(now, then) for now in profiles]
    columns = {name: np.array([each[name] for each in compared]) for name in compared[0]}
    p_values = columns["p_value"]
    p_values[base] = np.nan
    if yardstick.has_spread:
        p_values[:] = np.maximum(p_values, _p_value_of_moments(profiles, yardstick))
    columns["p_adjusted"] = holm(p_values)
    if then.inputs is not None:
        columns |= _compare_inputs(binding, _inputs(profiles), yardstick)

    cells: dict[str, Any] = {"baseline": then.label, **columns, **periods.untestable(base)}
    table = periods.table(binding, classes, "period", min_size, **cells)
    # With one dtype, the two columns can be compared.
    return table.astype({"baseline": table["period"].dtype})


def spread_of_periods(periods: Sequence[Profile], whole: Profile) -> dict[str, pd.DataFrame]:
    """Return what a review stores of how its periods differ."""
    inputs = _inputs(periods)
    figures = measure_moments(periods) | {
        "missing": measure_missing(inputs),
        "inputs": measure_inputs(product(inputs, _inputs([whole]))),
    }
    return store_spreads(figures, _as_groups("period", periods))


def _as_groups(attribute: str, profiles: Sequence[Profile]) -> Groups:
    n_groups = None
    if any(each.n_groups is not None for each in profiles):
        n_groups = np.array([count_groups(each) for each in profiles])
    n_rows = np.array([each.n_rows for each in profiles])
    return Groups(attribute, [each.label for each in profiles], n_rows, n_groups)


def _inputs(profiles: Sequence[Profile]) -> list[InputProfile]:
    """A report's profiles all have them. Those of bare contributions have none."""
    return [each.inputs for each in profiles if each.inputs is not None]


def _p_value_of_moments(profiles: Sequence[Profile], yardstick: Yardstick) -> np.ndarray:
    """Test whether the mean or the importance has moved, either way, by more than is usual."""
    falls = np.array(
        [yardstick.p_value_of_fall(*each) for each in measure_moments(profiles).items()]
    )
    tails = np.concatenate([falls, 1 - falls])
    # Constants that no period has changed give no test, and leave the verdict to the rows.
    p_values = np.minimum(len(tails) * np.nan_to_num(np.fmin.reduce(tails)), 1)
    return p_values.reshape(len(profiles), *profiles[0].mean.shape)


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
    binding: Binding, inputs: Sequence[InputProfile], yardstick: Yardstick
) -> dict[str, np.ndarray]:
    """Return (periods, nodes, 1) each."""

    def largest(per_column: np.ndarray) -> np.ndarray:
        per_node = [
            np.fmax.reduce(per_column[:, own], axis=1, initial=np.nan) for own in binding.columns
        ]
        return np.transpose(per_node)[:, :, None]

    psi = measure_inputs(product(inputs, [inputs[yardstick.base]])).value ** 2
    usual = np.full(psi.shape[1], np.nan)
    if yardstick.has_spread:
        # Beside its neighbour, a period looks as usual however long a fault has lasted.
        neighbours = measure_inputs(zip(inputs, [inputs[-1], *inputs[:-1]], strict=True))
        spread = yardstick.spread("inputs", neighbours)
        usual = (spread.centre + _USUAL_DEVIATIONS * np.sqrt(spread.variance)) ** 2
    p_values = yardstick.p_value_of_fall("missing", measure_missing(inputs, yardstick.base))
    return {
        "input_psi": largest(psi),
        "usual_input_psi": largest(usual[None]),
        "missing_rate": np.array([each.missing_rate for each in inputs])[:, :, None],
        "missing_p_value": p_values[:, :, None],
        "missing_p_adjusted": holm(p_values)[:, :, None],
    }
