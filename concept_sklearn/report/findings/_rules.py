"""Findings about the model and the tree."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from ..._data import bind, concept_rows
from ..._support.labels import drop_label, number, numbers_like, percent
from ..._support.messages import listed
from ..._support.numbers import ratio
from ...graph import UNASSIGNED
from ._facts import Facts, Finding


def dominant_concept(facts: Facts) -> Iterator[Finding]:
    if (table := facts.tables.get("importance_sum")) is None:
        return
    level = 1 + (table["depth"].eq(1).sum() == 1)
    shares = table["importance_share"][(table["depth"] == level) & (table["feature_count"] > 0)]
    limit = max(facts.limits["dominant_share"], min(0.8, 2 / max(1, len(shares))))
    for path, share in shares[(shares >= limit) & (len(shares) > 1)].items():
        text = f"{facts.name(path)} carries the model, with {percent(share)} of its importance."
        yield Finding("dominant_concept", "medium", path, text, share, limit)


def frequent_outage(facts: Facts) -> Iterator[Finding]:
    drops = facts.drops("missing", "permutation", "shap_marginal", "conditional", "retrain")
    if drops is None or (rates := facts.tables.get("joint_missing_rate")) is None:
        return
    limit, drops = facts.limits["outage_rate"], drops.assign(rate=rates["joint_missing_rate"])
    damaging = (drops["drop_mean"] >= facts.limits["damage"] * drops["skill"]) & ~(
        drops["drop_ci_low"] <= 0
    )
    for row in facts.outermost(drops[damaging & (drops["rate"] >= limit)]):
        text = (
            f"{facts.name(row.Index)} is wholly missing in {percent(row.rate)} of rows, and "
            f"losing it "
            f"brings a {drop_label(row.scoring)} of {number(row.drop_mean)} ({row.strategy})."
        )
        yield Finding("frequent_outage", "high", row.Index, text, row.rate, limit, row.drop_mean)


def outage_moves_decisions(facts: Facts) -> Iterator[Finding]:
    if (drops := facts.drops("missing")) is None:
        return
    shift, flips = facts.limits["rate_shift"], facts.limits["flip_rate"]
    drops = drops.assign(moved=(drops["positive_rate"] - drops["baseline_positive_rate"]).abs())
    for row in facts.outermost(drops[(drops["moved"] >= shift) | (drops["flip_rate"] >= flips)]):
        text = (
            f"An outage of {facts.name(row.Index)} changes {percent(row.flip_rate)} of decisions."
        )
        if not np.isnan(row.moved):
            text += (
                f" The share decided as {facts.meta['pos_label']!r} goes from "
                f"{percent(row.baseline_positive_rate)} to {percent(row.positive_rate)}."
            )
        value, limit = (row.moved, shift) if row.moved >= shift else (row.flip_rate, flips)
        yield Finding(
            "outage_moves_decisions", "high", row.Index, text, value, limit, row.drop_mean
        )


def unused_concept(facts: Facts) -> Iterator[Finding]:
    if (table := facts.tables.get("utilization")) is None:
        return
    for row in facts.outermost(table[~table["is_used"] & (table["feature_count"] > 0)]):
        text = f"The model does not use {facts.name(row.Index)} at all."
        yield Finding("unused_concept", "low", row.Index, text, row.feature_count, 0)


def no_real_drop(facts: Facts) -> Iterator[Finding]:
    if (drops := facts.drops("permutation", "shap_marginal", "missing")) is None:
        return
    limit, drops = facts.limits["idle_share"], drops.assign(share=drops.index.map(facts.share))
    # A wide interval shows too few rows, not the lack of a drop.
    idle = (drops["drop_ci_low"] <= 0) & (
        drops["drop_ci_high"] < facts.limits["damage"] * drops["skill"]
    )
    for row in facts.outermost(drops[idle & (drops["share"] >= limit)]):
        write = numbers_like([row.skill])
        text = (
            f"{facts.name(row.Index)} has {percent(row.share)} of the importance, but no real "
            f"{drop_label(row.scoring)} without it ({write(row.drop_ci_low)} to "
            f"{write(row.drop_ci_high)}). The model may be fitting noise."
        )
        yield Finding("no_real_drop", "medium", row.Index, text, row.share, limit, row.drop_mean)


def kitchen_sink(facts: Facts) -> Iterator[Finding]:
    if (table := facts.tables.get("coherence_importance")) is None:
        return
    limit, rows = facts.limits["low_coherence"], concept_rows(table)
    if (
        not rows["coherence"].max() >= 2 * limit
    ):  # where nothing coheres, that singles out no concept
        return
    divided = {node.parent for node in facts.graph.nodes if node.kind == "concept"}
    for row in rows[
        (rows["quadrant"] == "kitchen_sink") & (rows["coherence"] < limit)
    ].itertuples():
        size = len(facts.graph.descendant_features(row.Index))
        is_minor = facts.share(row.Index) < 0.05 or size < 3 or row.name == UNASSIGNED
        if row.Index not in divided and not is_minor:
            text = (
                f"{facts.name(row.Index)} is important, but its {size} columns have little in "
                f"common "
                f"(mean correlation {row.coherence:.2f}). Consider splitting it."
            )
            yield Finding("kitchen_sink", "low", row.Index, text, row.coherence, limit)


def leaky_boundary(facts: Facts) -> Iterator[Finding]:
    """A column that is as close to a concept in another branch as to its own."""
    if (matrix := facts.matrices.get("feature_correlation")) is None:
        return
    limit, binding = (
        facts.limits["leak"],
        bind(facts.graph, list(matrix.index), len(matrix), "ignore"),
    )
    holders = np.unique(binding.parents[~binding.is_concept & (binding.depths > 1)])
    holders = np.array([n for n in holders if binding.graph.nodes[n].name != UNASSIGNED], dtype=int)
    strength = np.abs(matrix.to_numpy())
    np.fill_diagonal(strength, np.nan)
    if (rates := facts.tables.get("column_missing_rate")) is not None:
        few_rows = (rates["kind"] == "feature") & (
            (1 - rates["column_missing_rate"]) * facts.meta["n_rows"] < 50
        )
        unsure = binding.members @ few_rows.to_numpy(float) > 0
        strength[unsure] = strength[:, unsure] = np.nan
    members = binding.members[:, holders]
    means = np.nan_to_num(ratio(np.nan_to_num(strength) @ members, ~np.isnan(strength) @ members))
    branch = np.maximum.accumulate(np.where(binding.depths == 1, np.arange(len(binding.depths)), 0))
    inside, seen = members.toarray() > 0, set()
    outside = np.where(binding.members[:, branch[holders]].toarray() > 0, 0, means)
    for j in np.argsort(-outside.max(axis=1, initial=0), kind="stable"):
        if not inside[j].any():
            continue
        own, other = np.where(inside[j], means[j], -1).argmax(), outside[j].argmax()
        pair = frozenset((own, other))
        if outside[j, other] >= max(limit, 0.9 * means[j, own]) and pair not in seen:
            seen.add(pair)
            path, related = binding.paths[holders[own]], binding.paths[holders[other]]
            text = (
                f"The column “{binding.names[j]}” of {facts.name(path)} correlates at "
                f"{outside[j, other]:.2f} with {facts.name(related)}, across branches."
            )
            yield Finding(
                "leaky_boundary", "low", path, text, outside[j, other], limit, related=related
            )


def substitutes(facts: Facts) -> Iterator[Finding]:
    if (matrix := facts.matrices.get("shap_correlation_concepts")) is None:
        return
    limit = facts.limits["substitute"]
    for a, b in combinations([path for path in matrix.index if not facts.share(path) < 0.05], 2):
        shared = set(facts.graph.descendant_features(a)) & set(facts.graph.descendant_features(b))
        if (value := matrix.at[a, b]) >= limit and not shared:
            text = (
                f"{facts.name(a)} and {facts.name(b)} push rows the same way (correlation "
                f"{value:.2f}). One may stand in for the other, so judge them together."
            )
            yield Finding("substitutes", "medium", a, text, value, limit, related=b)


def graph_mismatch(facts: Facts) -> Iterator[Finding]:
    graph, path = facts.graph, f"{facts.graph.root}/{UNASSIGNED}"
    if path in graph.concepts():
        columns, share = graph.descendant_features(path), facts.share(path)
        text = f"Columns outside the graph: {listed(columns, 5)}."
        text += "" if np.isnan(share) else f" They have {percent(share)} of the importance."
        yield Finding("unassigned_columns", "medium", path, text, len(columns), 0)
    if absent := facts.meta["absent_leaves"]:
        text = f"The graph names columns that are not in the data: {listed(absent, 5)}."
        yield Finding("absent_leaves", "medium", graph.root, text, len(absent), 0)


RULES = [
    frequent_outage,
    outage_moves_decisions,
    dominant_concept,
    graph_mismatch,
    substitutes,
    no_real_drop,
    unused_concept,
    kitchen_sink,
    leaky_boundary,
]
