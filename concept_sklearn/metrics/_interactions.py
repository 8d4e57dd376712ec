"""Which concepts act together in a tree model."""

from __future__ import annotations

import pandas as pd

from .._data import Binding, Table, TableLike, take_rows
from .._libraries import Predictor, match_fitted_input
from .._model import ModelView, as_model
from .._support.errors import Unsupported
from .._support.numbers import as_seed, check_count, sample_rows
from .._support.types import OnUnknown, RandomState
from .._task import task_of
from ..attribution import adds_up, tree_shap
from ..graph import GraphLike
from ._inputs import bind_rows

INTERACTION_ROWS = 300


def concept_interactions(
    graph: GraphLike,
    model: Predictor,
    X: TableLike,
    *,
    level: int = 1,
    max_rows: int = INTERACTION_ROWS,
    random_state: RandomState = 0,
    on_unknown: OnUnknown = "warn",
) -> pd.DataFrame:
    """Measure how strongly each pair of concepts interacts, from SHAP interaction values.

    Deep trees always show a little interaction, so compare a cell with the two concepts'
    importance.

    Parameters
    ----------
    graph : ConceptGraph, dict or path
        The concept tree.
    model : estimator
        A fitted LightGBM, XGBoost or scikit-learn tree model, or a Pipeline that ends in one.
    X : DataFrame or array
        The rows.
    level : int
        The depth of the concepts.
    max_rows : int
        Use a random sample of at most this many rows.
    random_state, on_unknown
        As in `ConceptExplainer`.

    Returns
    -------
    DataFrame
        Square, by path. A cell is the mean absolute sum, over the column pairs that it spans, of
        both halves of their interaction value. The diagonal has the pairs inside a concept, and
        no main effect. ``attrs`` has the ``n_rows`` used, ``max_rows`` and the ``scale``.
    """
    binding, X = bind_rows(graph, X, None, on_unknown)
    model = as_model(model)
    X = match_fitted_input(model, X)
    view = ModelView.inspect(model, task_of(model, X), X)
    return interaction_table(binding, view, X, level, max_rows, as_seed(random_state))


def interaction_table(
    binding: Binding, view: ModelView, X: Table, level: int, max_rows: int, seed: int
) -> pd.DataFrame:
    check_count("level", level)
    check_count("max_rows", max_rows)
    nodes = binding.cut(level)
    rows = sample_rows(X.shape[0], max_rows, seed)
    Z = view.encode(take_rows(X, rows))
    try:
        shap, sources = tree_shap(view), view.traced_sources()
        if len(sources.mixed):  # the trees do not see the interaction within such a feature
            raise Unsupported(f"{' or '.join(sources.mixing_steps)} mixes columns")
        codes = shap.ensemble.encode(Z)
        if not adds_up(shap.values(codes, Z.shape[0]), shap.expected_value, view.final_raw(Z)):
            raise Unsupported("its trees do not reproduce its output on these rows")
    except Unsupported as reason:
        raise ValueError(
            f"Interactions need a LightGBM, XGBoost or scikit-learn tree model: {reason}."
        ) from None
    strength = shap.interactions(codes, binding.shares[:, nodes].toarray())
    paths = [binding.paths[node] for node in nodes]
    frame = pd.DataFrame(strength, pd.Index(paths, name="path"), paths)
    frame.attrs = {"n_rows": Z.shape[0], "max_rows": int(max_rows), "scale": view.output.scale}
    return frame
