"""Which subsets to score, and which to choose."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np
import pandas as pd

from .._support.messages import warn
from .._support.numbers import shapley_values
from ._candidates import Candidates, Subset

MOST_EXHAUSTIVE = 8  # candidates, so 256 subsets
# Times the squared number of candidates. The two greedy passes take about one such.
_SUBSETS_PER_SQUARE = 2.5
MOST_FITS = 200_000  # over a day at half a second each. With five folds, 126 candidates
_LONG_SEARCH = timedelta(hours=1)
_ROUNDING = 1e-12  # relative to a score
_FREE = 1e-9  # what a free concept costs, relative to all, when gains are divided by costs


@dataclass
class Search:
    candidates: Candidates
    score_on_folds: Callable[[Sequence[Subset]], np.ndarray]
    """Returns (subsets, folds)."""
    standard_error: Callable[[np.ndarray], float]
    budget: float | None
    tolerance: float | None
    fold_scores: dict[Subset, np.ndarray] = field(default_factory=dict)

    @property
    def is_exhaustive(self) -> bool:
        return len(self.candidates) <= MOST_EXHAUSTIVE

    @property
    def has_scores(self) -> bool:
        return bool(np.isfinite(self._score(self.candidates.everything)))

    @property
    def is_futile(self) -> bool:
        """Whether no affordable subset beats a model that has no column at all."""
        nothing: Subset = frozenset()
        if self.candidates.leaves_a_column(nothing):
            return False
        return self._score(self._best()) <= self._score(nothing)

    @property
    def most_subsets(self) -> int:
        if self.is_exhaustive:
            return 2 ** len(self.candidates)
        return max(2**MOST_EXHAUSTIVE, int(_SUBSETS_PER_SQUARE * len(self.candidates) ** 2))

    def run(self) -> None:
        started = time.perf_counter()
        self._try([self.candidates.everything])
        if not self.has_scores:  # the rows are at fault, so the other fits would be in vain
            return
        self._state_cost(seconds_per_subset=time.perf_counter() - started)
        if self.is_exhaustive:
            self._try(self._all_subsets())
            return
        # Forward finds what is cheap and good alone. Backward keeps what works only together.
        self._go_greedily(frozenset(), self.candidates.everything)
        self._go_greedily(self.candidates.everything, frozenset())
        self._backtrack()

    def _state_cost(self, seconds_per_subset: float) -> None:
        """Refuse a search that is too large, and warn of one that is greedy or long."""
        n_fits = self.most_subsets * len(self.fold_scores[self.candidates.everything])
        duration = timedelta(seconds=round(self.most_subsets * seconds_per_subset))
        cost = (
            f"Searching {len(self.candidates)} candidates takes up to {self.most_subsets:,} "
            f"subsets and {n_fits:,} fits, or {duration} (h:mm:ss) at the pace of the first."
        )
        advice = "To shorten it, group them in a graph, name fewer in concepts, or lower cv."
        if n_fits > MOST_FITS:
            raise ValueError(f"{cost} The limit is {MOST_FITS:,} fits. {advice}")
        if not self.is_exhaustive:
            warn(
                f"{cost} With over {MOST_EXHAUSTIVE} candidates the search is greedy: it may miss "
                f"the best subset, and leaves worth_ NaN. {advice}"
            )
        elif duration > _LONG_SEARCH:
            warn(f"{cost} {advice}")

    def _all_subsets(self) -> list[Subset]:
        """In the order of `shapley_values`."""
        every = self.candidates.everything
        return [frozenset(k for k in every if bits >> k & 1) for bits in range(2 ** len(every))]

    def _try(self, subsets: Iterable[Subset]) -> None:
        if new := [each for each in dict.fromkeys(subsets) if each not in self.fold_scores]:
            self.fold_scores.update(zip(new, self.score_on_folds(new), strict=True))

    def _score(self, subset: Subset) -> float:
        """An undefined score loses to every other."""
        return float(np.nan_to_num(self.fold_scores[subset].mean(), nan=-np.inf, neginf=-np.inf))

    def _is_allowed(self, subset: Subset) -> bool:
        is_affordable = self.budget is None or self.candidates.cost(subset) <= self.budget
        return is_affordable and self.candidates.leaves_a_column(subset)

    def _go_greedily(self, current: Subset, goal: Subset) -> None:
        """Add or remove one concept at a time: the one that does most for the score per cost."""
        least_cost = _FREE * (self.candidates.cost(self.candidates.everything) or 1)
        self._try([current])
        while current != goal:
            steps = {k: current ^ {k} for k in sorted(current ^ goal)}
            if goal:  # adding
                steps = {k: step for k, step in steps.items() if self._is_allowed(step)}
            if not steps:
                return
            self._try(steps.values())
            before = self._score(current) if np.isfinite(self._score(current)) else 0
            rates = {
                step: (self._score(step) - before) / max(self.candidates.costs[k], least_cost)
                for k, step in steps.items()
            }
            current = max(rates, key=rates.__getitem__)

    def _backtrack(self) -> None:
        """Undo, add or swap one concept in the leading subsets, until that finds nothing new."""
        while (room := self.most_subsets - len(self.fold_scores)) > 0:
            near = [*self._neighbours(self._best()), *self._neighbours(self.choice())]
            new = [each for each in dict.fromkeys(near) if each not in self.fold_scores]
            if not new:
                return
            self._try(new[:room])

    def _neighbours(self, subset: Subset) -> list[Subset]:
        inside, outside = sorted(subset), sorted(self.candidates.everything - subset)
        changes = [{k} for k in inside + outside] + [{j, k} for j in inside for k in outside]
        return [subset ^ change for change in changes if self._is_allowed(subset ^ change)]

    def _options(self) -> list[Subset]:
        allowed = [each for each in self.fold_scores if self._is_allowed(each)]
        if options := [each for each in allowed if np.isfinite(self._score(each))]:
            return options
        raise ValueError("No affordable subset has a score. Raise the budget, or change scoring.")

    def _best(self) -> Subset:
        return max(self._options(), key=self._score)

    def choice(self) -> Subset:
        """Return the cheapest subset that is close enough to the best affordable one."""
        best = self._best()
        least = self._score(best) - _ROUNDING * abs(self._score(best))
        close = [s for s in self._options() if self._score(s) + self._allowance(s, best) >= least]
        return min(close, key=lambda s: (self.candidates.cost(s), -self._score(s), len(s)))

    def _allowance(self, subset: Subset, best: Subset) -> float:
        if self.tolerance is not None:
            return self.tolerance
        if self.budget is not None:
            return 0
        error = self.standard_error(self.fold_scores[best] - self.fold_scores[subset])
        if np.isnan(error):
            raise ValueError(
                "One split gives no standard error to choose by. Pass a cv of several folds, or "
                "a budget or tolerance."
            )
        return error

    def frontier(self) -> pd.DataFrame:
        subsets, folds = list(self.fold_scores), list(self.fold_scores.values())
        table = pd.DataFrame(
            {
                "concepts": [self.candidates.paths(each) for each in subsets],
                "cost": [self.candidates.cost(each) for each in subsets],
                "score": np.mean(folds, axis=1),
                "score_se": [self.standard_error(each) for each in folds],
            }
        )
        table = table.sort_values(["cost", "score"], ascending=[True, False], ignore_index=True)
        # No other subset is as cheap and better, or as good and cheaper. Equals both count.
        best_at_cost = table.groupby("cost")["score"].max().fillna(-np.inf)
        best_for_less = best_at_cost.cummax().shift(fill_value=-np.inf)
        is_best_at_cost = table["score"] == table["cost"].map(best_at_cost)
        beats_cheaper = table["score"] > table["cost"].map(best_for_less)
        return table.assign(is_efficient=is_best_at_cost & beats_cheaper)

    def worth(self) -> pd.Series:
        paths = pd.Index(self.candidates.paths(self.candidates.everything), name="path")
        if not (self.is_exhaustive and self.has_scores):
            return pd.Series(np.nan, paths, name="worth")
        scores = np.array([self.fold_scores[each].mean() for each in self._all_subsets()])
        return pd.Series(shapley_values(scores), paths, name="worth")
