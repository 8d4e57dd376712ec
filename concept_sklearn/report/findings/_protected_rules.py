"""Findings about protected attributes."""

from __future__ import annotations

from collections.abc import Iterator
from math import comb
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from ..._data import MISSING
from ..._support.labels import SCALES, number, percent
from ..._support.numbers import ratio
from ...metrics import SMALL_GROUP, protected_nodes
from ..rules import (
    SIGNIFICANCE,
    Facts,
    Finding,
    Limit,
    in_a_sentence,
    is_significant,
    needs_comparison,
    needs_table,
    rule,
    worst,
)

_GROUP_GAP = Limit("group_gap", 0.2, "The gap that is named, in standard deviations of the output.")
_PROXY = Limit(
    "proxy", 0.75, "The ROC AUC from which a concept is a proxy for a protected attribute."
)
_IMPACT_RATIO = Limit("impact_ratio", 0.8, "The ratio of favourable rates under which it is named.")


def _protected_leaves(facts: Facts) -> dict[str, tuple[str, str]]:
    """Return, by path, the attribute that a leaf holds (or "") and why it counts as protected."""
    found = {}
    attributes = facts.meta["performance"].get("references", {})
    tagged = protected_nodes(facts.graph)
    tagged_paths = tuple(f"{path}/" for path in tagged)
    for node in facts.graph.nodes:
        if node.column is not None and str(node.column) in attributes:
            found[node.path] = str(node.column), "is a protected attribute"
        elif node.column is not None and f"{node.path}/".startswith(tagged_paths):
            found[node.path] = "", "is tagged as protected"
    if (table := facts.tables.get("proxy_strength")) is not None:
        for row in table[table["holds_attribute"] & (table["kind"] == "feature")].itertuples():
            why = f"holds the protected attribute {row.attribute}"
            if row.name == row.attribute:
                why = "is a protected attribute"
            found[row.Index] = row.attribute, why
    return found


def _knows_what_is_protected(facts: Facts) -> str:
    if "proxy_strength" in facts.tables or _protected_leaves(facts):
        return ""
    return "No node is tagged 'protected', and there is no proxy_strength table to match columns."


def _unmatched_codings(facts: Facts) -> str:
    if "proxy_strength" in facts.tables:
        return ""
    return "Without a proxy_strength table, columns are matched only by their name or tag."


@rule(
    "The model uses a protected column",
    needs=[needs_table("importance_sum"), _knows_what_is_protected],
    left_out=_unmatched_codings,
    action="Confirm that this use is allowed, or retrain without the column.",
    evidence="importance_sum",
)
def protected_input(facts: Facts) -> Iterator[Finding]:
    named = set()  # a column may be in the tree twice
    for path, (attribute, why) in _protected_leaves(facts).items():
        column, share = facts.graph.node(path).column, facts.share(path)
        if share > 0 and column not in named:
            named.add(column)
            size = percent(share) if share >= 0.001 else "under 0.1%"
            text = (
                f"The model uses {facts.name(path)}, which {why}. It has {size} of the importance."
            )
            yield Finding("high", path, text, share, 0, related=attribute)


def _has_impact_ratios(facts: Facts) -> str:
    table = facts.details.get("performance")
    if table is None or not (table["metric"] == "impact_ratio").any():
        return "It needs a classifier's decisions, `protected` and `favourable`."
    if not table["breakdown"][table["metric"] == "impact_ratio"].duplicated().any():
        return "All rows are in one group."
    return ""


class _Group(NamedTuple):
    label: object
    n_rows: int
    value: float
    """Its impact ratio, with an interval."""
    ci_low: float
    ci_high: float


@rule(
    "A protected group gets the favourable decision less often",
    needs=[_has_impact_ratios],
    limits=[_IMPACT_RATIO],
    action="See in concept_disparity which concepts make the gap, and whether they are justified.",
    evidence="performance",
)
def adverse_impact(facts: Facts) -> Iterator[Finding]:
    table, how = facts.details["performance"], facts.meta["performance"]
    root, limit = facts.graph.root, facts.limits[_IMPACT_RATIO]
    for attribute, part in table[table["metric"] == "impact_ratio"].groupby("breakdown"):
        reference = how["references"][attribute]
        if part["value"].isna().all():
            text = (
                f"No row with {attribute} = {reference} gets the favourable decision "
                f"({how['favourable']!r}), so there is no impact ratio against that group."
            )
            yield Finding("medium", root, text, 0, limit, related=str(reference))
            continue
        groups = [_Group(*row) for row in part[list(_Group._fields)].itertuples(index=False)]
        for group in groups:
            yield from _shortfall(facts, attribute, group, groups)


