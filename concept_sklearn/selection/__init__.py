"""Choosing which concepts a model gets."""

from ._filter import ConceptFilter
from ._selector import ConceptSelector
