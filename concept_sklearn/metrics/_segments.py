"""What each concept weighs within segments of the rows."""

from __future__ import annotations

import pandas as pd

from .._data import Binding, Grouping, Labels, as_groupings
from .._support.numbers import ratio
from .._support.types import OnUnknown
from ..attribution import Contributions
from ..graph import GraphLike
from ._by_group import SMALL_GROUP, GroupStats, stacked
from ._inputs import Importances, Names, bind_values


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
        ``attribute``, ``segment``, ``n_rows``, ``is_small``, ``importance_sum`` and
        ``importance_share`` per path and segment.
    """
    binding, values = bind_values(graph, feature_names, shap_values, on_unknown, need_rows=True)
    return segment_table(
        binding, values, as_groupings(segments, "segments", values.shape[0]), min_size
    )


def segment_table(
    binding: Binding, values: Contributions, groupings: list[Grouping], min_size: int = SMALL_GROUP
) -> pd.DataFrame:
    tables = []
    for grouping in groupings:
        stats = GroupStats(binding, values, grouping)
        total = stats.importance.mean(axis=2, keepdims=True)
        columns = {"importance_sum": total, "importance_share": ratio(total, total[:, :1])}
        tables.append(stats.table("segment", range(len(total)), min_size, **columns))
    return stacked(tables, "segment")
