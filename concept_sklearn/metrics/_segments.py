"""What each concept weighs within segments of the rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import t as student

from .._data import Binding, Labels, as_groupings, check_aligned
from .._support.numbers import holm, ratio
from .._support.types import OnUnknown
from ..graph import GraphLike
from ._by_group import SMALL_GROUP, GroupStats, stacked
from ._clusters import Clusters, sizes_per_node
from ._inputs import Importances, Names, bind_values

_ROUNDING = 1e-12  # shares that differ by less are equal, like the root's


def segment_importance(
    graph: GraphLike,
    feature_names: Names,
    shap_values: Importances,
    segments: Labels,
    *,
    min_size: int = SMALL_GROUP,
    on_unknown: OnUnknown = "warn",
) -> pd.DataFrame:
    """Compute importance within each segment. Other arguments are as in `importance_sum`.

    Parameters
    ----------
    segments : array-like, DataFrame or dict
        A label per row, or several attributes. Missing labels form the segment ``(missing)``.
    min_size : int
        Smaller segments are flagged.

    Returns
    -------
    DataFrame
        ``attribute``, ``segment``, ``n_rows``, ``is_small``, ``importance_sum``,
        ``importance_share`` and, over all segments, ``overall_share`` per path and segment.
    """
    binding, values = bind_values(graph, feature_names, shap_values, on_unknown, need_rows=True)
    check_aligned({"shap_values": shap_values, "segments": segments})
    groupings = as_groupings(segments, "segments", values.shape[0])
    return segment_table([GroupStats.of(binding, values, each) for each in groupings], min_size)


def segment_table(attributes: Sequence[GroupStats], min_size: int = SMALL_GROUP) -> pd.DataFrame:
    tables = []
    for stats in attributes:
        total = stats.importance.mean(axis=2, keepdims=True)
        weights = stats.moments.total_weight.ravel()
        overall = np.average(np.nan_to_num(total), axis=0, weights=weights)
        share, overall_share = ratio(total, total[:, :1]), ratio(overall, overall[0])
        columns = {
            "importance_sum": total,
            "importance_share": share,
            "overall_share": overall_share,
        }
        if stats.clusters is not None:
            error = _error_of_share(stats.binding, stats.clusters, total)
            freedom = stats.clusters.effective[:, None, None] - 1
            # The overall share is taken as known. It moves with the segment's, so this is cautious.
            shift = np.abs(share - overall_share)
            p_value = 2 * student.sf(ratio(shift, np.maximum(error, _ROUNDING)), freedom)
            columns["p_value"] = p_value
            columns["p_adjusted"] = holm(p_value)
            columns |= stats.groups.untestable()
        tables.append(stats.table("segment", min_size, **columns))
    return stacked(tables, "segment")


def _error_of_share(binding: Binding, clusters: Clusters, total: np.ndarray) -> np.ndarray:
    """Return the standard error of each segment's shares, by the delta method for a ratio."""
    share, variance = ratio(total, total[:, :1]), np.empty(total.shape)
    of_root = np.empty(0)
    for nodes, influences in clusters.influences(binding, sizes_per_node(binding), total):
        if nodes.start == 0:
            of_root = influences[:, :1].copy()
        variance[:, nodes] = clusters.variance(influences - share[clusters.label, nodes] * of_root)
    return ratio(np.sqrt(variance), total[:, :1])
