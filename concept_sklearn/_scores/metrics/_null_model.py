"""The null model, which knows nothing of a row. Skill is what a model has beyond it."""

from __future__ import annotations

import numpy as np

from ..._task import Predictions
from ._targets import Targets

_SMALLEST_SHARE = 1e-15  # for a class that these rows lack, whose logarithm must stay finite


def null_predictions(targets: Targets) -> list[Predictions]:
    """Return those of each candidate. A score takes the one that suits it best.

    They are constants, and leave out ``targets.offset``.
    """
    candidates = []
    for answers in _constants(targets):
        rows = {
            method: np.repeat([answer], len(targets.y), axis=0)
            for method, answer in answers.items()
        }
        candidates.append(Predictions(rows.__getitem__, rows))
    return candidates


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
