"""What an output can need, and what to say where a request lacks it."""

from __future__ import annotations

from typing import Literal

from ..._scores import as_scorers
from ._request import Request

Need = Literal[
    "labels",
    "class_scores",
    "several_classes",
    "one_output",
    "contributions",
    "few_columns",
    "segments",
    "protected",
    "periods",
    "challengers",
]

_MOST_COLUMNS = 5_000  # a square matrix of 200 MB, or a few MB of bins in a saved report

NEED_MEANINGS: dict[Need, str] = {
    "labels": "labels",
    "class_scores": "a classifier that gives scores",
    "several_classes": "more than two classes",
    "one_output": "a single output, or a `pos_label`",
    "contributions": "contributions",
    "few_columns": f"at most {_MOST_COLUMNS:,} columns, unless `include` names it",
    "segments": "`segments`",
    "protected": "`protected`",
    "periods": "`periods` or a `baseline`",
    "challengers": "`challengers`",
}
"""Each need in words, for the reference."""


def unmet_needs(request: Request) -> dict[Need, str]:
    """Return each need that cannot be met, with the reason to give for an output that has it."""
    lacking: dict[Need, str] = {}
    evaluation, breakdowns = request.evaluation, request.breakdowns
    task = evaluation.task
    if evaluation.sample.y is None:
        reason = "it needs labels. Pass y with X."
        # An anomaly detector can be ablated without them, by the shift in its own score.
        if task.is_labelled or any(
            scorer.needs_labels for scorer in as_scorers(request.scoring, task)
        ):
            lacking["labels"] = reason
        else:
            lacking["class_scores"] = reason
    if not task.has_class_scores:
        lacking["class_scores"] = (
            "ROC AUC needs a classifier that gives scores. Use the 'ablation' table instead."
        )
    if task.classes is None or len(task.classes) <= 2:
        lacking["several_classes"] = (
            "it needs a classifier with more than two classes. Use 'importance_sum' instead."
        )
    if task.positive is None and task.classes is not None and len(task.classes) > 2:
        lacking["one_output"] = "it needs one class to point toward. Set pos_label, and fit again."
    elif task.positive is None and task.n_outputs > 1:
        lacking["one_output"] = "the model has several outputs. Choose one with output=."
    if len(evaluation.binding.names) > _MOST_COLUMNS:
        lacking["few_columns"] = (
            f"it needs a square matrix or bins per column, and X has over {_MOST_COLUMNS:,} "
            "columns. Name it in `include` to compute it anyway."
        )
    if not breakdowns.segments:
        lacking["segments"] = "it needs `segments`."
    if not breakdowns.protected:
        lacking["protected"] = "it needs `protected`."
    if breakdowns.periods is None and request.baseline is None:
        lacking["periods"] = (
            "it needs `periods`. With them, a review also stores how much its periods differ, "
            "and later checks allow for that."
        )
    if not request.comparisons.challengers:
        lacking["challengers"] = "it needs `challengers`."
    return lacking
