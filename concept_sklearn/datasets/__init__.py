"""Example data, each with a concept graph."""

from ._breast_cancer import load_breast_cancer
from ._credit import make_credit

__all__ = ["load_breast_cancer", "make_credit"]
