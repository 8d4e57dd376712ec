"""Rules for a search's ``refit``, over named scorers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._support.messages import unknown
from .._support.numbers import check_between
from .._support.stored import Stored

Results = Mapping[str, Any]


# The rules are used like functions, and are classes so that a search can be pickled with them.
@dataclass(frozen=True)
class best_within(Stored):
    """A rule for a search's ``refit`` that gives up a little of one score to gain in another.

    It takes the best ``prefer`` score among the candidates within ``tolerance`` of the best
    ``primary`` score. The search raises if none of them has a ``prefer`` score.

    With a rule as ``refit``, scikit-learn cannot tell which scorer ``search.score`` should use, and
    fails. Name one, as in ``get_scorer("roc_auc")(search, X, y)`` or
    ``cross_val_score(search, X, y, scoring="roc_auc")``.

    Parameters
    ----------
    primary : str
        The key of the main score in the search's ``scoring`` dict.
    tolerance : float
        How much of the main score may be given up, in its own units.
    prefer : str
        The key of the score that decides among the close candidates.

    Examples
    --------
    The search calls the rule with its ``cv_results_``, and gets the position of the winner:

    >>> from concept_sklearn import best_within
    >>> results = {"mean_test_auc": [0.90, 0.89, 0.5], "mean_test_outage": [0.6, 0.8, 0.9]}
    >>> best_within("auc", 0.02, prefer="outage")(results)
    1
    """

    primary: str
    tolerance: float
    prefer: str

    def __post_init__(self) -> None:
        check_between("tolerance", self.tolerance, 0)

    def __call__(self, results: Results) -> int:
        primary, prefer = _means(results, self.primary), _means(results, self.prefer)
        close = np.flatnonzero((primary >= np.nanmax(primary) - self.tolerance) & ~np.isnan(prefer))
        if not len(close):
            raise ValueError(
                f"No candidate within {self.tolerance} of the best {self.primary!r} has a "
                f"{self.prefer!r} score. Widen the tolerance, or see the search's warnings."
            )
        return int(max(close, key=lambda candidate: (prefer[candidate], primary[candidate])))


@dataclass(frozen=True)
class best_subject_to(Stored):
    """A rule for a search's ``refit`` that takes the best candidate to meet some floors.

    The search raises if none meets them. As with `best_within`, ``search.score`` does not work.

    Parameters
    ----------
    primary : str
        The key of the score to maximise, in the search's ``scoring`` dict.
    at_least : dict
        The lowest acceptable mean of other scores, by their keys.

    Examples
    --------
    >>> from concept_sklearn import best_subject_to
    >>> results = {"mean_test_auc": [0.90, 0.89, 0.5], "mean_test_outage": [0.6, 0.8, 0.9]}
    >>> best_subject_to("auc", at_least={"outage": 0.75})(results)
    1
    """

    primary: str
    at_least: Mapping[str, float]

    def __post_init__(self) -> None:
        if not isinstance(self.at_least, Mapping):
            raise TypeError("at_least must map scorers' names to floors, like {'outage': 0.7}.")
        for name, floor in self.at_least.items():
            check_between(f"at_least[{name!r}]", floor, -np.inf)
        object.__setattr__(self, "at_least", dict(self.at_least))

    def __call__(self, results: Results) -> int:
        primary = _means(results, self.primary)
        for name, floor in self.at_least.items():
            primary = np.where(_means(results, name) >= floor, primary, np.nan)
        if np.isnan(primary).all():
            floors = "; ".join(
                f"{name!r} at least {floor} (the best is {np.nanmax(_means(results, name)):.4g})"
                for name, floor in self.at_least.items()
            )
            raise ValueError(f"No candidate has {floors}. Lower a floor, or widen the search.")
        return int(np.nanargmax(primary))


def _means(results: Results, name: str) -> np.ndarray:
    names = [key.removeprefix("mean_test_") for key in results if key.startswith("mean_test_")]
    if name not in names:
        raise ValueError(f"{unknown('scorer', name, names)} Use the keys of the scoring dict.")
    means = np.asarray(results[f"mean_test_{name}"], dtype=float)
    if np.isnan(means).all():
        raise ValueError(
            f"No candidate has a {name!r} score. Pass error_score='raise' to the search to see why."
        )
    return means
