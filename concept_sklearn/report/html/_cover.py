"""The first screen: what was reviewed, and how good it is."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from ..._scores import metric_named
from ..._support.labels import numbers_like, percent, sentence
from ..._support.messages import listed
from ..contents import Contents
from ..summary import positive_class_line, score_line, unlabelled_note
from ._grid import Writer

_MOST_CLASSES = 8  # about a line
_FAMILIES = {1: "Poisson deviance", 2: "gamma deviance"}
_SCORE_MEANINGS = {
    "roc_auc": "That is how often a row of the class is ranked above one that is not: 0.5 is "
    "chance, and 1 is perfect.",
    "r2": "That is the share of the target's variance explained: 0 is no better than its mean, "
    "and 1 is perfect.",
    "d2": "That is the share of the error (deviance) explained, beyond any exposure: 0 is no "
    "better than one rate for all.",
}
_ROWS = {
    "given": "Passed for this report. They must be new to the model for the numbers to hold.",
    "cross-fitted": "The training rows. Scores and drops are cross-fitted: each row is scored by "
    "a copy of the model that did not see it. Importance describes the model fitted on all rows.",
    "fit rows, frozen model": "Passed with a model that was fitted elsewhere. The numbers hold "
    "only if it was not trained on them.",
}


def cover(
    contents: Contents, findings: pd.DataFrame, checks: pd.DataFrame
) -> Iterator[tuple[str, str]]:
    """Yield the label and text of each line."""
    meta = contents.meta
    yield "Model", f"{meta['model']}, on {meta['n_features']:,} columns"
    yield "Target", _target(meta)
    if meta["pos_label"] is not None:
        yield "Positive class", positive_class_line(contents)
    figures = contents.overall_figures()
    if meta["pos_label"] is not None and "positive_rate" in figures:
        yield "Cut-off", _cut_off(meta, figures)
    yield "Score", _score(contents)
    if "mean_prediction" in figures and figures.keys() & {"event_rate", "mean_target"}:
        yield "Calibration", _calibration_verdict(findings, checks) + _calibration(figures)
    rows = f"{meta['n_rows']:,}"
    if meta["weighted"]:
        rows += ", weighted"
    if meta["has_offset"]:
        rows += ", with an exposure or offset"
    if meta["n_groups"]:
        rows += f", in {meta['n_groups']:,} groups"
    if note := unlabelled_note(meta):
        rows += f"; {note}"
    yield "Rows", f"{rows}. {_ROWS[meta['rows']]}"
    yield "Date", f"{meta['date']} (computed, UTC)" if meta["date"] else "Not recorded."


def _target(meta: Mapping[str, Any]) -> str:
    kind = meta["task"]
    if (power := meta["performance"].get("tweedie_power")) is not None:
        kind += "; " + _FAMILIES.get(power, f"Tweedie deviance of power {power:g}")
    if meta["classes"] is not None:
        kind += f"; classes {listed(meta['classes'], _MOST_CLASSES)}"
    if meta["quantile"] is not None:
        kind += f" at {meta['quantile']:g}"
    if meta["output"] is not None:
        kind += f"; output {meta['output']}"
    return f"{meta['target'] or 'Not named'} ({kind})"


def _cut_off(meta: Mapping[str, Any], figures: Mapping[str, float]) -> str:
    threshold = meta["performance"]["threshold"]
    text = "The model's own, since none was given." if threshold is None else f"{threshold:g}."
    text += (
        f" The decision is {meta['pos_label']!r} for {percent(figures['positive_rate'])} of rows"
    )
    if "tpr" in figures and "fpr" in figures:
        text += (
            f": for {percent(figures['tpr'])} of the rows of that class, and "
            f"{percent(figures['fpr'])} of the others"
        )
    return f"{text}."


def _calibration_verdict(findings: pd.DataFrame, checks: pd.DataFrame) -> str:
    if ((findings["code"] == "miscalibrated") & (findings["related"] == "")).any():
        return "Off: see the findings. "
    if checks.set_index("code")["ran"]["miscalibrated"]:
        return "Not shown to be beyond its limits, over all rows. "
    return "Not judged. "


def _calibration(figures: Mapping[str, float]) -> str:
    predicted = figures["mean_prediction"]
    write: Writer
    if "event_rate" in figures:
        actual, write = figures["event_rate"], percent
    else:
        actual = figures["mean_target"]
        write = numbers_like([predicted, actual])
    text = f"It predicts {write(predicted)} on average, against an actual {write(actual)}."
    if "calibration_slope" in figures:
        text += (
            f" The calibration slope is {figures['calibration_slope']:z.2f}: 1 is right, less is "
            "too extreme, and more too cautious."
        )
    return text


def _score(contents: Contents) -> str:
    how = contents.meta["performance"]
    if line := score_line(contents):
        meaning = _SCORE_MEANINGS.get(how["metric"]) or metric_named(how["metric"]).definition
        return f"{line}. {meaning}"
    if how["metric"] is not None:
        return "Undefined on these rows."
    return f"Not measured. {sentence(how['skipped'] or 'It needs labels.')}"
