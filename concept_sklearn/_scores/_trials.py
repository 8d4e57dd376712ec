"""Made-up predictions, good and bad, on which a scorer shows what it is."""

from __future__ import annotations

import numpy as np
from scipy.special import logit

from .metrics import Targets

_DOUBT = 0.002  # keeps a perfect prediction off 0 and 1, where a log loss or a deviance is infinite
_N_SHUFFLES = 3  # one may leave a rare class in place


def perfect_predictions(targets: Targets, method: str) -> np.ndarray:
    """Return what this method of a model that knows y would give."""
    if targets.task.kind == "survival":
        time = np.abs(targets.y)
        return time if targets.task.predicts_time else 1 / (1 + time)  # a risk
    return _predicting(targets.y, targets.n_classes, method)


def nearly_perfect_quantities(targets: Targets) -> np.ndarray:
    return (1 - _DOUBT) * targets.y + _DOUBT * targets.y.mean()


def shuffled_predictions(perfect: np.ndarray) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    return [rng.permutation(perfect) for _ in range(_N_SHUFFLES)]


def wrong_predictions(targets: Targets, method: str, perfect: np.ndarray) -> list[np.ndarray]:
    """Return predictions that miss on every row. A shuffle does not, if most targets are equal."""
    if targets.task.classes is not None:
        next_class = (targets.y + 1) % targets.n_classes
        return [_predicting(next_class, targets.n_classes, method)]
    spread = targets.y.std() or 1.0
    return [perfect + spread, perfect - spread, perfect * 2, perfect / 2]


def _predicting(y: np.ndarray, n_classes: int, method: str) -> np.ndarray:
    if method == "predict":
        return y
    chances = np.eye(n_classes)[y] * (1 - _DOUBT) + _DOUBT / n_classes
    if method == "predict_proba":
        return chances
    return logit(chances[:, 1] if n_classes == 2 else chances)
