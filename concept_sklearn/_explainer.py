"""The explainer: a thin estimator that wires the other layers together."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.validation import check_is_fitted

from ._data import (
    Labels,
    Schema,
    Table,
    TableLike,
    Vector,
    as_rows,
    as_table,
    bind,
    flat_graph,
    index_of,
    labels_of,
    name_of_target,
    select_columns,
)
from ._evaluation import (
    AblationOptions,
    CrossValidation,
    Evaluation,
    FittedState,
    RowExplainer,
    Settings,
    fit_state,
    population_of,
    read_fit_table,
)
from ._libraries import match_frozen_input, wraps_frozen
from ._model import Wrapper, requesting_groups
from ._scores import Scoring, as_scorers
from ._support.files import PathLike
from ._support.messages import listed, warn
from ._support.numbers import as_seed, check_count
from ._support.parallel import Workers
from ._support.stored import State
from ._support.types import Engine, OnUnknown, RandomState, Verbose
from ._task import needs_no_targets
from .ablation import Ablation, as_strategies
from .attribution import AgnosticAttribution, BaseAttribution, as_attribution, settled
from .graph import ConceptGraph, GraphLike, position_of
from .metrics import INTERACTION_ROWS, interaction_table, reasons_table
from .report import (
    ConceptReport,
    Night,
    Request,
    Scope,
    Waivers,
    build_report,
    check_night,
    outage_strategy,
    outage_table,
    read_baseline,
    read_breakdowns,
    read_comparisons,
    signed_terms,
)

_SETTLED_IN_FIT = {
    "estimator",
    "graph",
    "attribution",
    "pos_label",
    "output",
    "on_unknown",
    "keep_rows",
    "random_state",
}


class ConceptExplainer(TransformerMixin, Wrapper):
    """Wrap an estimator with a concept tree, and report on it in the tree's terms.

    It predicts exactly as the wrapped estimator does, so it can stand wherever that can.

    Parameters
    ----------
    estimator : estimator
        Any estimator, Pipelines included. It is cloned. Wrap one that is already fitted in
        ``sklearn.frozen.FrozenEstimator``. A LightGBM or XGBoost ``Booster`` and fitted
        statsmodels results count as frozen. See `as_estimator` for files and functions.
    graph : ConceptGraph, dict or path, optional
        The concept tree. By default, one leaf per column.
    ablation : str, BaseAblation or list, optional
        What losing a concept means. By default, ``"permutation"``.
    attribution : {"tree", "linear", "agnostic", "concept"} or attribution object, optional
        By default, the first of the first three that adds up to the model's output.
    scoring : str, callable, list or dict, optional
        By default, the score that suits the model's objective, such as ``roc_auc`` or ``r2``.
    cv : int, float or splitter
        How ``report()`` cross-fits: shuffled folds, one hold-out share, or a splitter.
    level : int
        The depth of the nodes that `transform` returns.
    pos_label : label, optional
        Of two classes, the one that contributions, scores and rates point to; by default
        ``classes_[1]``. Of more, the one for `reasons`, rates, figures and findings: importances
        still average over all classes, and the table ``class_importance`` has each. For an anomaly
        detector, the label in y that marks an anomaly.
    output : int, optional
        Which of several targets or quantiles to explain and score, counted from 0.
    on_unknown : {"warn", "raise", "ignore"}
        What to do when leaves and columns do not match up.
    keep_rows : {"memory", "pickle", False}
        Where to keep a copy of the rows given to `fit`, which ``report()`` needs.
    engine : {"auto", "native"}
        ``"native"`` turns off every shortcut, and calls only the model and its library.
    n_jobs : int, optional
        The number of workers. Results do not depend on it.
    random_state : int or None
        The seed of splits, shuffles and samples. The estimator keeps its own.
    verbose : "auto" or bool
        ``"auto"`` shows a progress bar on long work, in a terminal or notebook.

    Attributes
    ----------
    estimator_ : estimator
        The fitted clone.
    graph_ : ConceptGraph
        The graph, with an ``(unassigned)`` concept if some columns were outside it.

    Examples
    --------
    >>> from sklearn.ensemble import HistGradientBoostingClassifier
    >>> from concept_sklearn.datasets import make_credit
    >>> X, y, graph = make_credit(1000)
    >>> explainer = ConceptExplainer(HistGradientBoostingClassifier(max_iter=20), graph).fit(X, y)
    >>> explainer.report(include=["auc_drop"])["auc_drop"]["auc_drop_mean"].idxmax()
    'Credit risk/Vendor'
    """

    _fitted: FittedState
    # The parameters that have changed since ``fit``, with the values that they had there.
    _awaiting_fit: Mapping[str, object]

    def __init__(
        self,
        estimator: BaseEstimator,
        graph: GraphLike | None = None,
        *,
        ablation: Ablation = None,
        attribution: str | BaseAttribution | None = None,
        scoring: Scoring = None,
        cv: CrossValidation = 5,
        level: int = 1,
        pos_label: object = None,
        output: int | None = None,
        on_unknown: OnUnknown = "warn",
        keep_rows: Literal["memory", "pickle", False] = "memory",
        engine: Engine = "auto",
        n_jobs: int | None = None,
        random_state: RandomState = 0,
        verbose: Verbose = "auto",
    ) -> None:
        self.estimator = estimator
        self.graph = graph
        self.ablation = ablation
        self.attribution = attribution
        self.scoring = scoring
        self.cv = cv
        self.level = level
        self.pos_label = pos_label
        self.output = output
        self.on_unknown = on_unknown
        self.keep_rows = keep_rows
        self.engine = engine
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def set_params(self, **params: Any) -> ConceptExplainer:
        """Set parameters. ``ablation__*`` also works on the default and on a short name.

        On a fitted explainer, ``ablation``, ``scoring``, ``cv``, ``level``, ``engine``, ``n_jobs``
        and ``verbose`` apply at once. The others need another `fit`, and until then it warns.
        """
        for name in ("ablation", "attribution"):
            value = params.get(name, getattr(self, name))
            if not any(key.startswith(f"{name}__") for key in params):
                continue
            if name == "attribution":
                params[name] = as_attribution(value) or AgnosticAttribution()
            elif len(strategies := as_strategies(value)) == 1:
                (params[name],) = strategies.values()
            else:
                raise ValueError("ablation__* needs a single strategy. Vary `ablation` itself.")
        before = self.get_params() if self.__sklearn_is_fitted__() else None
        super().set_params(**params)
        if before is not None:
            self._fitted = self._fitted.with_engine(self.engine)
            settled = [key for key in params if key.partition("__")[0] in _SETTLED_IN_FIT]
            in_fit = {key: before.get(key) for key in settled} | dict(self._awaiting_fit)
            now = self.get_params()
            self._awaiting_fit = {
                key: value for key, value in in_fit.items() if not _is_same(value, now.get(key))
            }
        return self

    def fit(self, X: TableLike, y: Vector | None = None, **params: Any) -> ConceptExplainer:
        """Fit one clone of the estimator on all rows. Everything costly waits for `report`.

        Parameters
        ----------
        X, y : array-like
            The training rows, or for a frozen model the evaluation rows. A frozen model or an
            anomaly detector needs no y. A frozen model that knows its columns' names takes them
            from a wider frame, as in `report`, and y and the rest may then be names.
        **params
            Passed to the estimator's ``fit``, or routed if metadata routing is on.
            ``sample_weight``, ``groups`` and an offset are also kept for `report`. ``offset`` and
            ``exposure`` reach the model in the form that it takes, such as ``init_score``.
            ``groups`` may be a column's name, and goes on only to an estimator that takes it.
        """
        table, estimator = X, self._given()
        X, y, params = read_fit_table(estimator, table, y, params)
        X, y = self._check_fit_input(X, y, params)
        self._check_parameters()
        labels = labels_of(X)
        graph = flat_graph(labels, X.shape[1]) if self.graph is None else self.graph
        others = [*(labels_of(table) or []), *filter(None, [name_of_target(y, self.output)])]
        binding = bind(graph, labels, X.shape[1], self.on_unknown, others)
        X = match_frozen_input(estimator, X)
        schema = Schema(X, labels)
        attribution, seed = settled(self.attribution, schema), as_seed(self.random_state)
        state = fit_state(
            estimator,
            X,
            y,
            table=table,
            params=params,
            routed=self._route("fit", params),
            binding=binding,
            schema=schema,
            settings=Settings(self.pos_label, seed, self.engine, attribution, self.output),
            pickles_rows=self.keep_rows == "pickle",
        )
        self._fitted = state if self.keep_rows else state.without_rows()
        self.graph_: ConceptGraph = binding.graph
        self._awaiting_fit = {}
        self._store(state.model, labels, schema)
        return self

    def _to_stored(self) -> State:
        in_fitted = ("estimator_", "graph_", "_schema")
        state = {name: value for name, value in vars(self).items() if name not in in_fitted}
        if "_fitted" in state:
            state["_fitted"] = self._fitted.to_stored()
        return state

    def _from_stored(self, state: State) -> None:
        self.__dict__.update(state)
        if "_fitted" in state:
            self._fitted = FittedState.from_stored(state["_fitted"])
            self.estimator_ = self._fitted.model
            self.graph_ = self._fitted.binding.graph
            self._schema = self._fitted.schema

    def get_metadata_routing(self) -> MetadataRouter:
        """Request ``groups`` for the report, and route the rest to the wrapped estimator."""
        return requesting_groups(self, super().get_metadata_routing())

    def columns_of(self, concept: str) -> list[Hashable]:
        """Return the names of X's columns under a path or unique name. An array's are positions."""
        state = self._state()
        columns = state.binding.columns[position_of(state.binding.graph, concept)].tolist()
        if state.schema.labels is None:
            return columns
        return [state.schema.labels[j] for j in columns]

    def _check_parameters(self) -> None:
        if self.keep_rows not in ("memory", "pickle", False):
            raise ValueError(
                f"keep_rows must be 'memory', 'pickle' or False; got {self.keep_rows!r}."
            )
        check_count("level", self.level, least=0)
        as_scorers(self.scoring)
        for strategy in as_strategies(self.ablation).values():
            strategy.check_estimator(self._given())
        self._workers()

    def _unread_columns(self) -> list[int]:
        return self._fitted.unread_columns()

    def _needs_targets(self) -> bool:
        estimator = self._given()
        return not (wraps_frozen(estimator) or needs_no_targets(estimator))

    def _workers(self) -> Workers:
        return Workers(self.n_jobs, self.verbose)

    def _state(self) -> FittedState:
        check_is_fitted(self)
        if waiting := sorted(self._awaiting_fit):
            warn(f"{listed(waiting)} changed after fit, and will apply only when you fit again.")
        return self._fitted

    @property
    def expected_value_(self) -> float | np.ndarray:
        """The output that contributions are measured from: one number, or one per class."""
        value = self._state().attributor().expected_value
        return float(value[0]) if len(value) == 1 else value.copy()

    @property
    def attribution_scale_(self) -> str:
        """The scale of contributions: "log_odds", "probability", "log", "margin" or "identity"."""
        return self._state().attributor().scale

    def transform(self, X: TableLike) -> np.ndarray:
        """Return each row's contribution per node at depth ``level``.

        Leaves above that depth are included, so that a row's sum plus ``expected_value_`` is the
        model's output on ``attribution_scale_``.
        """
        nodes = self._state().binding.cut(self.level)
        return self._row_explainer().node_values(self._conform(X), nodes)

    def explain(self, X: TableLike) -> pd.DataFrame:
        """Return each row's contribution at every node, with X's index and paths as columns.

        ``attrs`` holds the ``expected_value`` and the ``scale``, which `waterfall` reads. It
        also has a binary model's ``pos_label``, or the ``link`` from several classes' margins to
        their probabilities if there is one.
        """
        rows, nodes = self._row_explainer(), np.arange(len(self._state().binding.paths))
        X = self._own_columns(X)
        values = rows.node_values(self._conform(X), nodes)
        frame = pd.DataFrame(values, index_of(X), self._node_names(nodes), copy=False)
        frame.attrs = rows.describe_output()
        return frame

    def reasons(
        self,
        X: TableLike,
        top: int = 4,
        reference: TableLike | None = None,
        *,
        level: int | None = None,
        min_contribution: float = 0,
        higher_is_better: bool = False,
    ) -> pd.DataFrame:
        """List the concepts at depth ``level`` that push each row most toward ``pos_label``.

        For a regressor, those that push it up. Only adverse contributions count, so a row may
        have fewer than ``top`` reasons, or none.

        Parameters
        ----------
        X : array-like
            The rows.
        top : int
            The most reasons per row.
        reference : array-like, optional
            Rows from whose mean contribution to measure. By default, from the expected value.
        level : int, optional
            The depth of the reasons, by default the explainer's.
        min_contribution : float
            The least contribution that makes a reason, on the contributions' scale.
        higher_is_better : bool
            Whether to list what pushes the output down instead, as for a scorecard in points.
            The contributions keep their sign, and so are negative.

        Returns
        -------
        DataFrame
            ``row`` (X's index label), ``rank`` from 1, ``path``, ``reason``, ``contribution``,
            ``leading_column``, ``protected`` (whether the concept holds a column under that tag),
            and the row's ``leading_value`` in that column. ``reason`` is that metadata of the
            node or its nearest ancestor, else of the leading column, else the node's name. For a
            missing ``leading_value`` it is their ``reason_missing``, or says that it is missing.
        """
        binding, attributor = self._state().binding, self._state().attributor()
        X = self._own_columns(X)
        output = 0 if len(attributor.base) == 1 else attributor.view.task.positive
        if output is None:
            raise ValueError("The model has several outputs. Set pos_label, and fit again.")
        rows, origin = self._row_explainer(), np.zeros(len(binding.names))
        if reference is not None:
            origin = rows.mean_contributions(self._conform(self._own_columns(reference)))[:, output]
        depth = self.level if level is None else level
        check_count("level", depth, least=0)
        conformed = self._conform(X)
        return reasons_table(
            binding,
            binding.cut(depth),
            rows.contributions(conformed),
            origin,
            X=conformed,
            index=index_of(X),
            output=output,
            top=top,
            min_contribution=min_contribution,
            higher_is_better=higher_is_better,
        )

    def interactions(self, X: TableLike, max_rows: int = INTERACTION_ROWS) -> pd.DataFrame:
        """Return `concept_interactions` between the concepts at depth ``level``."""
        state, X = self._state(), self._conform(self._own_columns(X))
        return interaction_table(
            state.binding, state.view(X), X, self.level, max_rows, state.settings.seed
        )

    def _own_columns(self, X: TableLike) -> Table:
        return as_table(select_columns(as_rows(X), self._fitted.schema.labels))

    def _row_explainer(self) -> RowExplainer:
        return RowExplainer(self._state(), self._workers())

    def _node_names(self, nodes: np.ndarray) -> list[str]:
        attributor, paths = self._state().attributor(), self._state().binding.paths
        if len(attributor.base) == 1:
            return [paths[node] for node in nodes]
        outputs = getattr(self, "classes_", range(len(attributor.base)))
        return [f"{paths[node]}[{output}]" for node in nodes for output in outputs]

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """Return the paths of `transform`'s columns, as ``path[class]`` for several classes."""
        nodes = self._state().binding.cut(self.level)
        if input_features is not None:
            if list(input_features) != list(getattr(self, "feature_names_in_", input_features)):
                raise ValueError("input_features is not equal to feature_names_in_.")
            if len(input_features) != self.n_features_in_:
                raise ValueError(
                    "input_features should have length equal to number of features "
                    f"({self.n_features_in_}), got {len(input_features)}."
                )
        return np.array(self._node_names(nodes), dtype=object)

    def report(
        self,
        X: TableLike | None = None,
        y: Vector | None = None,
        *,
        sample_weight: Vector | None = None,
        groups: Vector | str | None = None,
        offset: Vector | None = None,
        exposure: Vector | None = None,
        include: Iterable[str] | None = None,
        concepts: str | Iterable[str] | None = None,
        max_depth: int | None = None,
        threshold: float | None = None,
        n_bootstrap: int = 0,
        segments: Labels | None = None,
        protected: Labels | None = None,
        periods: Labels | None = None,
        reference: object = None,
        baseline: object = None,
        favourable: object = None,
        challengers: Mapping[str, BaseEstimator] | None = None,
    ) -> ConceptReport:
        """Compute the tables.

        Parameters
        ----------
        X, y : array-like, optional
            Rows that the model has not seen. X alone gives the tables that need no labels.
            Without either, the rows given to `fit` are used, and ablation is cross-fitted by
            ``cv`` unless the model is frozen. X may be a Dask DataFrame, and then all that has a
            value per row is a Dask Series with the same partitions. A frame may hold other
            columns, in any order, and each argument with a value per row may name one of them.
        sample_weight : array-like, optional
            Weights for scores, importances and rates. Correlations are not weighted. For the
            rows given to `fit`, this and the next three default to what was given there. A row of
            zero weight counts as absent.
        groups : array-like or str, optional
            Labels of rows that belong together, or the name of that column. They go to the
            splitter, and every interval and test treats groups, not rows, as independent.
        offset : array-like, optional
            A term per row, such as the log of an exposure, added before the model's link in every
            prediction that is scored.
        exposure : array-like, optional
            A positive size per row, such as years insured. It means ``offset=log(exposure)``, and
            needs a model with a log link.
        include : list of str, optional
            The tables to compute. By default, all that apply. ``"performance"`` may be named too.
        concepts : str or list of str, optional
            Ablate only these nodes, given by path or unique name, and not their parts. The other
            nodes' drops are NaN, with a note. Tables without drops still cover the whole tree.
        max_depth : int, optional
            Ablate only down to this depth, where the top-level concepts have 1. With ``concepts``:
            those nodes, and their parts down to this depth.
        threshold : float, optional
            Count a row as positive from this probability of ``pos_label`` up (this decision
            value, for a model without probabilities). By default ``predict`` decides.
        n_bootstrap : int
            Resamples for the intervals of scorers that have no closed form. 200 is usual.
        segments, protected, periods : array-like, DataFrame or column names, optional
            Labels per row. They add ``segment_importance``; ``concept_disparity`` and
            ``proxy_strength``; and ``attribution_drift``. ``periods`` may be a `pandas.Grouper`.
        reference : label or dict, optional
            The reference group of `concept_disparity`.
        baseline : label, rows or ConceptReport, optional
            What ``attribution_drift`` compares with: one of ``periods`` (by default the first),
            other rows, or an earlier report of this explainer. The last two need no ``periods``.
            A report also sets the default ``threshold``, ``favourable``, ``reference`` and limits.
        favourable : label, optional
            The class that is the good decision for the person decided on. With ``protected``, it
            adds impact ratios to ``report.performance``.
        challengers : dict, optional
            Other fitted models by name, which ``report.challengers`` compares on the same rows.
            Each takes its own columns from X.
        """
        population = population_of(
            self._state(),
            self._workers(),
            X,
            y,
            sample_weight=sample_weight,
            groups=groups,
            offset=offset,
            exposure=exposure,
            cv=self.cv,
            attributes={"segments": segments, "protected": protected, "periods": periods},
        )
        evaluation = population.evaluation
        baseline = read_baseline(baseline, evaluation, groups)
        threshold, favourable = signed_terms(baseline, threshold, favourable)
        if isinstance(include, str):
            include = [include]
        request = Request(
            population=population,
            ablation=self.ablation,
            scoring=self.scoring,
            breakdowns=read_breakdowns(population, reference, baseline),
            options=AblationOptions(threshold, n_bootstrap),
            scope=Scope.checked(evaluation.binding, concepts, max_depth),
            comparisons=read_comparisons(evaluation, favourable, challengers),
            include=None if include is None else list(include),
        )
        return build_report(request, baseline)

    def check(
        self,
        X: TableLike,
        y: Vector | None = None,
        *,
        against: ConceptReport | PathLike,
        sample_weight: Vector | None = None,
        groups: Vector | str | None = None,
        offset: Vector | None = None,
        exposure: Vector | None = None,
        segments: Labels | None = None,
        protected: Labels | None = None,
        periods: Labels | None = None,
        limits: Mapping[str, float] | None = None,
        waive: Waivers | None = None,
    ) -> ConceptReport:
        """Check new rows against a review. Other arguments are as in `report`.

        Parameters
        ----------
        against : ConceptReport or path
            The review. Its threshold, favourable class, reference groups and limits apply, and so
            do its segments and protected attributes that are columns of X.
        limits : dict, optional
            Limits of `ConceptReport.findings`, in place of the review's.
        waive : str, list or dict, optional
            Findings to accept, each a code or a pair of a code and a path, which covers what lies
            below it. A dict gives reasons: ``{("unseen_values", "Weather"): "A new station"}``.

        Returns
        -------
        ConceptReport
            Only what monitoring needs. Its ``status`` is "fail" if something is broken, "warn" if
            something has changed or could not be judged, and else "pass".
        """
        night = Night(
            X,
            {
                "y": y,
                "sample_weight": sample_weight,
                "groups": groups,
                "offset": offset,
                "exposure": exposure,
            },
            {"segments": segments, "protected": protected, "periods": periods},
        )
        return check_night(self._state(), self._workers(), night, against, limits or {}, waive)

    def outage(
        self,
        concepts: str | Iterable[str],
        X: TableLike | None = None,
        y: Vector | None = None,
        rate: float = 1.0,
        *,
        ablation: Ablation = None,
        sample_weight: Vector | None = None,
        groups: Vector | str | None = None,
        offset: Vector | None = None,
        exposure: Vector | None = None,
        threshold: float | None = None,
        n_bootstrap: int = 0,
    ) -> pd.DataFrame:
        """Score the loss of several concepts together. Other arguments are as in `report`.

        Parameters
        ----------
        concepts : str or list of str
            Paths or unique names.
        rate : float
            The share of rows that lose them, drawn at random in each repeat.
        ablation : str, BaseAblation or list, optional
            By default the explainer's `MissingAblation` if it has one, else NaN.

        Returns
        -------
        DataFrame
            The columns of the ``ablation`` table, one row per strategy and scorer.
        """
        evaluation = Evaluation.of_rows(
            self._state(),
            self._workers(),
            X,
            y,
            sample_weight=sample_weight,
            groups=groups,
            offset=offset,
            exposure=exposure,
            cv=self.cv,
        )
        return outage_table(
            evaluation,
            concepts,
            rate=rate,
            ablation=outage_strategy(self.ablation) if ablation is None else ablation,
            scoring=self.scoring,
            options=AblationOptions(threshold, n_bootstrap),
        )


def _is_same(old: object, new: object) -> bool:
    return old is new or (np.isscalar(old) and np.isscalar(new) and old == new)


def state_of(explainer: ConceptExplainer) -> FittedState:
    """Return what an explainer settled in ``fit``, for the scorers that find one in a model."""
    return explainer._state()  # noqa: SLF001, a class of this module
