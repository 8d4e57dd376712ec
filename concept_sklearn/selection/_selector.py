"""Choosing concepts by what they add and what they cost."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, assert_all_finite, column_or_1d, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, get_routing_for_object
from sklearn.utils.validation import check_is_fitted

from .._data import (
    Schema,
    Table,
    TableLike,
    Vector,
    as_weights,
    bind,
    flat_graph,
    labels_of,
)
from .._evaluation import CrossValidation, Evaluation, FittedState, Settings, fit_state
from .._model import Wrapper, is_frozen, requesting_groups
from .._scores import Scorer, ScorerLike, as_metric, as_scorers
from .._support.messages import warn
from .._support.numbers import as_seed, check_between
from .._support.parallel import Workers
from .._support.types import RandomState
from ..graph import GraphLike
from ..plotting import Figure, frontier_plot
from ._candidates import Candidates, Subset
from ._kept import KeepsColumns, KeptColumns
from ._refit import refit_without
from ._search import Search
from ._without import Without


class ConceptSelector(KeepsColumns, Wrapper):
    """Choose the concepts that are worth their cost, and refit the estimator on those.

    It refits the model on subsets of the candidates, and scores them all on the same folds. With
    neither ``budget`` nor ``tolerance``, it takes the cheapest subset within one standard error of
    the best. That error is of their difference over the folds.

    Like ``RFECV``, it is both a feature selector and a model, which `ConceptExplainer` can explain.
    After `fit`, a frame need not have the dropped columns. An array has either all columns or only
    the kept ones, and must have all if just one is kept.

    Parameters
    ----------
    estimator : estimator
        The model or Pipeline to clone and fit. It cannot be frozen.
    graph : ConceptGraph, dict or path, optional
        The concept tree. By default, each column is a leaf of its own.
    concepts : str or list of str, optional
        The candidates, by default the top-level concepts. Other columns always stay, and so does
        a column that a kept concept shares.
    costs : dict, optional
        Each candidate's cost, by default its ``cost`` metadata. If the graph has none, each is 1.
    budget : float, optional
        Take the best score among the subsets that cost at most this.
    tolerance : float, optional
        Take the cheapest subset whose score is within this of the best affordable one.
    scoring : str or callable, optional
        The score to choose by. The default suits the model's objective. ``selector.score`` stays
        the estimator's own, so also pass ``scoring`` when you cross-validate the selector.
    cv : int, float or splitter
        The folds on which every subset is scored, as in `ConceptExplainer`.
    n_jobs : int, optional
        The number of threads, by default one. Results do not depend on it.
    random_state : int or None
        The seed of the folds. The estimator keeps its own seed.

    Attributes
    ----------
    selected_ : list of str
        The paths of the chosen candidates.
    frontier_ : DataFrame
        A row per subset that was tried, cheapest first, with its ``concepts`` and ``cost``.
        ``score`` is the mean over folds, with a loss negated, and ``score_se`` is its standard
        error. ``is_efficient`` says that no other subset is better at that cost, or as good for
        less. ``attrs`` names the ``scoring`` and the ``search``.
    worth_ : Series
        Each candidate's Shapley share of the score, so two that duplicate each other split the
        credit. The shares add up to the full score minus the score without any candidate. They
        are NaN unless every subset was scored.
    estimator_ : estimator
        The clone that was fitted on the chosen columns of all rows.

    Notes
    -----
    With up to eight candidates, every subset is scored. With more, the search adds and removes
    concepts greedily by score per cost, and then tries single swaps. It stops at 256 subsets, or
    2.5 times the squared number of candidates if that is more. A search that is greedy or would
    take over an hour warns with its cost, and one of over 200,000 fits is refused.

    A concept's columns are removed if the model is from scikit-learn or a boosting library, and
    no parameter of it can refer to a column. Otherwise, as with a ``ColumnTransformer`` or an
    ``eval_set``, they are held at one value, which can score a little differently. Either way, a
    scorer ``f(estimator, X, y)`` gets all the real columns.

    A subset without any column is never chosen, nor is one whose score is undefined. The former
    is scored as the class prior or the mean. A model that aims elsewhere, as with class weights or
    a quantile, is fitted on constants instead.

    Standard errors treat folds as independent. If test rows overlap, as in ``RepeatedKFold`` or
    ``ShuffleSplit``, only as many splits count as it takes to score every row once.

    Examples
    --------
    The model would gain from both feeds, but the budget allows only one:

    >>> from sklearn.datasets import make_regression
    >>> from sklearn.linear_model import Ridge
    >>> from concept_sklearn import ConceptSelector
    >>> X, _ = make_regression(200, n_features=3, random_state=0)
    >>> y = X @ [1, 3, 2]
    >>> graph = {"Sales": {"Own": [0], "Vendor": [1], "Income": [2]}}
    >>> costs = {"Vendor": 5, "Income": 1}
    >>> selector = ConceptSelector(Ridge(), graph, concepts=list(costs), costs=costs, budget=5)
    >>> selector.fit(X, y).selected_
    ['Sales/Vendor']
    >>> selector.get_support().tolist()
    [True, True, False]
    """

    _splits_by_groups = True  # so an explainer around it passes them on

    def __init__(
        self,
        estimator: BaseEstimator,
        graph: GraphLike | None = None,
        *,
        concepts: str | Iterable[str] | None = None,
        costs: Mapping[str, float] | None = None,
        budget: float | None = None,
        tolerance: float | None = None,
        scoring: ScorerLike | None = None,
        cv: CrossValidation = 5,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.estimator = estimator
        self.graph = graph
        self.concepts = concepts
        self.costs = costs
        self.budget = budget
        self.tolerance = tolerance
        self.scoring = scoring
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: TableLike, y: Vector, **params: Any) -> ConceptSelector:
        """Score subsets of the candidates, choose one, and fit on it.

        ``params`` are as in `ConceptExplainer.fit`, so weights, groups and offsets also reach the
        scores. With metadata routing, a scorer's ``set_score_request`` decides its weights.
        """
        X, y = self._check_fit_input(X, y, params)
        if getattr(y, "shape", ())[1:] == (1,):
            y = column_or_1d(y, warn=True)
        if is_frozen(self._given()):
            raise ValueError("ConceptSelector must refit, so the model cannot be frozen.")
        labels, workers = labels_of(X), Workers(self.n_jobs, "auto")
        graph = flat_graph(labels, X.shape[1]) if self.graph is None else self.graph
        candidates = Candidates.checked(bind(graph, labels, X.shape[1]), self.concepts, self.costs)
        self._check_limits(candidates)
        as_scorers(self.scoring)
        routed = self._route("fit", params)
        state = fit_state(
            self._given(),
            X,
            y,
            params=self._without_the_scorers(params),
            routed=routed,
            binding=candidates.binding,
            schema=Schema(X, labels),
            # Every subset has models of its own, so no shortcut would be used twice.
            settings=Settings(seed=as_seed(self.random_state), engine="native"),
            pickles_rows=False,
        )
        evaluation = self._evaluation(state, workers, params)
        scorer, strategy = as_metric(self.scoring, evaluation.task), Without.for_model(state)
        scores = _SubsetScores(evaluation, candidates, strategy, scorer)
        search = Search(
            candidates, scores.on_folds, scores.standard_error, self.budget, self.tolerance
        )
        search.run()
        notes = [*scores.warnings, *evaluation.leaks()]
        if search.has_scores:
            choice = search.choice()
            notes += scores.undefined()
            if search.is_futile:
                notes.append(
                    "No affordable subset scores better than a model without any column, so the "
                    "choice means little. Check the model, and that greater scores are better."
                )
        elif self.budget is None or candidates.cost(candidates.everything) <= self.budget:
            choice = candidates.everything
            notes.append("No subset can be scored, so every candidate is kept.")
        else:
            raise ValueError(f"Cannot choose within the budget. {' '.join(scores.warnings)}")

        self._kept, model = refit_without(
            state, candidates.dropped_columns(choice), strategy.leaves_out, y
        )
        self.selected_: list[str] = list(candidates.paths(choice))
        self.worth_: pd.Series = search.worth()
        self.frontier_: pd.DataFrame = search.frontier()
        how = "exhaustive" if search.is_exhaustive else "greedy"
        self.frontier_.attrs = {"scoring": scores.label, "search": how, "budget": self.budget}
        self._store(model, labels, state.schema)
        for note in notes:
            warn(note)
        return self

    def _scorers_request(self) -> str | bool | None:
        """Return the key of the weights that the scorer asks for, or False if it declines them.

        None if it says nothing, or metadata routing is off. It then gets the estimator's.
        """
        if not get_config()["enable_metadata_routing"]:
            return None
        if not hasattr(self.scoring, "set_score_request"):
            return None
        request = get_routing_for_object(self.scoring).score.requests.get("sample_weight")
        return "sample_weight" if request is True else request

    def _without_the_scorers(self, params: dict[str, Any]) -> dict[str, Any]:
        """Leave out weights that go to the scorer alone, since no fit may depend on them."""
        key = self._scorers_request()
        if not key or get_routing_for_object(self._given()).consumes("fit", [key]):
            return params
        return {name: value for name, value in params.items() if name != key}

    def _evaluation(
        self, state: FittedState, workers: Workers, params: dict[str, Any]
    ) -> Evaluation:
        evaluation = Evaluation.of_rows(state, workers, None, None, cv=self.cv)
        if (key := self._scorers_request()) is None:
            return evaluation
        given = params.get(key) if isinstance(key, str) else None
        sample = replace(evaluation.given, weights=as_weights(given, evaluation.given.n_rows))
        return Evaluation(state, sample, workers, origin=evaluation.origin, cv=self.cv)

    def _check_limits(self, candidates: Candidates) -> None:
        if self.tolerance is not None:
            check_between("tolerance", self.tolerance, 0)
        if self.budget is None:
            return
        check_between("budget", self.budget, 0)
        if self.budget < min(candidates.costs) and not candidates.leaves_a_column(frozenset()):
            raise ValueError(
                f"Nothing meets the budget of {self.budget:g}: the cheapest candidate costs "
                f"{min(candidates.costs):g}, and there is no other column. Raise the budget."
            )

    def plot(self) -> Figure:
        """Draw the score of each subset against its cost, with the choice marked."""
        check_is_fitted(self)
        return frontier_plot(self.frontier_, tuple(self.selected_))

    def get_metadata_routing(self) -> MetadataRouter:
        """Request ``groups`` for the folds, and route the rest to the estimator and the scorer."""
        router = super().get_metadata_routing()
        if self._scorers_request() is not None:
            mapping = MethodMapping().add(caller="fit", callee="score")
            router.add(scorer=self.scoring, method_mapping=mapping)
        return requesting_groups(self, router)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False  # one score must decide
        return tags

    @property
    def _input_step(self) -> KeptColumns | None:
        """Tells `steps_before` what lies between this and ``estimator_``."""
        return vars(self).get("_kept")

    def _unread_columns(self) -> list[int]:
        return (
            np.union1d(np.flatnonzero(~self.get_support()), self._kept.unread).astype(int).tolist()
        )

    def _conform(self, X: TableLike) -> Table:
        check_is_fitted(self)
        self._check_values(X)
        return self._kept.transform(X)

    def _check_values(self, X: TableLike) -> None:
        """scikit-learn asks a selector to refuse an array that its estimator would refuse."""
        is_bare = not isinstance(self.estimator, Pipeline)  # whose tags leave out its imputers
        if isinstance(X, np.ndarray) and is_bare and not get_tags(self).input_tags.allow_nan:
            assert_all_finite(X, input_name="X", estimator_name=type(self).__name__)


class _SubsetScores:
    """Subsets that share all their columns are fitted once."""

    def __init__(
        self, evaluation: Evaluation, candidates: Candidates, strategy: Without, scorer: Scorer
    ) -> None:
        self.evaluation, self.candidates, self.strategy = evaluation, candidates, strategy
        self.scorers = [scorer]
        self.by_dropped: dict[tuple[int, ...], np.ndarray] = {}
        self.warnings: dict[str, None] = {}
        self.why_undefined: list[str] = []
        self.n_scored_rows = 0  # over all splits

    @property
    def label(self) -> str:
        """A bare loss function's values are negated, so it is named as scikit-learn would."""
        (scorer,) = self.scorers
        return f"neg_{scorer.label}" if getattr(scorer, "is_loss", False) else scorer.label

    def undefined(self) -> list[str]:
        """Return the warning about subsets without a score, if there are any."""
        if not self.why_undefined:
            return []
        return [
            f"{len(self.why_undefined)} of the subsets got no score, so they cannot be chosen and "
            f"worth_ is NaN. For the first, {self.why_undefined[0]}."
        ]

    def standard_error(self, per_fold: np.ndarray) -> float:
        """Return the error of a mean over splits. Scoring the same rows again adds no evidence."""
        if len(per_fold) < 2:
            return np.nan
        times_scored = max(1.0, self.n_scored_rows / self.evaluation.sample.n_rows)
        return float(per_fold.std(ddof=1) / np.sqrt(len(per_fold) / times_scored))

    def on_folds(self, subsets: Sequence[Subset]) -> np.ndarray:
        keys = [tuple(self.candidates.dropped_columns(each).tolist()) for each in subsets]
        if new := [key for key in dict.fromkeys(keys) if key not in self.by_dropped]:
            column_sets = [np.array(key, dtype=int) for key in new]
            results = self.evaluation.ablate(column_sets, {"without": self.strategy}, self.scorers)
            self.scorers = list(results.scorers)  # a function's direction is settled once
            if len(self.scorers) > 1:
                raise ValueError("One score must decide, but the scorer returns several.")
            self.n_scored_rows = sum(results.fold_sizes)
            self.warnings |= dict.fromkeys(results.warnings)
            is_undefined = ~np.isfinite(results.fold_scores).all(axis=1)
            self.why_undefined += results.table["note"][is_undefined].tolist()
            self.by_dropped.update(zip(new, results.fold_scores, strict=True))
        return np.array([self.by_dropped[key] for key in keys])
