"""The table of the tree, which sorts and folds."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._scores import drop_label
from ..._support.labels import numbers_like, percent, sentence
from ...plotting import branch_colours
from ..contents import Contents
from ..summary import overview
from ._grid import Writer, count, p_value, plain, two_decimals

_MOST_OPEN_ROWS = 45  # about a page; deeper levels start folded
_MEANINGS = {
    "importance_share": "Importance is how much a concept's columns move the output, as a share.",
    "importance_net_share": "The net share leaves out what columns of one concept cancel.",
    "gain": "The error removed is a concept's gain, as a share of the error without any concept.",
    "drop_mean": "The change in score is what losing the concept costs, with its 95% interval.",
    "p_adjusted": "A small p-value rules out chance. It is adjusted for the number of tests.",
    "psi": "The stability index is 0 if a concept acts alike in all periods, and 0.2 is a clear "
    "change.",
}


@dataclass(frozen=True)
class ConceptTable:
    titles: list[str]
    rows: list[dict[str, Any]]
    caption: str
    title: str = "The concepts"


def loss_without_concepts(contents: Contents) -> float:
    """Return the loss of the expected output, from which the gains lead to the model's."""
    whole_gain = contents.tables["concept_skill"]["gain"].iloc[0]
    return float(contents.meta["concept_skill"]["model_loss"] + whole_gain)


def concept_table(
    contents: Contents, summary: pd.DataFrame, cited: Collection[str] = ()
) -> ConceptTable:
    """The ``cited`` paths start in view, and so are printed."""
    graph = contents.graph
    if "gain" in summary:
        summary = summary.assign(gain=summary["gain"] / loss_without_concepts(contents))
    columns = _columns(summary)
    colours = branch_colours(graph)
    shown, _ = overview(summary, _MOST_OPEN_ROWS)
    opened = {node.path for path in [*shown.index, *cited] for node in contents.ancestors(path)}
    writers = [write for _, write in columns.values()]
    numbers = summary[list(columns)].to_numpy(float).tolist()
    rows = []
    for path, values in zip(summary.index, numbers, strict=True):
        cells = [_cell(value, write) for value, write in zip(values, writers, strict=True)]
        look = {"colour": colours[path], "open": path in opened}
        rows.append({"node": graph.node(path), "cells": cells, **look})
    caption = " ".join(_MEANINGS[name] for name in columns if name in _MEANINGS)
    return ConceptTable([title for title, _ in columns.values()], rows, caption)


def _columns(summary: pd.DataFrame) -> dict[str, tuple[str, Writer]]:
    """Return the summary's columns to show, each with its title and how to write a value."""
    drop_title = ""
    if "scoring" in summary:
        label = sentence(drop_label(summary["scoring"].iloc[0]))
        drop_title = f"{label} ({summary['strategy'].iloc[0]})"
    number = numbers_like(summary.get("drop_mean", summary.get("auc_drop_mean", [])))
    columns: dict[str, tuple[str, Writer]] = {
        "feature_count": ("Columns", count),
        "importance_share": ("Importance", percent),
        "importance_net_share": ("Net share", percent),
        "gain": ("Error removed", percent),
        "drop_mean": (drop_title, number),
        "auc_drop_mean": ("Drop in ROC AUC", number),
        "drop_ci_low": ("95% low", number),
        "drop_ci_high": ("95% high", number),
        "p_adjusted": ("Adjusted p", p_value),
        "column_missing_rate": ("Cells missing", percent),
        "joint_missing_rate": ("All missing", percent),
        "psi": ("Largest stability index", two_decimals),
    }
    if drop_title:
        del columns["auc_drop_mean"]  # it only stands in where there is no ablation table
    return {name: column for name, column in columns.items() if name in summary}


def _cell(value: float, write: Writer) -> tuple[str, str]:
    """Return a cell's exact value, by which it sorts, and its text."""
    exact = "" if np.isnan(value) else repr(value)
    return exact, plain(value, write).text
