"""The one-file review, and the compact view for notebooks."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .._support.labels import SCALES, drop_label, numbers_like, percent, sentence
from ..plotting import branch_colours, tag_map
from ._figures import CHARTS
from ._summary import headline, overview

if TYPE_CHECKING:
    from ._report import ConceptReport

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

    loader = jinja2.PackageLoader("concept_sklearn.report")
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)


def page(report: ConceptReport, findings: pd.DataFrame, title: str | None) -> str:
    from plotly.offline import get_plotlyjs

    return (
        _templates()
        .get_template("review.html")
        .render(
            title=title or f"Concept review: {report.graph.nodes[0].name}",
            headline=headline(report.meta),
            findings=findings.to_dict("records"),
            table=_table(report, report.summary()),
            sections=_sections(report),
            method=list(_method(report.meta)),
            plotly=get_plotlyjs(),
        )
    )


def snippet(report: ConceptReport) -> str:
    return (
        _templates()
        .get_template("notebook.html")
        .render(
            headline=headline(report.meta),
            findings=report.findings().to_dict("records"),
            table=_table(report, overview(report.summary(), 20)[0]),
            names=list(report),
        )
    )


def _table(report: ConceptReport, summary: pd.DataFrame) -> dict[str, Any]:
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


def _sections(report: ConceptReport) -> dict[str, list[dict[str, str]]]:
    sections: dict[str, list[dict[str, str]]] = {}

    def add(section: str, figure: Any, caption: str) -> None:
        # "<" never stands raw in a script element, whatever the names hold.
        data = figure.to_json().replace("<", "\\u003c")
        sections.setdefault(section, []).append({"json": data, "caption": caption})

    for name, chart in CHARTS.items():
        if name == "ablation" and name not in report and "auc_drop" in report:
            add(chart.section, chart.draw(report, "auc_drop"), chart.how_to_read)
        if name not in report or not chart.section or _is_blank(report, name):
            continue
        scorers = report[name]["scoring"].unique() if name == "ablation" else []
        for options in [{"scoring": scoring} for scoring in scorers] or [{}]:
            add(chart.section, chart.draw(report, name, **options), chart.how_to_read)
    if any("tag" in node.metadata for node in report.graph.nodes):
        add("Tags", tag_map(report.graph), "Each colour is one of the tags set in the graph.")
    return sections


def _is_blank(report: ConceptReport, name: str) -> bool:
    table = report[name]
    if name == "joint_missing_rate":
        return not table[name].max() > 0
    if name == "coherence_importance":
        return bool(table["coherence"].iloc[1:].isna().all())
    return name in report.matrices and bool(report.matrices[name].isna().all(axis=None))


def _method(meta: dict[str, Any]) -> Iterator[tuple[str, str]]:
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
