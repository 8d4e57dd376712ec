"""Columns and the tree.

These rules ask whether the graph suits the data and the model. They go by size, without a test.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from ..._data import Binding, bind, concept_rows
from ..._support.labels import percent
from ..._support.messages import listed
from ..._support.numbers import ratio
from ...graph import UNASSIGNED
from ..rules import (
    IDLE_SHARE,
    MOST_LISTED,
    Facts,
    Finding,
    Limit,
    needs_table,
    rule,
)

_LOW_COHERENCE = Limit("low_coherence", 0.15, "The coherence under which a concept is incoherent.")
_LEAK = Limit("leak", 0.7, "The smallest mean correlation with another branch to report.")
_SUBSTITUTE = Limit("substitute", 0.7, "The correlation of contributions that makes substitutes.")
_DIRECTION = Limit("direction", 0.3, "The smallest rank correlation of the wrong sign to report.")

_MINOR_SHARE = 0.05  # of the importance: below it, a concept's make-up is not worth a finding
_FEWEST_COLUMNS_TO_SPLIT = 3  # splitting two columns would leave no group
_COHERENT_MULTIPLE = 2  # of the limit for low coherence: a clear contrast with it
_FEWEST_ROWS_TO_CORRELATE = 50  # with fewer, strong correlations arise by chance
_NEARLY_AS_CLOSE = 0.9  # of a column's correlation with its own concept: allows for noise
_SIGNS = {"+": 1, "-": -1}


@rule(
    "A concept is not used",
    needs=[needs_table("utilization")],
    action="Check that its columns arrive as they should, and otherwise stop collecting them.",
    evidence="utilization",
)
def unused_concept(facts: Facts) -> Iterator[Finding]:
    """This is low if none of a concept's columns affects the output on these rows. Its feed may be
    empty, or not worth its cost.
    """
    table = facts.tables["utilization"]
    rates = facts.tables.get("joint_missing_rate")
    for row in facts.outermost(table[~table["is_used"] & (table["feature_count"] > 0)]):
        text = f"The model does not use {facts.name(row.Index)} at all."
        if rates is not None and np.isclose(rates["joint_missing_rate"][row.Index], 1):
            text = f"{facts.name(row.Index)} has no effect on these rows, which all lack it."
        yield Finding("low", row.Index, text, row.feature_count, 0)


@rule(
    "An important concept's columns have little in common",
    needs=[needs_table("coherence_importance")],
    limits=[_LOW_COHERENCE],
    action="Split the concept into parts whose columns belong together.",
    evidence="coherence_importance",
)
def kitchen_sink(facts: Facts) -> Iterator[Finding]:
    """A concept of unrelated columns explains little. This is low if its coherence is under
    `low_coherence`, while another concept has twice that limit. It must be in the quadrant
    `kitchen_sink`, with at least 5% of the importance, three or more columns and no sub-concepts.
    """
    table = facts.tables["coherence_importance"]
    limit = facts.limits[_LOW_COHERENCE]
    rows = concept_rows(table)
    if not (rows["coherence"] >= _COHERENT_MULTIPLE * limit).any():
        return  # where nothing coheres, low coherence singles out no concept
    already_split = {node.parent for node in facts.graph.nodes if node.kind == "concept"}
    incoherent = rows[(rows["quadrant"] == "kitchen_sink") & (rows["coherence"] < limit)]
    for row in incoherent.itertuples():
        if row.Index in already_split or row.name == UNASSIGNED:
            continue
        size = len(facts.graph.descendant_features(row.Index))
        if facts.share(row.Index) < _MINOR_SHARE or size < _FEWEST_COLUMNS_TO_SPLIT:
            continue
        text = (
            f"{facts.name(row.Index)} is important, but its {size} columns have little in "
            f"common (mean correlation {row.coherence:.2f}). Consider splitting it."
        )
        yield Finding("low", row.Index, text, row.coherence, limit)


@rule(
    "A column is as close to another branch as to its own",
    needs=[needs_table("feature_correlation")],
    limits=[_LEAK],
    action="Move the column in the graph, or judge the two concepts together.",
    evidence="feature_correlation",
)
def leaky_boundary(facts: Facts) -> Iterator[Finding]:
    """Two concepts that hold the same information share its credit. This is low if a column's mean
    absolute correlation with a concept in another branch reaches `leak`, and 0.9 times that with
    its own.
    """
    matrix = facts.matrices["feature_correlation"]
    limit = facts.limits[_LEAK]
    binding = bind(facts.graph, list(matrix.index), len(matrix), "ignore")
    concepts = _concepts_with_leaves(binding)
    strength = _correlation_strength(facts, binding, matrix)

    # These arrays have a row per column of X, and a column per concept.
    members = binding.members[:, concepts]
    totals = np.nan_to_num(strength) @ members
    counts = ~np.isnan(strength) @ members
    means = np.nan_to_num(ratio(totals, counts))
    in_concept = members.toarray() > 0
    in_branch = binding.members[:, _branches(binding)[concepts]].toarray() > 0
    across = np.where(in_branch, 0, means)

    # Strongest first, so that each pair of concepts is reported by its clearest column.
    reported_pairs = set()
    for j in np.argsort(-across.max(axis=1, initial=0), kind="stable"):
        if not in_concept[j].any():
            continue
        own = np.where(in_concept[j], means[j], -1).argmax()
        other = across[j].argmax()
        value = across[j, other]
        pair = frozenset((own, other))
        if value >= max(limit, _NEARLY_AS_CLOSE * means[j, own]) and pair not in reported_pairs:
            reported_pairs.add(pair)
            path = binding.paths[concepts[own]]
            related = binding.paths[concepts[other]]
            # The mean is in no table, so the sentence quotes a cell of the matrix.
            closest = np.where(in_concept[:, other], np.nan_to_num(strength[j]), -1).argmax()
            text = (
                f"The column “{binding.names[j]}” of {facts.name(path)} correlates with "
                f"{facts.name(related)}, across branches: at {matrix.iat[j, closest]:.2f} with "
                f"“{binding.names[closest]}”."
            )
            yield Finding("low", path, text, value, limit, related=related)


def _concepts_with_leaves(binding: Binding) -> np.ndarray:
    """Return the concepts that directly hold a column, except the root and the unassigned."""
    parents = np.unique(binding.parents[~binding.is_concept & (binding.depths > 1)])
    return np.array([n for n in parents if binding.graph.nodes[n].name != UNASSIGNED], dtype=int)


def _branches(binding: Binding) -> np.ndarray:
    """Return each node's ancestor at depth 1: in depth-first order, the latest such node."""
    nodes = np.arange(len(binding.depths))
    return np.maximum.accumulate(np.where(binding.depths == 1, nodes, 0))


