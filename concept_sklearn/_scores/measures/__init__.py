"""The scores that are computed here, quickly and with each row's influence."""

from . import _auc, _classification, _precision_recall, _ranking, _regression, _shift, _survival
from ._auc import widest_gap
from ._classification import brier_losses, log_losses
from ._measure import MARGINS_FIRST, Estimate, Measure, Targets, bessel_factor
from ._regression import pinball, pinball_losses

_ALL: list[Measure] = [
    *_auc.MEASURES,
    *_classification.MEASURES,
    *_precision_recall.MEASURES,
    *_ranking.MEASURES,
    *_regression.MEASURES,
    *_shift.MEASURES,
    *_survival.MEASURES,
]
MEASURES = {measure.name: measure for measure in _ALL}

__all__ = [
    "MARGINS_FIRST",
    "MEASURES",
    "Estimate",
    "Measure",
    "Targets",
    "bessel_factor",
    "brier_losses",
    "log_losses",
    "pinball",
    "pinball_losses",
    "widest_gap",
]
