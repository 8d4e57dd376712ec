"""Filling the templates."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..._support.labels import SCALES, drop_label, numbers_like, percent, sentence
from ...plotting import Figure, branch_colours, tag_map
from ..contents import Contents
from ..summary import headline, overview, summarise
from ..tables import DETAIL_CHARTS, SECTIONS, TABLES, Chart

if TYPE_CHECKING:
    import jinja2

_MOST_OPEN_ROWS = 45  # about a page; deeper levels start folded
_MOST_NOTEBOOK_ROWS = 20  # a cell's output should fit on the screen
_SMALLEST_P_SHOWN = 0.001  # three decimals would show less as zero
_ROWS = {
    "given": "Rows passed for this report. They must be new to the model for the numbers to hold.",
    "cross-fitted": "The training rows. Drops are cross-fitted: each row is scored by a copy of "
    "the model that did not see it. The other tables describe the model fitted on all rows.",
    "fit rows, frozen model": "Rows passed with a model that was fitted elsewhere. The numbers "
    "hold only if it was not trained on them.",
}


@cache
def _templates() -> jinja2.Environment:
    import jinja2

    loader = jinja2.PackageLoader("concept_sklearn.report.html")
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)


def page(report: Contents, findings: pd.DataFrame, title: str | None) -> str:
    from plotly.offline import get_plotlyjs

    return (
        _templates()
        .get_template("review.html")
        .render(
            title=title or f"Concept review: {report.graph.nodes[0].name}",
            headline=headline(report.meta),
            findings=findings.to_dict("records"),
            table=_table(report, summarise(report)),
            sections=_sections(report),
            method=list(_method(report.meta)),
            plotly=get_plotlyjs(),
        )
    )


def snippet(report: Contents, findings: pd.DataFrame) -> str:
    shown, _ = overview(summarise(report), _MOST_NOTEBOOK_ROWS)
    return (
        _templates()
        .get_template("notebook.html")
        .render(
            headline=headline(report.meta),
            findings=findings.to_dict("records"),
            table=_table(report, shown),
            names=list(report.tables),
        )
    )


def _table(report: Contents, summary: pd.DataFrame) -> dict[str, Any]:
    columns = _columns(summary)
    graph = report.graph
    colours = branch_colours(graph)
    shown, _ = overview(summary, _MOST_OPEN_ROWS)
    opened = {graph.node(path).parent for path in shown.index}
    writers = [write for _, write in columns.values()]
    numbers = summary[list(columns)].to_numpy(float).tolist()
    rows = []
    for path, values in zip(summary.index, numbers, strict=True):
        cells = [_cell(value, write) for value, write in zip(values, writers, strict=True)]
        rows.append(
            {
                "node": graph.node(path),
                "colour": colours[path],
                "open": path in opened,
                "cells": cells,
            }
        )
    return {"titles": [title for title, _ in columns.values()], "rows": rows}


def _columns(summary: pd.DataFrame) -> dict[str, tuple[str, Callable[[float], str]]]:
    """Return the summary's columns to show, each with its title and how to write a value."""
    drop_title = ""
    if "scoring" in summary:
        drop_title = sentence(drop_label(summary["scoring"].iloc[0]))
    if drop_title:
        drop_title += f" ({summary['strategy'].iloc[0]})"
    number = numbers_like(summary.get("drop_mean", summary.get("auc_drop_mean", [])))
    columns: dict[str, tuple[str, Callable[[float], str]]] = {
        "feature_count": ("Columns", "{:,.0f}".format),
        "importance_share": ("Importance", percent),
        "drop_mean": (drop_title, number),
        "auc_drop_mean": ("Drop in ROC AUC", number),
        "drop_ci_low": ("95% low", number),
        "drop_ci_high": ("95% high", number),
        "p_adjusted": ("Adjusted p", _p_value),
        "column_missing_rate": ("Cells missing", percent),
        "joint_missing_rate": ("All missing", percent),
        "coherence": ("Coherence", "{:.2f}".format),
    }
    if drop_title:
        del columns["auc_drop_mean"]  # it only stands in where there is no ablation table
    return {name: column for name, column in columns.items() if name in summary}