def _correlation_strength(facts: Facts, binding: Binding, matrix: pd.DataFrame) -> np.ndarray:
    """Return absolute correlations, with NaN on the diagonal and for columns of few values."""
    strength = np.abs(matrix.to_numpy())
    np.fill_diagonal(strength, np.nan)
    if (rates := facts.tables.get("column_missing_rate")) is not None:
        n_present = (1 - rates["column_missing_rate"]) * facts.meta["n_rows"]
        few_rows = (rates["kind"] == "feature") & (n_present < _FEWEST_ROWS_TO_CORRELATE)
        unsure = binding.members @ few_rows.to_numpy(float) > 0
        strength[unsure, :] = np.nan
        strength[:, unsure] = np.nan
    return strength


@rule(
    "Two concepts stand in for each other",
    needs=[needs_table("shap_correlation")],
    limits=[_SUBSTITUTE],
    action="Measure the loss of both at once before you drop either.",
    evidence="shap_correlation",
)
def substitutes(facts: Facts) -> Iterator[Finding]:
    """Each of two substitutes can look dispensable alone. This is medium if the contributions of
    two top-level concepts correlate at `substitute`. Each needs 5% of the importance, and they must
    share no column.
    """
    matrix = facts.matrices["shap_correlation_concepts"]
    limit = facts.limits[_SUBSTITUTE]
    # "Not below" keeps the concepts whose share is unknown (NaN).
    paths = [path for path in matrix.index if not facts.share(path) < _MINOR_SHARE]
    for a, b in combinations(paths, 2):
        # Concepts that share a column correlate by construction.
        shared = set(facts.graph.descendant_features(a)) & set(facts.graph.descendant_features(b))
        if (value := matrix.at[a, b]) >= limit and not shared:
            text = (
                f"{facts.name(a)} and {facts.name(b)} push rows the same way (correlation "
                f"{value:.2f}). One may stand in for the other, so judge them together."
            )
            yield Finding("medium", a, text, value, limit, related=b)


