"""The score of a model that says the same of every row. Skill is what a model has beyond it."""

from __future__ import annotations

import warnings

import numpy as np

from .._data import Sample
from .._task import Predictions, Task
from ._scorers import Scorer
from .measures import Targets

_SMALLEST_SHARE = 1e-15  # for a class that these rows lack, whose logarithm must stay finite


def constant_score(scorer: Scorer, task: Task, sample: Sample) -> float:
    """Score the constant that suits these rows. NaN if the scorer has no score for one."""
    if scorer.calls_the_model or not scorer.needs_labels:
        return np.nan
    try:
        targets = Targets(task, sample.targets, sample.weights, groups=sample.groups)
    except ValueError:  # the model has no score on these rows either, and its note says why
        return np.nan
    scores = []
    for answers in _constants(targets):
        rows = {
            method: np.repeat([answer], sample.n_rows, axis=0) for method, answer in answers.items()
        }
        try:
            with warnings.catch_warnings(action="ignore"):  # they would be about made-up answers
                scores.append(scorer.score(targets, Predictions(rows.__getitem__, rows)).score)
        except (ValueError, ArithmeticError):  # a user's metric may divide by their spread
            continue
    return max(filter(np.isfinite, scores), default=np.nan)


def _constants(targets: Targets) -> list[dict[str, np.ndarray]]:
    """Return what each candidate answers, by prediction method."""
    task = targets.task
    if task.classes is None:
        # The mean is best for a squared error, and a quantile for an absolute or a pinball loss.
        middle = np.quantile(
            targets.y, task.quantile or 0.5, weights=targets.shares, method="inverted_cdf"
        )
        return [{"predict": targets.shares @ targets.y}, {"predict": middle}]
    prior = np.bincount(targets.y, targets.shares, targets.n_classes)
    margins = np.log(np.maximum(prior, _SMALLEST_SHARE))
    if task.is_binary:
        margins = margins[1] - margins[0]
    answers = {"predict": prior.argmax(), "predict_proba": prior, "decision_function": margins}
    return [{method: np.asarray(answers[method]) for method in task.methods}]
