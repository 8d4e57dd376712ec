"""Filling the templates."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ..._support.labels import SCALES, drop_label, numbers_like, percent, sentence
from ...plotting import Figure, branch_colours, tag_map
from ..contents import Contents
from ..summary import headline, overview, summarise
from ..tables import SECTIONS, TABLES, Chart

_MOST_OPEN_ROWS = 45
_ROWS = {
    "given": "Rows passed for this report. They must be new to the model for the numbers to hold.",
    "cross-fitted": "The training rows. Drops are cross-fitted: each row is scored by a copy of "
    "the model that did not see it. The other tables describe the model fitted on all rows.",
    "fit rows, frozen model": "Rows passed with a model that was fitted elsewhere. The numbers "
    "hold only if it was not trained on them.",
}


@cache
def _templates() -> Any:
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
    return (
        _templates()
        .get_template("notebook.html")
        .render(
            headline=headline(report.meta),
            findings=findings.to_dict("records"),
            table=_table(report, overview(summarise(report), 20)[0]),
            names=list(report.tables),
        )
    )


def _table(report: Contents, summary: pd.DataFrame) -> dict[str, Any]:
    drop = sentence(drop_label(summary["scoring"].iloc[0])) if "scoring" in summary else ""
    drop += f" ({summary['strategy'].iloc[0]})" if drop else ""
    number = numbers_like(summary.get("drop_mean", summary.get("auc_drop_mean", [])))
    columns: dict[str, tuple[str, Any]] = {
        "feature_count": ("Columns", "{:,.0f}".format),
        "importance_share": ("Importance", percent),
        "drop_mean": (drop, number),
        **({} if drop else {"auc_drop_mean": ("Drop in ROC AUC", number)}),
        "drop_ci_low": ("95% low", number),
        "drop_ci_high": ("95% high", number),
        "p_adjusted": ("Adjusted p", lambda p: "<0.001" if p < 0.001 else f"{p:.3f}"),
        "column_missing_rate": ("Cells missing", percent),
        "joint_missing_rate": ("All missing", percent),
        "coherence": ("Coherence", "{:.2f}".format),
    }
    columns = {name: column for name, column in columns.items() if name in summary}
    colours, graph = branch_colours(report.graph), report.graph
    shown = overview(summary, _MOST_OPEN_ROWS)[0].index
    opened = {graph.node(path).parent for path in shown}
    rows = [
        {
            "node": graph.node(path),
            "colour": colours[path],
            "open": path in opened,
            "cells": [
                ("", "–") if np.isnan(value) else (repr(value), write(value))
                for value, (_, write) in zip(values, columns.values(), strict=True)
            ],
        }
        for path, values in zip(
            summary.index, summary[list(columns)].to_numpy(float).tolist(), strict=True
        )
    ]
    return {"titles": [title for title, _ in columns.values()], "rows": rows}


def _sections(report: Contents) -> dict[str, list[dict[str, str]]]:
    sections: dict[str, list[dict[str, str]]] = {section: [] for section in SECTIONS}

    def add(section: str, figure: Figure, caption: str) -> None:
        # "<" never stands raw in a script element, whatever the names hold.
        data = figure.to_json().replace("<", "\\u003c")
        sections.setdefault(section, []).append({"json": data, "caption": caption})

    for name, chart in _charts(report):
        if name == "ablation":  # drops in different units cannot share an axis
            for scoring in report.tables[name]["scoring"].unique():
                add(chart.section, chart.draw(report, name, scoring=scoring), chart.how_to_read)
        else:
            add(chart.section, chart.draw(report, name), chart.how_to_read)
    if any("tag" in node.metadata for node in report.graph.nodes):
        add("Tags", tag_map(report.graph), "Each colour is one of the tags set in the graph.")
    return {section: figures for section, figures in sections.items() if figures}


def _charts(report: Contents) -> list[tuple[str, Chart]]:
    """Return the tables that the review draws, each with its chart."""
    charts = {name: spec.chart for name, spec in TABLES.items() if name in report.tables}
    if "auc_drop" in charts and "ablation" not in charts:
        charts["auc_drop"] = TABLES["ablation"].chart
    shown = [
        (name, chart)
        for name, chart in charts.items()
        if chart is not None and chart.section and not chart.is_blank(report, name)
    ]
    return sorted(shown, key=lambda item: item[1].rank)


def _method(meta: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield (
        "Model",
        f"{meta['model']}; {meta['task']}"
        + ("" if meta["pos_label"] is None else f"; the positive class is {meta['pos_label']!r}"),
    )
    yield "Rows", f"{meta['n_rows']:,}{', weighted' * meta['weighted']}. {_ROWS[meta['rows']]}"
    if how := meta.get("attribution"):
        yield (
            "Importance",
            (
                f"Mean absolute SHAP value of {how['output_of']}'s output, by the {how['method']} "
                f"method ({', '.join(how['routes'])}). Scale: {SCALES[how['scale']]}."
            ),
        )
    if how := meta.get("ablation"):
        strategies = "; ".join(
            f"{name}, {n} repeats" if n > 1 else name for name, n in how["n_repeats"].items()
        )
        split = f" Split by {how['cv']}." if how["cv"] else ""
        threshold = "" if how["threshold"] is None else f" Decision threshold: {how['threshold']}."
        yield (
            "Drops",
            (
                f"{sentence(strategies)}.{split}{threshold} Intervals cover the sampling of "
                f"rows and "
                "repeats, not another training set. P-values are one-sided and adjusted by "
                "Holm's method."
            ),
        )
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
