"""The model against the null model, where an offset alone would earn part of its scores."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from ..._evaluation import HeldOut
from ..._scores import null_predictions
from ..._support.errors import Skipped
from ..spec import Output, Request
from ._outputs import shared_scores

_COLUMNS = ["metric", "score", "null_score", "difference", "ci_low", "ci_high"]


def _compute(request: Request) -> pd.DataFrame | Skipped:
    model = shared_scores(request).performance
    if model is None or model.sample.y is None or model.sample.offset is None:
        return Skipped("it needs `performance`, for labelled rows with an offset or exposure.")
    if model.task.link is None:
        return Skipped("the model does not show the link that follows its offset.")
    held_out = model.held_out
    folds = [np.flatnonzero(held_out.folds == k) for k in np.unique(held_out.folds)]
    parts = [null_predictions(model.rows(fold).targets)[0] for fold in folds]
    null = replace(model, held_out=HeldOut.joined([held_out.rows[fold] for fold in folds], parts))
    records = []
    for metric in model.metrics():
        if metric.is_score and not metric.allows_for_offset:
            null_score, score, *difference, _ = null.compare(model, metric)
            records.append((metric.name, score, null_score, *difference))
    return pd.DataFrame(records, columns=_COLUMNS)


NULL_MODEL = Output(
    name="null_model",
    about="The scores against those of a model that knows only the offset or exposure.",
    is_table=False,
    comes_with=lambda other: True,
    compute=_compute,
    columns={
        "score": "The score of the model under review.",
        "null_score": "The score of an intercept plus the offset, fitted to the same rows.",
        "difference": "The model less the null model. For a loss, negative favours the model.",
        "ci_low": "The lower end of the difference's paired 95% interval.",
        "ci_high": "The upper end of the difference's paired 95% interval.",
    },
)
