"""Scorers that judge a fitted model by its concepts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.metadata_routing import MetadataRequest

from .._data import Schema, as_table, as_weights, bind, labels_of
from .._explainer import ConceptExplainer
from .._model import THRESHOLDED, match_fitted_input, steps_before, wrappers_of
from .._support.cache import Cache
from .._support.messages import check_choice, warn
from .._support.parallel import Workers
from ..ablation import Settings, as_metric, as_scorers, as_strategies, run_study
from ..graph import GraphLike, as_graph
from ..metrics import Importance
from ..report import Evaluation, FitRows, Fitted


class _ConceptScorer:
    _weights_request: bool | str | None = True

    def __init__(self, concepts: str | Iterable[str] | None, graph: GraphLike | None) -> None:
        self.concepts = (
            None
            if concepts is None
            else [concepts]
            if isinstance(concepts, str)
            else list(concepts)
        )
        self.graph = None if graph is None else as_graph(graph)
        if self.graph is not None:  # now, because a search turns later errors into NaN
            for concept in self.concepts or []:
                self.graph.node(concept)

    def _rows(self, estimator: Any, X: Any, y: Any, weights: Any) -> tuple[Evaluation, Any]:
        """Return the rows as the graph names them, and the explainer if there is one."""
        chain = wrappers_of(estimator)
        depth = next((i for i, e in enumerate(chain) if isinstance(e, ConceptExplainer)), None)
        explainer = None if depth is None else chain[depth]
        if self.graph is not None:
            X = as_table(X)
            labels = labels_of(X)
            binding = bind(self.graph, labels, X.shape[1])
            X = match_fitted_input(estimator, X)
            settings = Settings() if explainer is None else explainer._state().settings
            rows = FitRows(X, np.asarray(y), {}, as_weights(weights, X.shape[0]))
            fitted = Fitted(estimator, None, binding, Schema(X, labels), settings, rows, False)
        elif explainer is None:
            raise ValueError(
                f"{type(self).__name__} found no ConceptExplainer in {type(estimator).__name__}. "
                "Pass graph=..., or end the model in an explainer."
            )
        else:
            fitted, steps = explainer._state(), steps_before(chain[:depth])
            for step in steps:
                X = step.transform(X)
            if any(isinstance(wrapper, THRESHOLDED) for wrapper in chain[:depth]):
                if steps:
                    raise ValueError(
                        "The explainer cannot see the threshold around its Pipeline. Pass "
                        "graph=..., or put the threshold inside the explainer."
                    )
                fitted = replace(fitted, model=estimator, estimator=None, _cache=Cache())
        workers = Workers(None if explainer is None else explainer.n_jobs)
        return Evaluation(fitted, X, y, workers, weights), explainer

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
    """The score that is left after losing one concept. Greater is better.

    It is the level and not the drop, since the constant model has the smallest drop of all.

    Parameters
    ----------
    concepts : str or list of str, optional
        The concepts to lose, one at a time. By default, the top-level ones.
    graph : ConceptGraph, dict or path, optional
        The concept tree of X's columns, for any estimator. By default, the graph of the explainer
        inside the estimator.
    scoring : str or callable, optional
        By default the explainer's first scorer, else ``roc_auc``, ``roc_auc_ovr`` or ``r2``.
    ablation : str or BaseAblation, optional
        By default the explainer's first strategy, else ``"permutation"``.
    reduce : {"min", "mean"}
        The worst case over the concepts, or their average.

    Examples
    --------
    >>> from sklearn.ensemble import HistGradientBoostingClassifier
    >>> from concept_sklearn.datasets import make_credit
    >>> X, y, graph = make_credit(1000)
    >>> model = HistGradientBoostingClassifier(max_iter=20).fit(X[:500], y[:500])
    >>> AblatedScore("Vendor", graph=graph, ablation="missing")(model, X[500:], y[500:]) > 0.7
    True
    """

    def __init__(
        self,
        concepts: str | Iterable[str] | None = None,
        *,
        graph: GraphLike | None = None,
        scoring: Any = None,
        ablation: Any = None,
        reduce: str = "min",
    ) -> None:
        super().__init__(concepts, graph)
        check_choice("reduce", reduce, ("min", "mean"))
        if len(as_scorers(scoring)) > 1 or len(as_strategies(ablation)) > 1:
            raise ValueError("AblatedScore takes one scorer and one strategy. Make one for each.")
        self.scoring, self.ablation, self.reduce = scoring, ablation, reduce

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        rows, explainer = self._rows(estimator, X, y, sample_weight)
        study, binding = rows.study(), rows.fitted.binding
        if self.scoring is None and explainer is not None:
            scorer = as_scorers(explainer.scoring, study.view)[0]
        else:
            scorer = as_metric(self.scoring, study.view)
        inherits = self.ablation is None and explainer is not None
        first = next(iter(as_strategies(explainer.ablation if inherits else self.ablation).items()))
        columns = [binding.columns[node] for node in binding.find(self.concepts)]
        table = run_study(study, dict([first]), [scorer], columns, rows.workers, warns=False).table
        scores = table["ablated_score_mean"]
        if scores.isna().any():
            warn(f"AblatedScore is NaN: {table['note'][scores.isna()].iloc[0]}.")
        return float(scores.agg(self.reduce, skipna=False))


class ImportanceShare(_ConceptScorer):
    """Some concepts' joint share of the model's importance, negated by default.

    Parameters
    ----------
    concepts : str or list of str
        The concepts.
    graph : ConceptGraph, dict or path, optional
        As in `AblatedScore`.
    greater_is_better : bool
        Whether relying on them is wanted.
    """

    def __init__(
        self,
        concepts: str | Iterable[str],
        *,
        graph: GraphLike | None = None,
        greater_is_better: bool = False,
    ) -> None:
        if concepts is None:
            raise ValueError("ImportanceShare needs concepts. Name at least one.")
        super().__init__(concepts, graph)
        self.greater_is_better = greater_is_better

    def __call__(self, estimator: Any, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        rows, _ = self._rows(estimator, X, None, sample_weight)
        binding = rows.fitted.binding
        nodes = binding.outermost(binding.find(self.concepts))
        total = Importance(binding, rows.contributions()).total
        if total[0] == 0:
            warn("ImportanceShare is NaN: the model is constant, so there is nothing to share.")
            return np.nan
        return float(total[nodes].sum() / total[0]) * (1 if self.greater_is_better else -1)
