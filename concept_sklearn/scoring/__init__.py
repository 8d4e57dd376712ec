"""Scorers and refit rules for selecting models on concepts."""

from ._refit import best_subject_to, best_within
from ._scorers import AblatedScore, ImportanceShare
