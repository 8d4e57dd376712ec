"""The model libraries that are known. To add one, write its file and list it here."""

from __future__ import annotations

from .._support.errors import Unsupported
from ._adapter import Adapter
from ._base import Library
from ._catboost import CatBoost
from ._lightgbm import LightGBM
from ._origin import package_of
from ._scikit import ScikitLearn
from ._sksurv import ScikitSurvival
from ._statsmodels import Statsmodels
from ._types import Predictor
from ._xgboost import XGBoost

LIBRARIES: list[Library] = [
    LightGBM(),
    XGBoost(),
    CatBoost(),
    Statsmodels(),
    ScikitSurvival(),
    ScikitLearn(),  # last, because it takes every estimator
]


def library_of(estimator: Predictor) -> Library:
    """Return the first library that recognises the estimator, fitted or not."""
    return next(library for library in LIBRARIES if library.recognises(estimator))


def is_tree_model(estimator: Predictor) -> bool:
    try:
        library_of(estimator).check_has_trees(estimator)
    except Unsupported:
        return False
    return True


def has_plain_decision_rule(estimator: Predictor) -> bool:
    """Whether a library that predicts the likeliest class wrote this estimator's ``predict``.

    The method's author counts, not the class's: a subclass may bring a rule of its own.
    """
    if library_of(estimator).has_own_threshold(estimator):
        return False
    if isinstance(estimator, Adapter):
        return True
    author = package_of(estimator.predict)
    return any(library.name == author and library.predicts_likeliest_class for library in LIBRARIES)
