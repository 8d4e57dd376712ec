"""What scikit-learn's scorers and metric functions are made of."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, cast

from sklearn import metrics

ScoreFunction = Callable[..., Any]


@dataclass(frozen=True)
class Recipe:
    """What ``make_scorer`` was given."""

    function: ScoreFunction
    greater_is_better: bool
    arguments: Mapping[str, object]
    methods: tuple[str, ...]
    """The prediction methods that it can score, in its order of preference."""

    @classmethod
    def of(cls, scorer: object) -> Recipe:
        given = vars(scorer)  # scikit-learn has no public way to read them
        methods = given["_response_method"]
        if isinstance(methods, str):
            methods = [methods]
        return cls(given["_score_func"], given["_sign"] > 0, given["_kwargs"], tuple(methods))

    def pinball_level(self) -> float | None:
        """Return the quantile, if this is the pinball loss of ``predict`` and nothing more."""
        is_pinball = self.function is metrics.mean_pinball_loss and not self.greater_is_better
        if not is_pinball or self.arguments.keys() - {"alpha"} or self.methods != ("predict",):
            return None
        return cast("float", self.arguments.get("alpha", 0.5))

    def name_in_scikit_learn(self) -> str | None:
        """Return the name of the scorer that is made in just this way, if there is one."""
        # An array cannot be compared, and no named scorer has one.
        if not all(isinstance(v, str | int | float | None) for v in self.arguments.values()):
            return None
        names = metrics.get_scorer_names()
        return next((name for name in names if named_recipe(name) == self), None)


@cache
def named_recipe(name: str) -> Recipe:
    return Recipe.of(metrics.get_scorer(name))


def is_made_scorer(scoring: object) -> bool:
    """Whether it comes from ``make_scorer``. A subclass may do anything, so it does not count."""
    return type(scoring) is type(metrics.make_scorer(metrics.r2_score))


def unwrapped(function: ScoreFunction) -> ScoreFunction:
    return function.func if isinstance(function, partial) else function


def name_of(function: ScoreFunction) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def is_from_scikit_learn(function: ScoreFunction) -> bool:
    return _module_of(function).startswith("sklearn.metrics.")


def is_regression_metric(function: ScoreFunction) -> bool:
    """Whether it is one of scikit-learn's that take y for a quantity."""
    return _module_of(function) == metrics.r2_score.__module__


def chance_of(function: ScoreFunction) -> float | None:
    return 0.5 if unwrapped(function) is metrics.roc_auc_score else None


def _module_of(function: ScoreFunction) -> str:
    return str(getattr(unwrapped(function), "__module__", ""))