def _cell(value: float, write: Callable[[float], str]) -> tuple[str, str]:
    """Return a cell's exact value and its text."""
    if np.isnan(value):
        return "", "–"
    return repr(value), write(value)


def _p_value(p: float) -> str:
    if p < _SMALLEST_P_SHOWN:
        return f"<{_SMALLEST_P_SHOWN}"
    return f"{p:.3f}"


def _sections(report: Contents) -> dict[str, list[dict[str, str]]]:
    sections: dict[str, list[dict[str, str]]] = {section: [] for section in SECTIONS}

    def add(section: str, figure: Figure, caption: str) -> None:
        # "<" never stands raw in a script element, whatever the names hold.
        data = figure.to_json().replace("<", "\\u003c")
        sections.setdefault(section, []).append({"json": data, "caption": caption})

    for name, chart in _charts(report):
        for options in chart.views(report, name):
            add(chart.section, chart.draw(report, name, **options), chart.how_to_read)
    if any("tag" in node.metadata for node in report.graph.nodes):
        add("Tags", tag_map(report.graph), "Each colour is one of the tags set in the graph.")
    return {section: figures for section, figures in sections.items() if figures}


def _charts(report: Contents) -> list[tuple[str, Chart]]:
    """Return the tables that the review draws, each with its chart."""
    charts = {name: spec.chart for name, spec in TABLES.items() if name in report.tables}
    charts |= {name: chart for name, chart in DETAIL_CHARTS.items() if name in report.details}
    if "auc_drop" in charts and "ablation" not in charts:
        charts["auc_drop"] = TABLES["ablation"].chart
    shown = [
        (name, chart)
        for name, chart in charts.items()
        if chart is not None and chart.section and not chart.is_blank(report, name)
    ]
    return sorted(shown, key=lambda item: item[1].rank)


def _method(meta: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the title and text of each entry on how the report was made."""
    model = f"{meta['model']}; {meta['task']}"
    if meta["pos_label"] is not None:
        model += f"; the positive class is {meta['pos_label']!r}"
    yield "Model", model
    rows = f"{meta['n_rows']:,}"
    if meta["weighted"]:
        rows += ", weighted"
    yield "Rows", f"{rows}. {_ROWS[meta['rows']]}"
    if how := meta.get("attribution"):
        importance = (
            f"Mean absolute SHAP value of {how['output_of']}'s output, by the {how['method']} "
            f"method ({', '.join(how['routes'])}). Scale: {SCALES[how['scale']]}."
        )
        yield "Importance", importance
    if how := meta.get("ablation"):
        yield "Drops", _describe_drops(how)
        yield "Engine", ": ".join(filter(None, meta["engine"].values()))
    samples = [
        f"{what} used {s['rows']:,} of {s['of']:,} rows, limited by {s['limit']}"
        for what, s in meta["sampling"].items()
    ]
    yield "Sampling", "; ".join(samples) or "None: every table used every row."
    yield from (("Caveat", note) for note in meta["notes"])
    yield "Seed", str(meta["random_state"])
    yield "Data hash (SHA-256)", meta["data_hash"]
    yield "Software", ", ".join(f"{name} {version}" for name, version in meta["versions"].items())


def _describe_drops(ablation: Mapping[str, Any]) -> str:
    strategies = []
    for name, n_repeats in ablation["n_repeats"].items():
        if n_repeats > 1:
            strategies.append(f"{name}, {n_repeats} repeats")
        else:
            strategies.append(name)
    text = sentence("; ".join(strategies)) + "."
    if ablation["cv"]:
        text += f" Split by {ablation['cv']}."
    if ablation["threshold"] is not None:
        text += f" Decision threshold: {ablation['threshold']}."
    return (
        f"{text} Intervals cover the sampling of rows and repeats, not another training set. "
        "P-values are one-sided and adjusted by Holm's method."
    )
