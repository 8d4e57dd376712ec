"""Findings about segments, groups and periods."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from ..._support.labels import SCALES, number, percent
from ..._support.messages import listed
from ...metrics import FEW_CLUSTERS, SMALL_GROUP
from . import _rule
from ._facts import MOST_LISTED, Facts, Finding

_SIGNIFICANCE = 0.05  # the usual level, which matches the 95% intervals
_LABEL_COLUMNS = {
    "segment_importance": "segment",
    "concept_disparity": "group",
    "attribution_drift": "period",
}


def _worst(table: pd.DataFrame, size: pd.Series) -> pd.DataFrame:
    """Keep each path's row of the largest size."""
    table = table.assign(size=size.to_numpy()).sort_values("size", ascending=False, kind="stable")
    return table[~table.index.duplicated()]


def _toward_pos_label(facts: Facts, name: str) -> pd.DataFrame | None:
    """Return a table with only ``pos_label``'s rows if it is set. ``of`` names the class."""
    table = facts.tables.get(name)
    if table is None:
        return None
    if "class" not in table:
        return table.assign(of="")
    pos_label = facts.meta["pos_label"]
    if pos_label is not None:
        table = table[table["class"] == pos_label]
    return table.assign(of=[f" toward class {value}" for value in table["class"]])


def _is_significant(table: pd.DataFrame) -> pd.Series:
    return (table["p_adjusted"] < _SIGNIFICANCE) & ~table["is_small"]


@_rule.rule(
    "The output differs between protected groups",
    needs=[_rule.table("concept_disparity")],
    limits=["group_gap"],
)
def group_gap(facts: Facts) -> Iterator[Finding]:
    if (table := _toward_pos_label(facts, "concept_disparity")) is None:
        return
    limit = facts.limits.group_gap
    scale = SCALES[facts.meta["attribution"]["scale"]]
    wide_gaps = table[_is_significant(table) & (table["relative_gap"].abs() >= limit)]
    for _, part in wide_gaps.groupby("attribute"):
        for row in facts.outermost(_worst(part, part["relative_gap"].abs())):
            direction = "higher" if row.gap > 0 else "lower"
            text = (
                f"Through {facts.name(row.Index)}, the output{row.of} for {row.attribute} = "
                f"{row.group} is {number(abs(row.gap))} {direction} than for "
                f"{row.reference} ({scale})."
            )
            yield Finding(
                "group_gap", "medium", row.Index, text, row.size, limit, related=str(row.group)
            )


@_rule.rule(
    "A concept gives a protected attribute away",
    needs=[_rule.table("proxy_strength")],
    limits=["proxy"],
)
def proxy(facts: Facts) -> Iterator[Finding]:
    if (table := facts.tables.get("proxy_strength")) is None:
        return
    limit = facts.limits.proxy
    # A concept that holds the attribute itself predicts it trivially.
    proxies = table[(table["proxy_strength"] >= limit) & ~table["holds_attribute"]]
    for _, part in proxies.groupby("attribute"):
        for row in facts.outermost(part):
            text = (
                f"{facts.name(row.Index)} is a proxy for {row.attribute}: alone, it predicts it "
                f"with a ROC AUC of {row.proxy_strength:.2f}."
            )
            yield Finding(
                "proxy", "medium", row.Index, text, row.proxy_strength, limit, related=row.attribute
            )


@_rule.rule(
    "The output or a concept has drifted", needs=[_rule.table("attribution_drift")], limits=["psi"]
)
def drift(facts: Facts) -> Iterator[Finding]:
    if (table := _toward_pos_label(facts, "attribution_drift")) is None:
        return
    limit = facts.limits.psi
    table = table[_is_significant(table) & (table["psi"] >= limit)]
    for row in facts.outermost(_worst(table, table["psi"])):
        if facts.share(row.Index) < facts.limits.idle_share:
            continue  # too unimportant to matter; an unknown share (NaN) is still reported
        text = (
            f"The contributions of {facts.name(row.Index)}{row.of} have drifted: their "
            f"stability index is {row.psi:.2f} in {row.period}, against {row.baseline}."
        )
        yield Finding("drift", "medium", row.Index, text, row.psi, limit, related=str(row.period))


@_rule.rule(
    "A segment leans on one concept",
    needs=[_rule.table("segment_importance")],
    limits=["segment_shift"],
)
def segment_reliance(facts: Facts) -> Iterator[Finding]:
    if (table := facts.tables.get("segment_importance")) is None:
        return
    limit = facts.limits.segment_shift
    table = table[~table["is_small"]]
    if "p_adjusted" in table:  # rows in groups: their number says little about chance
        table = table[_is_significant(table)]
    if "overall_share" not in table:  # a report that the first release saved
        table = table.assign(overall_share=table.index.map(facts.share).to_numpy(float))
    table = _worst(table, table["importance_share"] - table["overall_share"])
    for row in facts.outermost(table[table["size"] >= limit]):
        text = (
            f"For {row.attribute} = {row.segment}, {facts.name(row.Index)} has "
            f"{percent(row.importance_share)} of the importance, against "
            f"{percent(row.overall_share)} overall."
        )
        yield Finding(
            "segment_reliance", "low", row.Index, text, row.size, limit, related=str(row.segment)
        )


@_rule.rule("A segment, group or period is too small to judge", needs=[], limits=[])
def small_group(facts: Facts) -> Iterator[Finding]:
    for name, label in _LABEL_COLUMNS.items():
        if name in facts.tables:
            # Every node repeats the groups' sizes, so the root's rows are enough.
            roots = facts.tables[name].query("depth == 0")
            yield from _too_few(facts, roots, label, "rows", SMALL_GROUP)
            if "n_groups" in roots:
                with_rows = roots[roots["n_rows"] >= SMALL_GROUP]
                yield from _too_few(facts, with_rows, label, "groups", FEW_CLUSTERS)


def _too_few(
    facts: Facts, roots: pd.DataFrame, label: str, unit: str, limit: int
) -> Iterator[Finding]:
    for attribute, part in roots[roots[f"n_{unit}"] < limit].groupby("attribute"):
        labels = listed(part[label].unique().tolist(), MOST_LISTED)
        what = "rows" if unit == "rows" else "independent groups of rows"
        text = f"Too few {what} to judge these {label}s of {attribute}: {labels}."
        fewest = part[f"n_{unit}"].min()
        yield Finding(
            "small_group", "low", facts.graph.root, text, fewest, limit, related=attribute
        )


RULES = [group_gap, proxy, drift, segment_reliance, small_group]
