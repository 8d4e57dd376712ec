"""The scores that are computed here, quickly and with each row's influence."""

from . import _auc, _classification, _regression
from ._measure import Estimate, Measure, Targets

_ALL: list[Measure] = [
    *_auc.MEASURES,
    *_classification.MEASURES,
    *_regression.MEASURES,
]
MEASURES = {measure.name: measure for measure in _ALL}

__all__ = ["MEASURES", "Estimate", "Measure", "Targets"]
