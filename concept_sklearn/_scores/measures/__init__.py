"""The scores that are computed here, quickly and with each row's influence."""

from . import _auc, _classification, _precision_recall, _ranking, _regression, _shift, _survival
from ._auc import widest_gap
from ._measure import Estimate, Measure, Targets
from ._regression import pinball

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

__all__ = ["MEASURES", "Estimate", "Measure", "Targets", "pinball", "widest_gap"]
