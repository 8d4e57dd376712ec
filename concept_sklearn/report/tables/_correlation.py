"""How closely a concept's columns move together."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from ... import metrics, plotting
from ..._support.messages import check_choice
from ..._support.numbers import sample_rows
from ...attribution import KEPT_CELLS
from ...metrics import Correlations
from ..contents import Contents
from ..spec import (
    GAPS,
    TREE,
    Chart,
    Computed,
    Draw,
    Output,
    Request,
    noted,
    of_table,
    once_per_report,
    scale_over_classes,
)
from ._importance import IMPORTANCE_COLUMNS, importance_accumulators, importance_of

_MOST_DRAWN_COLUMNS = 600  # beyond this, a cell is smaller than a pixel
_N_STRONGEST = 40  # few enough for the figure to name each
_MEAN_OF_PAIRS = "Mean absolute correlation over the pairs of their columns."
_MEASURES = {
    ("feature_correlation", "features"): "Spearman's. Unordered categories have no sign.",
    ("feature_correlation", "concepts"): _MEAN_OF_PAIRS,
    ("nullity_correlation", "features"): "Pearson's, of whether each value is missing.",
    ("nullity_correlation", "concepts"): _MEAN_OF_PAIRS,
    ("shap_correlation", "features"): "Spearman's, between the columns' contributions.",
    ("shap_correlation", "concepts"): "Spearman's, between the concepts' summed contributions.",
}
_COLUMNS = {
    "size": "The number of columns in the node.",
    "mean_abs": "The mean absolute correlation over pairs of columns inside the node.",
    "median_abs": "The median absolute correlation over pairs of columns inside the node.",
    "min": "The lowest correlation of a pair inside the node.",
    "max": "The highest correlation of a pair inside the node.",
    "mean_abs_outside": "The mean absolute correlation of a column inside with one outside.",
    "closest": "The node that correlates most with this one, apart from its ancestors and its "
    "parts. Where possible, a concept is compared with concepts and a column with columns.",
    "closest_mean_abs": "The mean absolute correlation with that node.",
}


def _with_matrices(name: str, correlations: Correlations) -> Computed:
    matrices = {name: correlations.features(), f"{name}_concepts": correlations.concepts()}
    return Computed(correlations.table(), matrices)


@once_per_report
def _of_values(request: Request) -> Computed:
    correlations = Correlations(request.evaluation.binding, request.evaluation.associations())
    return _with_matrices("feature_correlation", correlations)


def _of_nullity(request: Request) -> Computed:
    correlations = Correlations.of_mask(request.evaluation.binding, request.evaluation.null_mask())
    return _with_matrices("nullity_correlation", correlations)


def _of_contributions(request: Request) -> Computed:
    evaluation = request.evaluation
    rows, row_limit = evaluation.explained_rows(), None
    cells_per_row = len(evaluation.binding.names) * len(evaluation.attributor().base)
    most_rows = max(2, KEPT_CELLS // cells_per_row)
    if most_rows < len(rows):
        rows = rows[sample_rows(len(rows), most_rows, evaluation.seed)]
        row_limit = most_rows, "the memory that ranks need"
    correlations = Correlations.of_contributions(
        evaluation.binding, evaluation.contributions(rows), workers=evaluation.workers
    )
    computed = _with_matrices("shap_correlation", correlations)
    return replace(computed, row_limit=row_limit)


def _coherence(request: Request) -> Computed:
    of_values = _of_values(request)
    assert of_values.frame is not None
    table = metrics.coherence_table(importance_of(request), of_values.frame)
    return Computed(table, of_values.matrices)


def _of_matrix(title: str, *, by_concept: bool = False, only_defined: bool = False) -> Draw:
    def draw(contents: Contents, name: str, matrix: str | None = None) -> plotting.Figure:
        is_default = matrix is None
        if matrix is None:
            is_wide = contents.meta["n_features"] > _MOST_DRAWN_COLUMNS
            matrix = "concepts" if by_concept or is_wide else "features"
        check_choice("matrix", matrix, ("features", "concepts"))
        square = contents.matrices[name if matrix == "features" else f"{name}_concepts"]
        is_defined = square.notna().any()
        if only_defined and is_defined.any():
            square = square.loc[is_defined, is_defined]
        notes = [_MEASURES[name, matrix]]
        if is_default and len(square) > _MOST_DRAWN_COLUMNS:  # as when there is no graph
            notes.append(f"Only the {_N_STRONGEST} of {len(square):,} with the strongest pairs.")
            square = _keep_strongest(square)
        result = plotting.correlation_block(contents.graph, square.copy(), title)
        return plotting.with_notes(result, *notes)

    return draw


def _keep_strongest(square: pd.DataFrame) -> pd.DataFrame:
    """Keep the concepts that correlate most with another one, in the order of the graph."""
    strength = np.nan_to_num(np.abs(square.to_numpy()))
    np.fill_diagonal(strength, 0)
    strongest_first = np.argsort(-strength.max(axis=1), kind="stable")
    kept = np.sort(strongest_first[:_N_STRONGEST])
    return square.iloc[kept, kept]


def _has_no_pair(contents: Contents, name: str) -> bool:
    return bool(contents.matrices[name].isna().all(axis=None))


def _has_no_coherence(contents: Contents, name: str) -> bool:
    return bool(contents.tables[name]["coherence"].iloc[1:].isna().all())


FEATURE_CORRELATION = Output(
    name="feature_correlation",
    about="How closely the values of each concept's columns move together.",
    method="""
    | Pair | Measure |
    |---|---|
    | Numbers, booleans, dates or ordered categories | Spearman's correlation |
    | Two unordered categories or texts | Cramér's V, with Bergsma's correction for bias |
    | One of each | The correlation ratio, with Kelley's correction for bias |

    Each pair uses the rows where both values are present and finite. A pair is NaN, and is left
    out, if a column is constant or holds vectors. So is one with an identifier or free text, which
    has nine distinct values or more per ten rows. With only two or three rows per level, the
    estimates are noisy.

    Each table of correlations also has a square frame of all columns in `report.matrices`, under
    its own name.
    """,
    compute=_of_values,
    needs=["few_columns"],
    columns=_COLUMNS,
    cells="The mean absolute correlation of the two concepts' values.",
    chart=Chart(
        _of_matrix("Correlation of the columns"),
        TREE,
        "In a good tree the strong colours lie inside the outlines. Outside them, a boundary "
        "leaks.",
        is_blank=_has_no_pair,
    ),
)
NULLITY_CORRELATION = Output(
    name="nullity_correlation",
    about="How closely each concept's columns go missing together.",
    compute=_of_nullity,
    needs=["few_columns"],
    columns=_COLUMNS,
    cells="The mean absolute correlation of where their columns are missing.",
    chart=Chart(
        _of_matrix("Correlation of being missing", only_defined=True),
        GAPS,
        "Red blocks are columns that go missing together. Left out are those never or always "
        "missing.",
        is_blank=_has_no_pair,
    ),
)
SHAP_CORRELATION = Output(
    name="shap_correlation",
    about="How closely the contributions of each concept's columns move together.",
    method="""
    Two concepts with a high cell may be substitutes. Correlations are averaged over classes.
    """,
    compute=_of_contributions,
    needs=["few_columns", "contributions"],
    columns=_COLUMNS,
    cells="The correlation of the two concepts' summed contributions.",
    chart=Chart(
        noted(_of_matrix("Correlation of the contributions", by_concept=True), scale_over_classes),
        TREE,
        "Two concepts with a dark red cell push the same rows the same way, and may be "
        "substitutes.",
        is_blank=_has_no_pair,
    ),
)
COHERENCE_IMPORTANCE = Output(
    name="coherence_importance",
    about="Each concept's importance beside how alike its columns are, relative to this tree.",
    method="""
    The thresholds are the medians over the concepts below the root that have a coherence. So the
    quadrants are no test.
    """,
    compute=_coherence,
    accumulators=importance_accumulators,
    needs=["few_columns", "contributions"],
    headline=["coherence", "quadrant"],
    columns={
        "importance_sum": IMPORTANCE_COLUMNS["importance_sum"],
        "coherence": "The mean absolute correlation of the values of the node's columns.",
        "coherence_threshold": "The coherence from which a node counts as coherent.",
        "importance_threshold": "The `importance_sum` from which a node counts as important.",
        "quadrant": "`well_designed` is coherent and important, `kitchen_sink` only important, "
        "`redundant` only coherent, and `noise` neither. The root and nodes without a coherence "
        "are `undefined`.",
    },
    chart=Chart(
        noted(of_table(plotting.coherence_importance_scatter), scale_over_classes),
        TREE,
        "Concepts at the top left matter but mix unrelated columns. Dotted lines are the medians, "
        "and large points are top-level concepts.",
        rank=-1,
        is_blank=_has_no_coherence,
    ),
)
