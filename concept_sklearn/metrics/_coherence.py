"""Whether the tree itself makes sense: coherence against importance."""

from __future__ import annotations

import numpy as np
import pandas as pd

from .._data import CorrelationMethod, TableLike, associations
from .._support.numbers import check_between
from .._support.types import OnUnknown
from ..graph import GraphLike
from ._correlation import Correlations
from ._importance import Importance
from ._inputs import Importances, Names, bind_rows, in_order_of


def coherence_importance(
    graph: GraphLike,
    X: TableLike,
    feature_names: Names,
    importances: Importances,
    *,
    method: CorrelationMethod = "spearman",
    coherence_threshold: float | None = None,
    importance_threshold: float | None = None,
    on_unknown: OnUnknown = "warn",
) -> pd.DataFrame:
    """Place each concept by how coherent and how important it is.

    Other arguments are as in `feature_correlation` and `importance_sum`.

    Parameters
    ----------
    coherence_threshold, importance_threshold : float, optional
        A value at or above its threshold is high. The defaults are the medians over the
        concepts below the root that have a coherence.

    Returns
    -------
    DataFrame
        ``coherence``, ``importance_sum``, ``quadrant`` and the two thresholds per path. The
        quadrants are ``well_designed`` (both high), ``kitchen_sink`` (important only),
        ``redundant`` (coherent only), ``noise`` and ``undefined`` (no coherence, or the root).
    """
    binding, X = bind_rows(graph, X, feature_names, on_unknown)
    importance = Importance.of(binding, in_order_of(binding, feature_names, importances))
    correlation = Correlations(binding, associations(X, method)).table()
    return coherence_table(importance, correlation, coherence_threshold, importance_threshold)


def coherence_table(
    importance: Importance,
    correlation: pd.DataFrame,
    coherence_threshold: float | None = None,
    importance_threshold: float | None = None,
) -> pd.DataFrame:
    binding, coherence = importance.binding, correlation["mean_abs"].to_numpy()
    peers = binding.is_concept & (binding.depths > 0) & ~np.isnan(coherence)

    def threshold(name: str, given: float | None, values: np.ndarray) -> float:
        if given is None:
            return float(np.median(values[peers])) if peers.any() else np.nan
        check_between(name, given, 0)
        return float(given)

    across = threshold("coherence_threshold", coherence_threshold, coherence)
    up = threshold("importance_threshold", importance_threshold, importance.total)
    is_coherent, is_important = coherence >= across, importance.total >= up
    # The root has all the importance, so its place among the concepts would say nothing.
    has_none = np.isnan(coherence + across + up) | (binding.depths == 0)
    quadrant = np.select(
        [has_none, is_coherent & is_important, is_important, is_coherent],
        ["undefined", "well_designed", "kitchen_sink", "redundant"],
        "noise",
    )
    return binding.frame(
        coherence=coherence,
        importance_sum=importance.total,
        quadrant=quadrant,
        coherence_threshold=across,
        importance_threshold=up,
    )
