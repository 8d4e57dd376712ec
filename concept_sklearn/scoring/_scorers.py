"""Scorers that judge a fitted model by its concepts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, Self

import numpy as np
from sklearn.utils.metadata_routing import MetadataRequest

from .._data import Sample, Schema, TableLike, Vector, as_table, bind, check_aligned, labels_of
from .._evaluation import Evaluation, FitDesign, FittedState, Settings, offset_use_of
from .._explainer import ConceptExplainer, state_of
from .._libraries import THRESHOLDED, Predictor, match_fitted_input, steps_before, wrappers_of
from .._model import as_model
from .._scores import ScorerLike, as_metric, as_scorers
from .._support.messages import check_choice, warn
from .._support.parallel import Workers
from .._support.stored import Stored
from .._task import task_of
from ..ablation import StrategyLike, as_strategies
from ..graph import ConceptGraph, GraphLike, as_graph
from ..metrics import Importance


def _explainer_in(estimator: Predictor) -> ConceptExplainer | None:
    found = (part for part in wrappers_of(estimator) if isinstance(part, ConceptExplainer))
    return next(found, None)


def _through_graph(
    graph: ConceptGraph,
    estimator: Predictor,
    X: TableLike,
    y: Vector | None,
    weights: Vector | None,
    is_scored: bool,
) -> Evaluation:
    """Evaluate the whole estimator, with a graph of the columns that it is given.

    Where nothing ``is_scored``, y serves only to tell what a model without tags predicts.
    """
    X, explainer, estimator = as_table(X), _explainer_in(estimator), as_model(estimator)
    labels = labels_of(X)
    binding = bind(graph, labels, X.shape[1])
    check_aligned({"X": X, "y": y, "sample_weight": weights})
    X = match_fitted_input(estimator, X)
    if explainer is None:
        settings, design = Settings(), FitDesign(offset_use_of(estimator))
        task = task_of(estimator, X, y)
    else:
        own = state_of(explainer)
        settings, design = own.settings, own.design
        task = task_of(estimator, X, y, pos_label=settings.pos_label, output=settings.output)
    sample = Sample.checked(X, task.targets(y) if is_scored else None, weights=weights)
    state = FittedState(
        model=estimator,
        task=task,
        binding=binding,
        schema=Schema(X, labels),
        settings=settings,
        sample=sample,
        design=design,
    )
    return Evaluation(state, sample, Workers(None if explainer is None else explainer.n_jobs))


def _through_explainer(
    explainer: ConceptExplainer,
    estimator: Predictor,
    X: TableLike,
    y: Vector | None,
    weights: Vector | None,
) -> Evaluation:
    """Evaluate the explainer inside the estimator, on the rows as they reach it."""
    chain = wrappers_of(estimator)
    outside = chain[: chain.index(explainer)]
    state, steps = state_of(explainer), steps_before(outside)
    for step in steps:
        X = step.transform(X)
    if any(isinstance(wrapper, THRESHOLDED) for wrapper in outside):
        if steps:
            raise ValueError(
                "The explainer cannot see the threshold around its Pipeline. Pass graph=..., or "
                "put the threshold inside the explainer."
            )
        state = state.wrapped_in(estimator)
    return Evaluation.of_rows(state, Workers(explainer.n_jobs), X, y, sample_weight=weights)


class _ConceptScorer(Stored):
    _weights_request: bool | str | None = True
    _is_scored = True

    def __init__(self, concepts: str | Iterable[str] | None, graph: GraphLike | None) -> None:
        if isinstance(concepts, str):
            concepts = [concepts]
        self.concepts = None if concepts is None else list(concepts)
        self.graph = None if graph is None else as_graph(graph)
        if self.graph is not None:  # now, because a search turns later errors into NaN
            for concept in self.concepts or []:
                self.graph.node(concept)

    def _evaluation(
        self, estimator: Predictor, X: TableLike, y: Vector | None, weights: Vector | None
    ) -> Evaluation:
        if self.graph is not None:
            return _through_graph(self.graph, estimator, X, y, weights, self._is_scored)
        if (explainer := _explainer_in(estimator)) is None:
            raise ValueError(
                f"{type(self).__name__} found no ConceptExplainer in {type(estimator).__name__}. "
                "Pass graph=..., or end the model in an explainer."
            )
        return _through_explainer(explainer, estimator, X, y if self._is_scored else None, weights)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether metadata routing passes ``sample_weight``. By default it does."""
        self._weights_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """Return the request for ``sample_weight``."""
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=self._weights_request)
        return request

    def _accept_sample_weight(self) -> bool:  # searches ask this when routing is off
        return True

    def __repr__(self) -> str:
        given = (f"{k}={v!r}" for k, v in vars(self).items() if v is not None and k[0] != "_")
        return f"{type(self).__name__}({', '.join(given)})"