def _shortfall(
    facts: Facts, attribute: str, group: _Group, groups: list[_Group]
) -> Iterator[Finding]:
    """Set a group against the one that it most clearly trails. The reference may itself trail."""
    how, limit = facts.meta["performance"], facts.limits[_IMPACT_RATIO]
    reference = how["references"][attribute]
    ahead = [
        other
        for other in groups
        if other.label == reference or (other.n_rows >= SMALL_GROUP and other.label != MISSING)
        if group.value < min(limit, 1) * other.value
    ]
    if not ahead:
        return
    other = max(ahead, key=lambda other: other.ci_low)
    # The reference's interval has no width. For two other groups, this bound is a cautious one.
    at_most = float(ratio(group.ci_high, other.ci_low))
    text = (
        f"{attribute} = {group.label} gets the favourable decision ({how['favourable']!r}) less "
        f"often than {other.label}: the impact ratio against {reference} is "
    )
    text += " and ".join(
        f"{each.value:.2f} ({each.ci_low:.2f} to {each.ci_high:.2f}) for {each.label}"
        for each in (group, other)
        if each.label != reference
    )
    if group.n_rows < SMALL_GROUP or np.isnan(at_most) or at_most >= 1:
        severity = "low"
        text += ". There are too few rows to rule out chance."
    else:
        severity = "high" if at_most < limit else "medium"
        text += "."
    value = group.value / other.value
    path = facts.graph.root
    yield Finding(severity, path, text, value, limit, related=str(group.label))


@rule(
    "The output, or a concept's part of it, differs between protected groups",
    needs=[needs_table("concept_disparity"), needs_comparison("concept_disparity", "group")],
    limits=[_GROUP_GAP],
    action="Check that the concepts behind the gap have a reason to be in the model.",
    evidence="concept_disparity",
)
def group_gap(facts: Facts) -> Iterator[Finding]:
    table, limit = facts.toward_pos_label("concept_disparity"), facts.limits[_GROUP_GAP]
    scale = SCALES[facts.meta["attribution"]["scale"]]
    for _, gaps in table.groupby("attribute"):
        wide = gaps[is_significant(gaps) & (gaps["relative_gap"].abs() >= limit)]
        if not (wide["depth"] == 0).any():
            yield from _gap_across_the_reference(facts, gaps[gaps["depth"] == 0], scale)
        widest = worst(wide, wide["relative_gap"].abs())
        for row in (*widest[widest["depth"] == 0].itertuples(), *facts.outermost(widest)):
            where = "Overall" if row.depth == 0 else f"Through {facts.name(row.Index)}"
            direction = "higher" if row.gap > 0 else "lower"
            text = (
                f"{where}, the output{row.of} for {row.attribute} = {row.group} is "
                f"{number(abs(row.gap))} {direction} than for {row.reference} ({scale})."
            )
            others = wide["group"][(wide.index == row.Index) & (wide["group"] != row.group)]
            if row.depth == 0 and len(others):
                labels = in_a_sentence([str(label) for label in others.unique()])
                text += f" The gap also passes the limit for {labels}."
            yield Finding("medium", row.Index, text, row.size, limit, related=str(row.group))


def _gap_across_the_reference(facts: Facts, whole: pd.DataFrame, scale: str) -> Iterator[Finding]:
    """Two groups can be far apart, although each is near a reference that lies between them."""
    limit = facts.limits[_GROUP_GAP]
    whole = whole[~whole["is_small"] & whole["p_value"].notna()]
    found = []
    for _, part in whole.groupby("of"):
        if len(part) < 2:
            continue
        low, *_, high = part.sort_values("gap").itertuples()
        # Both intervals hold the reference's noise, which cancels, so this error is a cautious one.
        margins = [each.gap_ci_high - each.gap for each in (low, high)]
        error = np.hypot(*margins) / stats.norm.isf(SIGNIFICANCE / 2)
        n_tests = comb(len(part), 2) * whole["of"].nunique()  # the widest pair was picked
        is_real = high.gap - low.gap > error * stats.norm.isf(SIGNIFICANCE / 2 / n_tests)
        size = high.relative_gap - low.relative_gap
        if is_real and size >= limit:
            text = (
                f"Overall, the output{high.of} is higher for {high.attribute} = {high.group} than "
                f"for {low.group}: their gaps from {high.reference} are {number(high.gap)} and "
                f"{number(low.gap)} ({scale})."
            )
            group = str(high.group)
            found.append(Finding("medium", high.Index, text, size, limit, related=group))
    if found:
        yield max(found, key=lambda finding: finding.value)


def _has_strengths(facts: Facts) -> str:
    table: pd.DataFrame = facts.tables["proxy_strength"]
    if table["proxy_strength"].notna().any():
        return ""
    return f"No strength could be computed: {table['note'].iloc[0]}."


@rule(
    "A concept gives a protected attribute away",
    needs=[needs_table("proxy_strength"), _has_strengths],
    limits=[_PROXY],
    action="Justify its use, or compare with a model that is trained without it.",
    evidence="proxy_strength",
)
def proxy(facts: Facts) -> Iterator[Finding]:
    table, limit = facts.tables["proxy_strength"], facts.limits[_PROXY]
    # A concept that holds the attribute itself predicts it trivially.
    proxies = table[(table["proxy_strength"] >= limit) & ~table["holds_attribute"]]
    for _, part in proxies.groupby("attribute"):
        # A column counts too: beside the attribute itself, no concept would give it away.
        for row in facts.outermost(part, with_columns=True):
            text = (
                f"{facts.name(row.Index)} is a proxy for {row.attribute}: alone, it predicts it "
                f"with a ROC AUC of {row.proxy_strength:.2f}."
            )
            yield Finding(
                "medium", row.Index, text, row.proxy_strength, limit, related=row.attribute
            )


RULES = [protected_input, adverse_impact, group_gap, proxy]
