"""Predicting rows in which some columns have changed, by the fastest way that is exact."""

from ._additive import Additive
from ._choice import Choice, choose_path
from ._engine import PredictionEngine
