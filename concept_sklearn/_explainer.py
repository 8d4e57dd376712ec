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
from ._libraries import is_fitted, match_frozen_input, wraps_frozen
from ._model import Wrapper, requesting_groups, safe_clone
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
    """Explain a model in terms of a tree of concepts.

    Use `report` to review the model, `check` to compare new rows with that review, and `reasons` or
    `explain` for single rows. The explainer predicts exactly as the wrapped estimator does, so it
    can take that estimator's place in a Pipeline or a search.

    Parameters
    ----------
    estimator : estimator
        The model or Pipeline to clone and fit. If it is already fitted, wrap it in
        ``sklearn.frozen.FrozenEstimator``. A LightGBM or XGBoost ``Booster`` and fitted
        statsmodels results count as frozen. See `as_estimator` for files and functions.
    graph : ConceptGraph, dict or path, optional
        The concept tree. By default, each column is a leaf of its own.
    ablation : str, BaseAblation or list, optional
        How a concept is taken away to measure its drop. The default is ``"permutation"``.
    attribution : {"tree", "linear", "agnostic", "concept"} or attribution object, optional
        How contributions are computed. By default, the first three are tried in that order,
        until one adds up to the model's output.
    scoring : str, callable, list or dict, optional
        The score in which drops are measured. The default suits the model's objective, such as
        ``roc_auc`` or ``r2``.
    cv : int, float or splitter
        How ``report()`` splits the rows given to `fit`. An integer gives that many shuffled
        folds, which are stratified for a classifier and keep groups together. A float holds out
        that share of the rows. If time matters, pass a splitter such as ``TimeSeriesSplit``.
    level : int
        The depth of the nodes in `transform`, `reasons` and `interactions`. The top-level
        concepts have depth 1.
    pos_label : label, optional
        The class that contributions, scores and rates point to. With two classes, the default is
        ``classes_[1]``. With more, it chooses the class for reasons, rates, figures and findings,
        while importances still average over all classes (``class_importance`` has each one's).
        For an anomaly detector, it is the label in y that marks an anomaly.
    output : int, optional
        Which of several targets or quantiles to explain and score, counted from 0.
    on_unknown : {"warn", "raise", "ignore"}
        What to do when a leaf has no column, or a column has no leaf.
    keep_rows : {"memory", "pickle", False}
        Where to keep a copy of the rows given to `fit`. ``"memory"`` leaves it out of a saved
        explainer, ``"pickle"`` saves it too, and ``False`` makes none. Without the copy, `report`
        must be given rows, and cannot retrain.
    engine : {"auto", "native"}
        ``"native"`` turns off every shortcut, and calls only the model and its library.
    n_jobs : int, optional
        The number of threads, by default one. Results do not depend on it.
    random_state : int or None
        The seed of splits, shuffles and samples. The estimator keeps its own seed.
    verbose : "auto" or bool
        ``"auto"`` shows a progress bar on long work, in a terminal or notebook.

    Attributes
    ----------
    estimator_ : estimator
        The fitted clone.
    graph_ : ConceptGraph
        The graph, with an ``(unassigned)`` concept if some columns were outside it.
    classes_ : ndarray
        A classifier's labels.
    n_features_in_ : int
        The number of the model's columns.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    Fit on some rows of synthetic credit data, and review on others:

    >>> from sklearn.ensemble import HistGradientBoostingClassifier
    >>> from concept_sklearn import ConceptExplainer
    >>> from concept_sklearn.datasets import make_credit
    >>> X, y, graph = make_credit(900)
    >>> model = HistGradientBoostingClassifier(max_iter=10, max_depth=2)
    >>> explainer = ConceptExplainer(model, graph).fit(X[:300], y[:300])
    >>> review = explainer.report(X[300:600], y[300:600], include=["importance_sum"])
    >>> review["importance_sum"].query("depth == 1")["importance_share"].idxmax()
    'Credit risk/Vendor'

    Check a later batch, in which the vendor's score has stuck:

    >>> explainer.check(X[600:].assign(vendor_score=600.0), against=review).status
    'fail'

    Find the main reason against the riskiest applicant:

    >>> riskiest = X.iloc[[explainer.predict_proba(X)[:, 1].argmax()]]
    >>> explainer.reasons(riskiest, top=1)["path"].tolist()
    ['Credit risk/Vendor']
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
        """Set parameters, including nested ones such as ``ablation__n_repeats``.

        ``ablation__*`` also works if the strategy is the default, or was given by name.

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
        """Fit one clone of the estimator on all rows. The costly work waits for `report`.

        Parameters
        ----------
        X, y : array-like
            The training rows and their targets. For a frozen model, pass rows that it has not
            seen. A frozen model or an anomaly detector needs no y. If a frozen model knows its
            columns' names, X may hold other columns too, and y and ``params`` may name them.
        **params
            Passed to the estimator's ``fit``, or routed if metadata routing is on.
            ``sample_weight``, ``groups``, ``offset`` and ``exposure`` are also kept for `report`.
            The last two reach the model in the form that it takes, such as ``init_score``.
            ``groups`` may name a column, and is passed on only to an estimator that takes it.

        Returns
        -------
        ConceptExplainer
            The fitted explainer.
        """
        table, estimator = X, self._given()
        X, y, params = read_fit_table(estimator, table, y, params)
        X, y = self._check_fit_input(X, y, params)
        self._check_parameters()
        if is_fitted(estimator) and not is_fitted(safe_clone(estimator)):  # a frozen one stays so
            warn(
                "The estimator is already fitted, but fit trains a new copy of it, and reports "
                "are about that copy. To explain the model as it is, wrap it in "
                "sklearn.frozen.FrozenEstimator."
            )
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
        """Return the names of the columns under a concept, or their positions if X was an array.

        ``concept`` is a path, or a name that only one node has.
        """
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
        """Turn columns into concept scores: each row's contribution per node at depth ``level``.

        Leaves above that depth are included, so that a row's sum plus ``expected_value_`` is the
        model's output on ``attribution_scale_``. `get_feature_names_out` names the result's
        columns. X must have the columns that it had in `fit`, in the same order.
        """
        nodes = self._state().binding.cut(self.level)
        return self._row_explainer().node_values(self._conform(X), nodes)

    def explain(self, X: TableLike) -> pd.DataFrame:
        """Return each row's contribution at every node of the tree.

        `waterfall` draws one row of the result, and `concept_violin` draws many.

        Parameters
        ----------
        X : array-like
            The rows. A frame may hold other columns too, in any order.

        Returns
        -------
        DataFrame
            It has X's index and a column per path, or per ``path[class]`` for over two classes.
            ``attrs`` holds the ``expected_value`` and the ``scale``. It also has a binary model's
            ``pos_label``, or the ``link`` from several classes' margins to their probabilities.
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
        """List the concepts that count most against each row, as for a declined applicant.

        A reason is a concept that pushes the output toward ``pos_label``, or up for a regressor.
        Other concepts are left out, so a row may have fewer than ``top`` reasons, or none.

        Parameters
        ----------
        X : array-like
            The rows. A frame may hold other columns too, in any order.
        top : int
            The most reasons per row.
        reference : array-like, optional
            Rows to compare with, such as those that were just approved. Contributions are
            measured from their mean. By default, they are measured from ``expected_value_``.
        level : int, optional
            The depth of the concepts, by default the explainer's ``level``.
        min_contribution : float
            The least contribution that makes a reason, on ``attribution_scale_``.
        higher_is_better : bool
            List what pushes the output down instead. Use it for a scorecard in points, or if
            ``pos_label`` is the good outcome. The contributions are then negative.

        Returns
        -------
        DataFrame
            One row per reason, with these columns:

            - ``row`` is the label in X's index, and ``rank`` counts from 1.
            - ``path`` is the concept, and ``contribution`` is how far it pushes.
            - ``leading_column`` is the concept's column that pushes most, and ``leading_value``
              is the row's value in it.
            - ``reason`` is the ``reason`` metadata of the node or its nearest ancestor, else of
              the leading column, else the node's name. So two reasons can share a text. If the
              leading value is missing, ``reason_missing`` is looked up in the same way. Without
              it, the text says which column is missing.
            - ``protected`` says whether the concept holds a column under that tag.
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
        """Measure how strongly each pair of concepts at depth ``level`` interacts in a tree model.

        It uses a sample of at most ``max_rows`` rows. `concept_interactions` describes the result.
        """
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
        """Review the model: score it, and measure what each concept earns and what its loss costs.

        Each argument that describes the rows adds tables and checks. If X is a frame, it may hold
        more than the model's columns, and any argument with a value per row may name a column.

        Parameters
        ----------
        X, y : array-like, optional
            Rows that the model has not seen, and their labels. X may be a Dask DataFrame. A
            missing label means that it is not known yet. Without y, you get the tables that need
            no labels. Without X, the rows given to `fit` are used. They are cross-fitted by
            ``cv``, unless the model is frozen.
        sample_weight : array-like, optional
            Weights for scores, importances and rates. Correlations are not weighted. A row of
            zero weight counts as absent. Without X, this and the next three arguments default to
            what `fit` was given.
        groups : array-like or str, optional
            Labels of rows that belong together, such as a customer's. They go to the splitter,
            and every interval and test treats groups, not rows, as independent.
        offset : array-like, optional
            A known term per row. It is added before the model's link in every scored prediction.
        exposure : array-like, optional
            A positive size per row, such as years insured. It means ``offset=log(exposure)``, and
            needs a model with a log link.
        include : list of str, optional
            The tables to compute. By default, all that apply. ``"performance"`` may be named too.
        concepts : str or list of str, optional
            Ablate only these nodes, given by path or unique name, and not their parts. The other
            nodes' drops are NaN, with a note. Tables without drops still cover the whole tree.
        max_depth : int, optional
            Ablate only down to this depth, where the top-level concepts have 1. With
            ``concepts``, it ablates those nodes and their parts down to this depth.
        threshold : float, optional
            The probability of ``pos_label`` from which a row counts as positive. For a model
            without probabilities, it is a decision value. By default, ``predict`` decides.
        n_bootstrap : int
            The number of resamples for scorers whose interval has no formula. 200 is usual.
        segments : array-like, DataFrame or column names, optional
            Labels of parts of the business, such as regions. They add ``segment_importance``.
        protected : array-like, DataFrame or column names, optional
            Protected attributes, which the model need not use. They add ``concept_disparity``
            and ``proxy_strength``.
        periods : array-like, column name or pandas.Grouper, optional
            Each row's period. It adds ``attribution_drift``, and with labels ``skill_drift``.
            Segments, protected groups and periods also get their own rows of ``performance``.
        reference : label or dict, optional
            The protected group that the others are compared with, by default the largest. A dict
            gives one per attribute.
        baseline : label, rows or ConceptReport, optional
            What drift is measured from. It is one of ``periods``, by default the first. It can
            also be earlier rows or an earlier report of this explainer, which need no ``periods``.
            Earlier rows are unweighted, and have groups only if ``groups`` names a column. A
            report also supplies the default ``threshold``, ``favourable``, ``reference`` and
            limits.
        favourable : label, optional
            The decision that a person hopes for. ``frequent_reasons`` counts the rows that do not
            get it. With ``protected``, it adds impact ratios to ``performance``.
        challengers : dict, optional
            Other fitted models by name, which ``report.challengers`` compares on the same rows.
            Each takes its own columns from X.

        Returns
        -------
        ConceptReport
            The tables. ``meta["skipped"]`` says why any is absent.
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
        """Compare new rows with a signed review, and say whether they pass.

        The arguments that are not listed here are as in `report`.

        Parameters
        ----------
        X, y : array-like
            The new rows, and any labels that have arrived. If the model refuses some rows, as for
            a new level, the check fails and its other figures are of the remaining rows. An
            absent column is an error.
        against : ConceptReport or path
            The review, made by this explainer or a saved copy of it. Its threshold, favourable
            class, reference groups and limits apply. So do those of its segments and protected
            attributes that are columns of X, with a number such as age cut into the same bands.
        limits : dict, optional
            Limits of `ConceptReport.findings`, which override the review's.
        waive : str, list or dict, optional
            Findings to accept. A code covers the whole tree. A pair of a code and a path or
            unique name covers that node and all below it. A dict adds the reasons for the page,
            as in ``{("unseen_values", "Weather"): "A new station"}``.

        Returns
        -------
        ConceptReport
            It has only the tables that monitoring needs. Its ``status`` is "fail" if something is
            broken, "warn" if something has changed or could not be judged, and else "pass".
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
        """Show how the score and the decisions change when some concepts are lost together.

        The arguments that are not listed here are as in `report`. Every row needs a label.

        Parameters
        ----------
        concepts : str or list of str
            The paths or unique names of the concepts that are lost.
        rate : float
            The share of rows that lose them, drawn at random in each repeat.
        ablation : str, BaseAblation or list, optional
            What the model gets in their place. By default it is the explainer's
            `MissingAblation` if it has one, and else NaN.

        Returns
        -------
        DataFrame
            The columns of the ``ablation`` table, with one row per strategy and scorer.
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
