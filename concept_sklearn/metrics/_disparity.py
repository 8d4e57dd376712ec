"""Through which concepts the model's output differs between groups."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import stats as distributions

from .._data import MISSING, Grouping, Labels, as_groupings, check_aligned
from .._support.messages import unknown
from .._support.numbers import UPPER, holm, ratio
from .._support.types import OnUnknown
from ..graph import GraphLike
from ._by_group import SMALL_GROUP, GroupStats, stacked
from ._inputs import Importances, Names, bind_values

_ROUNDING = 1e-12  # of the output's standard deviation


def concept_disparity(
    graph: GraphLike,
    feature_names: Names,
    shap_values: Importances,
    groups: Labels,
    reference: Hashable | Mapping[str, Hashable] = None,
    *,
    min_size: int = SMALL_GROUP,
    on_unknown: OnUnknown = "warn",
) -> pd.DataFrame:
    """Split each group's gap in mean output over the concepts.

    The top-level gaps add up to the root's, which is the gap in the model's output. Other
    arguments are as in `importance_sum`.

    Parameters
    ----------
    groups : array-like, DataFrame or dict
        A label per row, or several attributes. Missing labels form the group ``(missing)``.
    reference : label or dict, optional
        The group to measure from, or one per attribute. By default, the largest.
    min_size : int
        A row is flagged if its group or the reference is smaller.

    Returns
    -------
    DataFrame
        Per path and group (and class): ``attribute``, ``group``, ``n_rows``, ``is_small``,
        ``reference``, ``n_reference``, ``mean_contribution``, the signed ``gap``, Welch's 95%
        interval ``gap_ci_low`` and ``gap_ci_high``, a two-sided ``p_value``, ``p_adjusted`` and
        ``relative_gap``, in standard deviations of the output.

    Examples
    --------
    >>> from concept_sklearn import concept_disparity
    >>> values, groups = [[1.0], [3.0], [0.0], [1.0]], ["a", "a", "b", "b"]
    >>> concept_disparity({"Risk": ["x"]}, ["x"], values, groups, "a").loc["Risk", "gap"].tolist()
    [0.0, -1.5]
    """
    binding, values = bind_values(graph, feature_names, shap_values, on_unknown, need_rows=True)
    check_aligned({"shap_values": shap_values, "groups": groups})
    groupings = as_groupings(groups, "groups", values.shape[0])
    references = references_of(groupings, reference)
    attributes = [GroupStats.of(binding, values, grouping) for grouping in groupings]
    return disparity_table(attributes, references, min_size)


def references_of(
    groupings: list[Grouping], reference: Hashable | Mapping[str, Hashable]
) -> list[int]:
    names = [grouping.name for grouping in groupings]
    if isinstance(reference, list | tuple) and len(reference) == len(names):
        reference = dict(zip(names, reference, strict=True))
    if not isinstance(reference, Mapping):
        reference = dict.fromkeys(names, reference)
    given = {str(name): label for name, label in reference.items()}
    for name in given:
        if name not in names:
            raise ValueError(unknown("attribute in reference", name, names))
    return [_reference_of(grouping, given.get(grouping.name)) for grouping in groupings]


def _reference_of(grouping: Grouping, label: Hashable) -> int:
    """Return the position of this label, or for None that of the largest group that has one."""
    if label is not None:
        return grouping.position(label, "reference group")
    is_known = [each != MISSING for each in grouping.labels]
    return int(np.argmax(grouping.sizes() * is_known))


def disparity_table(
    attributes: Sequence[GroupStats], references: Sequence[int], min_size: int = SMALL_GROUP
) -> pd.DataFrame:
    tables = []
    for stats, base in zip(attributes, references, strict=True):
        groups = stats.groups
        spread = stats.moments.pooled().spread()[0, 0]  # the root's, and so the output's
        gap = stats.mean - stats.mean[base]
        error, freedom = _error_of_gap(stats, base)
        student = distributions.t(np.nan_to_num(freedom, nan=1))
        is_nil = np.abs(gap) <= _ROUNDING * spread
        if stats.clusters is not None:
            # What is constant within clusters that span both groups cancels, but for rounding.
            error[error <= _ROUNDING * spread] = 0
        p_value = np.where(error == 0, is_nil, 2 * student.sf(np.abs(ratio(gap, error))))
        error[base], p_value[base] = 0, np.nan
        margin = student.ppf(UPPER) * error
        table = stats.table(
            "group",
            min_size,
            reference=groups.labels[base],
            n_reference=groups.n_rows[base],
            mean_contribution=stats.mean,
            gap=gap,
            gap_ci_low=gap - margin,
            gap_ci_high=gap + margin,
            p_value=p_value,
            p_adjusted=holm(p_value),
            relative_gap=ratio(gap, spread),
            **groups.untestable(base),
        )
        tables.append(table.assign(is_small=table["is_small"] | groups.is_small(min_size)[base]))
    return stacked(tables, "group", "reference")


def _error_of_gap(stats: GroupStats, base: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the standard error of each gap, and its degrees of freedom."""
    clusters, binding = stats.clusters, stats.binding
    if clusters is None:
        variance = stats.moments.variance_of_mean()
        freedom = _welch(variance, stats.moments.effective_size(), base)
        return np.sqrt(variance + variance[base]), freedom
    variance, of_gap = np.full((2, *stats.mean.shape), np.nan)
    for nodes, influences in clusters.influences(binding, binding.roll_up, stats.mean):
        variance[:, nodes] = clusters.variance(influences)
        for label in clusters.testable:
            differences = clusters.difference(influences, label, base)
            of_gap[label, nodes] = np.square(differences).sum(axis=0)
    of_gap[np.isnan(variance + variance[base])] = np.nan
    freedom = _welch(variance, clusters.effective[:, None, None], base)
    # Welch counts a cluster once on each side. In a paired design, that is twice too often.
    return np.sqrt(of_gap), freedom / (1 + clusters.overlap(base))[:, None, None]


def _welch(variance: np.ndarray, size: np.ndarray, base: int) -> np.ndarray:
    parts = ratio(variance**2, size - 1)
    return ratio((variance + variance[base]) ** 2, parts + parts[base])
