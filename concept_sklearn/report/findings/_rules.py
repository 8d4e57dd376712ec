"""Findings about the model and the tree."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from ..._data import Binding, bind, concept_rows
from ..._support.labels import drop_label, number, numbers_like, percent
from ..._support.messages import listed
from ..._support.numbers import ratio
from ...graph import UNASSIGNED
from . import _rule
from ._facts import MOST_LISTED, Facts, Finding

_DOMINANT_MULTIPLE = 2  # of an even share: among few concepts, a large share is to be expected
_ALWAYS_DOMINANT_SHARE = 0.8  # caps that multiple, which for two concepts would ask for 100%
_MINOR_SHARE = 0.05  # of the importance: below it, a concept's make-up is not worth a finding
_FEWEST_COLUMNS_TO_SPLIT = 3  # splitting two columns would leave no group
_COHERENT_MULTIPLE = 2  # of the limit for low coherence: a clear contrast with it
_FEWEST_ROWS_TO_CORRELATE = 50  # with fewer, strong correlations arise by chance
_NEARLY_AS_CLOSE = 0.9  # of a column's correlation with its own concept: allows for noise


@_rule.rule(
    "One concept carries the model",
    needs=[_rule.table("importance_sum")],
    limits=["dominant_share"],
)
def dominant_concept(facts: Facts) -> Iterator[Finding]:
    if (table := facts.tables.get("importance_sum")) is None:
        return
    level = 1
    if table["depth"].eq(1).sum() == 1:
        level = 2  # an only child of the root has all the importance, so compare its children
    shares = table["importance_share"][(table["depth"] == level) & (table["feature_count"] > 0)]
    if len(shares) < 2:
        return
    well_above_even = min(_ALWAYS_DOMINANT_SHARE, _DOMINANT_MULTIPLE / len(shares))
    limit = max(facts.limits.dominant_share, well_above_even)
    for path, share in shares[shares >= limit].items():
        text = f"{facts.name(path)} carries the model, with {percent(share)} of its importance."
        yield Finding("dominant_concept", "medium", path, text, share, limit)


@_rule.rule(
    "A concept that matters is often missing",
    needs=[
        _rule.table("joint_missing_rate"),
        _rule.drops("missing", "permutation", "shap_marginal", "conditional", "retrain"),
    ],
    limits=["outage_rate", "damage"],
)
def frequent_outage(facts: Facts) -> Iterator[Finding]:
    drops = facts.drops("missing", "permutation", "shap_marginal", "conditional", "retrain")
    if drops is None or (rates := facts.tables.get("joint_missing_rate")) is None:
        return
    limit = facts.limits.outage_rate
    drops = drops.assign(rate=rates["joint_missing_rate"])
    is_large = drops["drop_mean"] >= facts.limits.damage * drops["skill"]
    may_be_zero = drops["drop_ci_low"] <= 0  # false without an interval, so that drop counts
    for row in facts.outermost(drops[is_large & ~may_be_zero & (drops["rate"] >= limit)]):
        text = (
            f"{facts.name(row.Index)} is wholly missing in {percent(row.rate)} of rows, and "
            f"losing it brings a {drop_label(row.scoring)} of {number(row.drop_mean)} "
            f"({row.strategy})."
        )
        yield Finding("frequent_outage", "high", row.Index, text, row.rate, limit, row.drop_mean)


@_rule.rule(
    "An outage would change many decisions",
    needs=[_rule.drops("missing")],
    limits=["rate_shift", "flip_rate"],
)
def outage_moves_decisions(facts: Facts) -> Iterator[Finding]:
    if (drops := facts.drops("missing")) is None:
        return
    shift_limit = facts.limits.rate_shift
    flip_limit = facts.limits.flip_rate
    drops = drops.assign(moved=(drops["positive_rate"] - drops["baseline_positive_rate"]).abs())
    past_a_limit = (drops["moved"] >= shift_limit) | (drops["flip_rate"] >= flip_limit)
    for row in facts.outermost(drops[past_a_limit]):
        text = (
            f"An outage of {facts.name(row.Index)} changes {percent(row.flip_rate)} of decisions."
        )
        if not np.isnan(row.moved):
            text += (
                f" The share decided as {facts.meta['pos_label']!r} goes from "
                f"{percent(row.baseline_positive_rate)} to {percent(row.positive_rate)}."
            )
        if row.moved >= shift_limit:
            value, limit = row.moved, shift_limit
        else:
            value, limit = row.flip_rate, flip_limit
        yield Finding(
            "outage_moves_decisions", "high", row.Index, text, value, limit, row.drop_mean
        )


@_rule.rule("A concept is not used", needs=[_rule.table("utilization")], limits=[])
def unused_concept(facts: Facts) -> Iterator[Finding]:
    if (table := facts.tables.get("utilization")) is None:
        return
    for row in facts.outermost(table[~table["is_used"] & (table["feature_count"] > 0)]):
        text = f"The model does not use {facts.name(row.Index)} at all."
        yield Finding("unused_concept", "low", row.Index, text, row.feature_count, 0)


@_rule.rule(
    "A concept has weight but adds nothing",
    needs=[_rule.table("importance_sum"), _rule.drops("permutation", "shap_marginal", "missing")],
    limits=["idle_share", "damage"],
)
def no_real_drop(facts: Facts) -> Iterator[Finding]:
    if (drops := facts.drops("permutation", "shap_marginal", "missing")) is None:
        return
    limit = facts.limits.idle_share
    drops = drops.assign(share=drops.index.map(facts.share))
    may_be_zero = drops["drop_ci_low"] <= 0
    # A wide interval shows too few rows, not the lack of a drop.
    is_surely_small = drops["drop_ci_high"] < facts.limits.damage * drops["skill"]
    for row in facts.outermost(drops[may_be_zero & is_surely_small & (drops["share"] >= limit)]):
        write = numbers_like([row.skill])
        text = (
            f"{facts.name(row.Index)} has {percent(row.share)} of the importance, but no real "
            f"{drop_label(row.scoring)} without it ({write(row.drop_ci_low)} to "
            f"{write(row.drop_ci_high)}). The model may be fitting noise."
        )
        yield Finding("no_real_drop", "medium", row.Index, text, row.share, limit, row.drop_mean)


@_rule.rule(
    "An important concept's columns have little in common",
    needs=[_rule.table("coherence_importance")],
    limits=["low_coherence"],
)
def kitchen_sink(facts: Facts) -> Iterator[Finding]:
    if (table := facts.tables.get("coherence_importance")) is None:
        return
    limit = facts.limits.low_coherence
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
        yield Finding("kitchen_sink", "low", row.Index, text, row.coherence, limit)


@_rule.rule(
    "A column is as close to another branch as to its own",
    needs=[_rule.table("feature_correlation")],
    limits=["leak"],
)
def leaky_boundary(facts: Facts) -> Iterator[Finding]:
    """A column that is as close to a concept in another branch as to its own."""
    if (matrix := facts.matrices.get("feature_correlation")) is None:
        return
    limit = facts.limits.leak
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
            text = (
                f"The column “{binding.names[j]}” of {facts.name(path)} correlates at "
                f"{value:.2f} with {facts.name(related)}, across branches."
            )
            yield Finding("leaky_boundary", "low", path, text, value, limit, related=related)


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


@_rule.rule(
    "Two concepts stand in for each other",
    needs=[_rule.table("shap_correlation")],
    limits=["substitute"],
)
def substitutes(facts: Facts) -> Iterator[Finding]:
    if (matrix := facts.matrices.get("shap_correlation_concepts")) is None:
        return
    limit = facts.limits.substitute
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
            yield Finding("substitutes", "medium", a, text, value, limit, related=b)


@_rule.rule("Columns are outside the graph", needs=[], limits=[])
def unassigned_columns(facts: Facts) -> Iterator[Finding]:
    graph = facts.graph
    path = f"{graph.root}/{UNASSIGNED}"
    if path in graph.concepts():
        columns = graph.descendant_features(path)
        share = facts.share(path)
        text = f"Columns outside the graph: {listed(columns, MOST_LISTED)}."
        if not np.isnan(share):
            text += f" They have {percent(share)} of the importance."
        yield Finding("unassigned_columns", "medium", path, text, len(columns), 0)


@_rule.rule("The graph names columns that are not in the data", needs=[], limits=[])
def absent_leaves(facts: Facts) -> Iterator[Finding]:
    graph = facts.graph
    if absent := facts.meta["absent_leaves"]:
        text = f"The graph names columns that are not in the data: {listed(absent, MOST_LISTED)}."
        yield Finding("absent_leaves", "medium", graph.root, text, len(absent), 0)


RULES = [
    frequent_outage,
    outage_moves_decisions,
    dominant_concept,
    unassigned_columns,
    absent_leaves,
    substitutes,
    no_real_drop,
    unused_concept,
    kitchen_sink,
    leaky_boundary,
]
