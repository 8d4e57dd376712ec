"""Protected attributes.

These rules, and those on decisions and errors by group, point at what to examine. They do not say
whether a model is lawful.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import comb

import pandas as pd

from ..._support.labels import SCALES, number, percent
from ...metrics import protected_nodes
from ..rules import (
    Facts,
    Finding,
    Limit,
    in_a_sentence,
    is_significant,
    is_within,
    needs_comparison,
    needs_table,
    rule,
    worst,
)
from ._error_gaps import error_rate_gap
from ._figures import Figure
from ._impact import adverse_impact

_GROUP_GAP = Limit(
    "group_gap", 0.2, "The smallest gap to report, in standard deviations of the output."
)
_PROXY = Limit(
    "proxy", 0.75, "The ROC AUC from which a concept is a proxy for a protected attribute."
)


def _protected_leaves(facts: Facts) -> dict[str, tuple[str, str]]:
    """Return, by path, the attribute that a leaf holds (or "") and why it counts as protected."""
    found = {}
    attributes = facts.meta["performance"].get("references", {})
    tagged = protected_nodes(facts.graph)
    for node in facts.graph.nodes:
        if node.column is not None and str(node.column) in attributes:
            found[node.path] = str(node.column), "is a protected attribute"
        elif node.column is not None and is_within([node.path], tagged).item():
            found[node.path] = "", "is tagged as protected"
    if (table := facts.tables.get("proxy_strength")) is not None:
        for row in table[table["holds_attribute"] & (table["kind"] == "feature")].itertuples():
            why = f"holds the protected attribute {row.attribute}"
            if row.name == row.attribute:
                why = "is a protected attribute"
            found[row.Index] = row.attribute, why
    return found


def _knows_what_is_protected(facts: Facts) -> str:
    """The argument `protected`, or a node with that tag."""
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
    """This is high if the model uses a column that is tagged `protected`, or that *holds* an
    attribute given as `protected`. A column holds an attribute if it has its name, or if on every
    row with a value one of these is true:

    - The column follows from the attribute, as a one-hot column does.
    - The attribute is ranges of the column, as age bands are.
    - The attribute merges the column's levels, of which there are at most 20.
    """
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


@rule(
    "The output, or a concept's part of it, differs between protected groups",
    needs=[needs_table("concept_disparity"), needs_comparison("concept_disparity", "group")],
    limits=[_GROUP_GAP],
    action="Check that the concepts behind the gap have a reason to be in the model.",
    evidence="concept_disparity",
)
def group_gap(facts: Facts) -> Iterator[Finding]:
    """This shows where a gap comes from. It is medium if a group's mean output, or a concept's part
    of it, clearly differs from the reference group's by `group_gap`. If no whole output does, the
    highest and lowest of the other groups are compared.
    """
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
        # Both intervals hold the reference's noise, which cancels, so this test is a cautious one.
        top, bottom = (Figure(each.gap, each.gap_ci_low, each.gap_ci_high) for each in (high, low))
        n_tests = comb(len(part), 2) * whole["of"].nunique()  # the widest pair was picked
        is_real = top.less(bottom).adjusted(n_tests).low > 0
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
    """Two protected groups with enough rows."""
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
    """Removing a protected column does little if others reveal it. This is medium if a concept or
    column that does not hold the attribute predicts it with a ROC AUC of `proxy`. It does not ask
    whether the model uses that information, and cannot read free text.
    """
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


RULES = [protected_input, adverse_impact, error_rate_gap, group_gap, proxy]
