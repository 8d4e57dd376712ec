"""Findings about segments, groups and periods."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from ..._support.labels import SCALES, number, percent
from ..._support.messages import listed
from ...metrics import SMALL_GROUP
from ._facts import Facts, Finding

_LABELS = {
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
    table, label = facts.tables.get(name), facts.meta["pos_label"]
    if table is None or "class" not in table:
        return None if table is None else table.assign(of="")
    table = table if label is None else table[table["class"] == label]
    return table.assign(of=[f" toward class {value}" for value in table["class"]])


def _is_sure(table: pd.DataFrame) -> pd.Series:
    return (table["p_adjusted"] < 0.05) & ~table["is_small"]


def group_gap(facts: Facts) -> Iterator[Finding]:
    if (table := _toward_pos_label(facts, "concept_disparity")) is None:
        return
    limit, scale = facts.limits["group_gap"], SCALES[facts.meta["attribution"]["scale"]]
    for _, part in table[_is_sure(table) & (table["relative_gap"].abs() >= limit)].groupby(
        "attribute"
    ):
        for row in facts.outermost(_worst(part, part["relative_gap"].abs())):
            text = (
                f"Through {facts.name(row.Index)}, the output{row.of} for {row.attribute} = "
                f"{row.group} is "
                f"{number(abs(row.gap))} {'higher' if row.gap > 0 else 'lower'} than for "
                f"{row.reference} ({scale})."
            )
            yield Finding(
                "group_gap", "medium", row.Index, text, row.size, limit, related=str(row.group)
            )


def proxy(facts: Facts) -> Iterator[Finding]:
    if (table := facts.tables.get("proxy_strength")) is None:
        return
    limit = facts.limits["proxy"]
    for _, part in table[(table["proxy_strength"] >= limit) & ~table["holds_attribute"]].groupby(
        "attribute"
    ):
        for row in facts.outermost(part):
            text = (
                f"{facts.name(row.Index)} is a proxy for {row.attribute}: alone, it predicts it "
                f"with a ROC AUC of {row.proxy_strength:.2f}."
            )
            yield Finding(
                "proxy", "medium", row.Index, text, row.proxy_strength, limit, related=row.attribute
            )


def drift(facts: Facts) -> Iterator[Finding]:
    if (table := _toward_pos_label(facts, "attribution_drift")) is None:
        return
    limit = facts.limits["psi"]
    table = table[_is_sure(table) & (table["psi"] >= limit)]
    for row in facts.outermost(_worst(table, table["psi"])):
        if not facts.share(row.Index) < facts.limits["idle_share"]:
            text = (
                f"The contributions of {facts.name(row.Index)}{row.of} have drifted: their "
                f"stability index "
                f"is {row.psi:.2f} in {row.period}, against {row.baseline}."
            )
            yield Finding(
                "drift", "medium", row.Index, text, row.psi, limit, related=str(row.period)
            )


def segment_reliance(facts: Facts) -> Iterator[Finding]:
    if (table := facts.tables.get("segment_importance")) is None:
        return
    limit, table = facts.limits["segment_shift"], table[~table["is_small"]]
    table = _worst(table, table["importance_share"] - table.index.map(facts.share).to_numpy(float))
    for row in facts.outermost(table[table["size"] >= limit]):
        text = (
            f"For {row.attribute} = {row.segment}, {facts.name(row.Index)} has "
            f"{percent(row.importance_share)} of the importance, against "
            f"{percent(facts.share(row.Index))} overall."
        )
        yield Finding(
            "segment_reliance", "low", row.Index, text, row.size, limit, related=str(row.segment)
        )


def small_group(facts: Facts) -> Iterator[Finding]:
    for name, label in _LABELS.items():
        if name in facts.tables:
            roots = facts.tables[name].query(f"depth == 0 and n_rows < {SMALL_GROUP}")
            for attribute, part in roots.groupby("attribute"):
                labels = listed(part[label].unique().tolist(), 5)
                text = f"Too few rows to judge these {label}s of {attribute}: {labels}."
                yield Finding(
                    "small_group",
                    "low",
                    facts.graph.root,
                    text,
                    part["n_rows"].min(),
                    SMALL_GROUP,
                    related=attribute,
                )


RULES = [group_gap, proxy, drift, segment_reliance, small_group]