class AblatedScore(_ConceptScorer):
    """A scorer for searches: the score that is left after losing one concept. Greater is better.

    It gives the remaining score and not the drop, because a constant model has the smallest drop.
    Call it as ``scorer(estimator, X, y, sample_weight=None)``. A search turns a scorer's errors
    into NaN, so use ``error_score="raise"`` while you set it up.

    A scorer gets no offset and no queries. So it is NaN for a model that is known to need an
    offset, and scores a bare booster without its offset. For those and for a ranker, use
    `ConceptExplainer.outage`.

    Parameters
    ----------
    concepts : str or list of str, optional
        The concepts to lose, one at a time. By default, the top-level ones.
    graph : ConceptGraph, dict or path, optional
        The concept tree of X's columns. With it, any estimator can be scored. Without it, the
        estimator must be an explainer, or hold one at the end of a Pipeline or inside a search.
    scoring : str or callable, optional
        By default the explainer's first scorer, else the score that suits the model's objective.
    ablation : str or BaseAblation, optional
        By default the explainer's first strategy, else ``"permutation"``.
    reduce : {"min", "mean"}
        Whether to return the worst case over the concepts, or their average.

    Examples
    --------
    >>> from sklearn.ensemble import HistGradientBoostingClassifier
    >>> from concept_sklearn import AblatedScore
    >>> from concept_sklearn.datasets import make_credit
    >>> X, y, graph = make_credit(1000)  # synthetic
    >>> model = HistGradientBoostingClassifier(max_iter=20, max_depth=3).fit(X[:500], y[:500])
    >>> auc_in_outage = AblatedScore("Vendor", graph=graph, ablation="missing")
    >>> auc_in_outage(model, X[500:], y[500:]) > 0.7
    True
    """

    def __init__(
        self,
        concepts: str | Iterable[str] | None = None,
        *,
        graph: GraphLike | None = None,
        scoring: ScorerLike | None = None,
        ablation: StrategyLike = None,
        reduce: Literal["min", "mean"] = "min",
    ) -> None:
        super().__init__(concepts, graph)
        check_choice("reduce", reduce, ("min", "mean"))
        if len(as_scorers(scoring)) > 1 or len(as_strategies(ablation)) > 1:
            raise ValueError("AblatedScore takes one scorer and one strategy. Make one for each.")
        self.scoring, self.ablation, self.reduce = scoring, ablation, reduce

    def __call__(
        self, estimator: Predictor, X: TableLike, y: Vector, sample_weight: Vector | None = None
    ) -> float:
        evaluation = self._evaluation(estimator, X, y, sample_weight)
        if evaluation.state.design.offset == "used":
            warn(
                "AblatedScore is NaN: the model was fitted with an offset, and a scorer cannot be "
                "given one. Use the explainer's outage or report, which take it."
            )
            return np.nan
        explainer = _explainer_in(estimator)
        if self.scoring is None and explainer is not None:
            scorer = as_scorers(explainer.scoring, evaluation.task)[0]
        else:
            scorer = as_metric(self.scoring, evaluation.task)
        if self.ablation is None and explainer is not None:
            strategies = as_strategies(explainer.ablation)
        else:
            strategies = as_strategies(self.ablation)
        first = next(iter(strategies))
        binding = evaluation.binding
        columns = [binding.columns[node] for node in binding.find(self.concepts)]
        # The results' warnings are not raised: a search would repeat them for every candidate.
        table = evaluation.ablate(columns, {first: strategies[first]}, [scorer]).table
        scores = table["ablated_score_mean"]
        if scores.isna().any():
            reason = table["note"][scores.isna()].iloc[0]
            warn(f"AblatedScore is NaN: {reason.rstrip('.')}.")
        return float(scores.agg(self.reduce, skipna=False))


class ImportanceShare(_ConceptScorer):
    """A scorer for searches: the share of the model's importance that some concepts hold.

    The share is negated by default, so that a search prefers the model that relies on them least.
    Call it as ``scorer(estimator, X, y=None, sample_weight=None)``.

    Parameters
    ----------
    concepts : str or list of str
        The paths or unique names of the concepts whose shares are added up.
    graph : ConceptGraph, dict or path, optional
        As in `AblatedScore`.
    greater_is_better : bool
        If true, the share is not negated, and a search prefers to rely on the concepts.
    net : bool
        Add up ``importance_net_share`` in place of ``importance_share``. Columns that cancel
        each other then do not inflate it.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.linear_model import LinearRegression
    >>> from concept_sklearn import ImportanceShare
    >>> X = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
    >>> model = LinearRegression().fit(X, X @ [3, 1])
    >>> graph = {"Sales": {"Own": [0], "Vendor": [1]}}
    >>> round(ImportanceShare("Vendor", graph=graph)(model, X), 2)
    -0.25
    """

    _is_scored = False

    def __init__(
        self,
        concepts: str | Iterable[str],
        *,
        graph: GraphLike | None = None,
        greater_is_better: bool = False,
        net: bool = False,
    ) -> None:
        if concepts is None:
            raise ValueError("ImportanceShare needs concepts. Name at least one.")
        super().__init__(concepts, graph)
        self.greater_is_better = greater_is_better
        self.net = net

    def __call__(
        self,
        estimator: Predictor,
        X: TableLike,
        y: Vector | None = None,
        sample_weight: Vector | None = None,
    ) -> float:
        evaluation = self._evaluation(estimator, X, y, sample_weight)
        binding = evaluation.binding
        nodes = binding.outermost(binding.find(self.concepts))
        table = Importance.of(binding, evaluation.contributions()).table()
        shares = table["importance_net_share" if self.net else "importance_share"].to_numpy()
        if np.isnan(shares[0]):
            warn("ImportanceShare is NaN: the model is constant, so there is nothing to share.")
            return np.nan
        share = float(shares[nodes].sum())
        return share if self.greater_is_better else -share