@rule(
    "Columns are outside the graph",
    action="Add these columns to the graph.",
)
def unassigned_columns(facts: Facts) -> Iterator[Finding]:
    """No concept accounts for a column that the graph leaves out. One medium finding lists all such
    columns.
    """
    graph = facts.graph
    path = f"{graph.root}/{UNASSIGNED}"
    if path in graph.concepts():
        columns = graph.descendant_features(path)
        share = facts.share(path)
        text = f"Columns outside the graph: {listed(columns, MOST_LISTED)}."
        if not np.isnan(share):
            text += f" They have {percent(share)} of the importance."
        yield Finding("medium", path, text, len(columns), 0)


@rule(
    "The graph names columns that are not in the data",
    action="Correct these names in the graph, or remove them.",
)
def absent_leaves(facts: Facts) -> Iterator[Finding]:
    """A misspelt leaf leaves its concept without that column. One medium finding lists all such
    leaves.
    """
    graph = facts.graph
    if absent := facts.meta["absent_leaves"]:
        text = f"The graph names columns that are not in the data: {listed(absent, MOST_LISTED)}."
        yield Finding("medium", graph.root, text, len(absent), 0)


def _has_expectations(facts: Facts) -> str:
    """A node with the metadata `expect`."""
    if facts.tables["effect_direction"]["expect"].isin(_SIGNS).any():
        return ""
    return "No node of the graph has the metadata 'expect'."


@rule(
    "A column pushes the output against the expected direction",
    needs=[needs_table("effect_direction"), _has_expectations, needs_table("importance_sum")],
    limits=[_DIRECTION, IDLE_SHARE],
    action="Check how the column is coded, or retrain with a monotonic constraint.",
    evidence="effect_direction",
)
def wrong_direction(facts: Facts) -> Iterator[Finding]:
    """A reversed effect may be a coding error. This is medium if a column with `idle_share` of the
    importance has an `effect_direction` of `direction` against its `expect` of `+` or `-`. An
    effect that rises and then falls can escape it.
    """
    table, limit = facts.tables["effect_direction"], facts.limits[_DIRECTION]
    against = -table["direction"] * table["expect"].map(_SIGNS).astype(float)
    of_class = ""
    if facts.meta["pos_label"] is not None:
        of_class = f" for class {facts.meta['pos_label']!r}"
    for row in table[(against >= limit) & (against > 0)].itertuples():
        if facts.share(row.Index) >= facts.limits[IDLE_SHARE]:
            found, expected = ("raise", "lower") if row.direction > 0 else ("lower", "raise")
            text = (
                f"Higher values of {facts.name(row.Index)} {found} the output{of_class} (rank "
                f"correlation {row.direction:.2f}), but are expected to {expected} it."
            )
            yield Finding("medium", row.Index, text, abs(row.direction), limit)


RULES = [
    wrong_direction,
    unassigned_columns,
    absent_leaves,
    substitutes,
    unused_concept,
    kitchen_sink,
    leaky_boundary,
]
