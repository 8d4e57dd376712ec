"""One model on one sample of rows, with everything that its tables share."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, TypeVar

import numpy as np

from .._data import (
    Sample,
    Table,
    TableLike,
    Vector,
    associations,
    labels_of,
    leaves_not_among,
    name_of_target,
    null_mask,
    take_rows,
)
from .._engine import Additive
from .._libraries import Predictor, steps_before, wrappers_of
from .._model import ModelView
from .._scores import Scorer, check_threshold
from .._support.cache import Cache
from .._support.errors import Skipped, UndefinedScore, Unsupported
from .._support.numbers import sample_rows
from .._support.parallel import Workers
from .._task import Predictions, check_suits_model
from ..ablation import BaseAblation
from ..attribution import Attributor, Contributions
from ._ablation import run_ablation
from ._copies import find_copies, independent_groups
from ._cross_fitting import CrossFitting
from ._folds import Common, CrossValidation, Fold
from ._held_out import HeldOut, intact_predictions
from ._leaks import describe_copies, differences_in_design, find_training_groups, find_training_rows
from ._loop import AblationOptions
from ._out_of_fold import OutOfFold, out_of_fold
from ._rows import read_rows, those_given
from ._scored import ScoredRows, scored_by_folds, scored_by_model
from ._state import FittedState
from ._table import AblationResults, unscored

T = TypeVar("T")
Origin = Literal["given", "cross-fitted", "fit rows, frozen model"]


class Evaluation:
    """Everything is computed on first use, once. It lives as long as one call by the user.

    Parameters
    ----------
    origin
        Where the rows come from. Only "cross-fitted" ones are split, by ``cv``.
    supplied
        Contributions from elsewhere, for strategies that subtract them.
    has_all_rows
        False for a sample of partitions, in which copies are not sought.
    table
        The same rows as the user stores them, with columns that the model does not use. Only
        those that an argument or a challenger names are read.

    Attributes
    ----------
    given
        The rows as the user passed them. Labels per row have this length.
    counted
        The positions in ``given`` of the rows that have weight.
    sample
        Those rows. Every table reads these alone, so a row of zero weight is absent from all.
        The copies of a row are in one group here.
    labelled
        Those of them whose label is known, which alone are scored. Without y, all of them.
    """

    def __init__(
        self,
        state: FittedState,
        sample: Sample,
        workers: Workers,
        *,
        origin: Origin = "given",
        cv: CrossValidation = None,
        supplied: Additive | None = None,
        target_name: str | None = None,
        has_all_rows: bool = True,
        table: TableLike | None = None,
    ) -> None:
        self.table = table
        self.target_name = target_name or state.target_name
        self.state, self.workers, self.origin = state, workers, origin
        if sample.has_label is not None and not sample.has_label[sample.has_weight()].any():
            sample = sample.without_labels()
        self.given, self.counted = sample, np.flatnonzero(sample.has_weight())
        self._copies = None
        # Without labels, copies can hardly be told from rows that are equal by chance.
        if has_all_rows and (sample.y is not None or origin == "cross-fitted"):
            self._copies = find_copies(sample, state.task)
        if self._copies is not None:
            sample = replace(sample, groups=independent_groups(sample, self._copies))
        self.sample = sample.take(self.counted)
        self.labelled = self.sample.labelled()
        self.binding, self.seed = state.binding, state.settings.seed
        self.task = state.task.for_rows(self.labelled.y, state.link_for(self.sample))
        if self.labelled.y is not None:
            check_suits_model(state.model, self.labelled.y)
        self.attribution_routes: set[str] = set()
        self._cv, self._in_sample_reason = cv, ""
        self._supplied = None if supplied is None else supplied.take(self.counted)
        self._has_ablated = False
        self._cache = Cache()

    @classmethod
    def of_rows(
        cls,
        state: FittedState,
        workers: Workers,
        X: TableLike | None,
        y: Vector | None,
        *,
        cv: CrossValidation = None,
        allows_late_labels: bool = False,
        **design: Vector | str | None,
    ) -> Evaluation:
        """Check the rows that a user passed. Without X, take those that were given to ``fit``.

        ``design`` holds ``sample_weight``, ``groups``, ``offset`` and ``exposure``.
        """
        beside = those_given({"y": y, **design})
        sample = read_rows(state, X, beside, allows_late_labels=allows_late_labels)
        name = name_of_target(y, state.settings.output)
        if X is not None:
            return cls(state, sample, workers, target_name=name, table=X)
        origin: Origin = "fit rows, frozen model" if state.is_frozen else "cross-fitted"
        return cls(
            state, sample, workers, origin=origin, cv=cv, target_name=name, table=state.table
        )

    @property
    def is_cross_fitted(self) -> bool:
        return self.origin == "cross-fitted"

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return ``compute()``, worked out once for all the tables that ask under this key."""
        return self._cache.get(key, compute)

    def leaves_not_found(self) -> list[str | int]:
        """Return the graph's leaves that name no column: not the model's, nor another one."""
        others = [*(labels_of(self.table) or []), *filter(None, [self.target_name])]
        return leaves_not_among(self.binding.not_found, others)

    def fingerprint(self) -> str:
        return self.cached("fingerprint", self.sample.fingerprint)

    def null_mask(self) -> Table:
        """Return where X is missing: a boolean array, or a sparse matrix for sparse X."""
        return self.cached("null_mask", lambda: null_mask(self.sample.X))

    def associations(self) -> np.ndarray:
        """Return the square matrix of associations between X's columns."""
        return self.cached("associations", lambda: associations(self.sample.X))

    def view(self) -> ModelView:
        """Return the model's view, with only what holds on every one of these rows."""
        return self._checked_view_and_raw()[0]

    def raw(self) -> np.ndarray:
        """Return the model's additive output, which guards both ablation and attribution."""
        return self.cached("raw", lambda: self._checked_view_and_raw()[1])

    def _checked_view_and_raw(self) -> tuple[ModelView, np.ndarray]:
        X = self.sample.X
        return self.cached("view", lambda: self.state.view(X).checked_on(X, self.workers))

    def attributor(self) -> Attributor:
        """Return the explainer's own, unless these rows show that it misreads the model."""

        def choose() -> Attributor:
            own = self.state.attributor()
            if not own.view.is_found_by_trial(self.sample.X):
                return own
            return self.state.attributor_for(self.view(), self.sample)

        return self.cached("attributor", choose)

    def probed_steps(self) -> list[str]:
        """Name the steps that were probed and not read, if any result rests on that."""
        if not steps_before(wrappers_of(self.state.model)):
            return []
        has_ablated = self._has_ablated and self._supplied is None
        if not (self.attribution_routes or (has_ablated and self.state.settings.engine == "auto")):
            return []
        X = self.sample.X
        return self.state.view(X).probed_steps(X)

    def explained_rows(self) -> np.ndarray:
        """Return the positions of the rows that the attribution's budget allows."""
        sample, limit = self.sample, self.attributor().routes[0].row_limit()
        rows = np.arange(sample.n_rows)
        if limit is None or limit >= sample.n_rows:
            return rows
        return rows[sample_rows(len(rows), limit, self.seed)]

    def contributions(self, rows: np.ndarray | None = None) -> Contributions:
        """Return the fitted model's contributions for some rows, by default the explained ones."""
        explained = self.explained_rows()
        chosen = explained if rows is None else rows

        def compute() -> Contributions:
            is_part = len(chosen) < len(explained) and np.isin(chosen, explained).all()
            if is_part and self.contributions().stored is not None:
                return self.contributions().take(np.searchsorted(explained, chosen))
            sample = self.sample.take(chosen)
            return Contributions.of_model(
                self.attributor(),
                sample.X,
                self.workers,
                routes_used=self.attribution_routes,
                weights=sample.weights,
                raw=take_rows(self._cache.peek("raw"), chosen),
                groups=sample.group_codes(),
            ).kept()

        return self.cached(("contributions", chosen.tobytes()), compute)

    def held_out_contributions(self) -> Contributions:
        """Return the explained rows' contributions, from a model that was not fitted on them.

        Tables that compare rows need these. See `leaks` for where there is no such model.
        """
        if not self.is_cross_fitted:
            return self.contributions()

        def compute() -> Contributions:
            try:
                return self._out_of_random_folds().centred
            except Unsupported as reason:
                self._in_sample_reason = str(reason)
                return self.contributions()

        return self.cached("held-out contributions", compute)

    def scored_rows(self) -> ScoredRows:
        """Return the explained rows that the drops score, each explained by the model that does.

        Raises `UndefinedScore` or `Unsupported`, with the reason, if there are none.
        """

        def compute() -> ScoredRows:
            self.state.check_has_offset(self.sample)
            replaces_start = self.state.design.offset_replaces_start
            if not self.is_cross_fitted:
                return scored_by_model(
                    self.explained_rows(),
                    self.sample,
                    self.attributor(),
                    self.contributions,
                    replaces_start,
                )
            if self._cross_fitting().is_random_partition():
                explained = self._out_of_random_folds()
            else:
                explained = self._out_of(self._cross_fitting().folds)
            return scored_by_folds(explained, self.sample, replaces_start)

        return self.cached(ScoredRows, compute)

    def _out_of_random_folds(self) -> OutOfFold:
        def folds() -> Sequence[Fold]:
            return self._cross_fitting().as_partition().folds()

        return self.cached(OutOfFold, lambda: self._out_of(folds))

    def _out_of(self, folds: Callable[[], Sequence[Fold]]) -> OutOfFold:
        rows, routes = self.explained_rows(), self.attribution_routes
        return out_of_fold(rows, self.attributor(), self._common(), folds, self.workers, routes)

    def held_out(self) -> HeldOut:
        """Return the predictions that the drops start from. Raises `UndefinedScore` if none can."""

        def predict(model: Predictor, rows: np.ndarray) -> Predictions:
            return intact_predictions(
                model, self.task, self.sample.take(rows), self.state.design.offset_replaces_start
            )

        def compute() -> HeldOut:
            self.state.check_has_offset(self.sample)
            if self.is_cross_fitted:
                folds = self._cross_fitting().folds()
                parts = self.workers.threads(lambda fold: predict(fold.model, fold.test), folds)
                return HeldOut.joined([fold.test for fold in folds], parts)
            rows = np.arange(self.sample.n_rows)
            has_raw = self._cache.peek("view") is not None and self.sample.offset is None
            if has_raw and self.view().derived_methods == self.task.methods:
                return HeldOut.joined([rows], [self.view().from_raw(self.raw())])
            # In a worker's thread, the model uses no more threads than `n_jobs` allows.
            parts = self.workers.threads(partial(predict, self.state.model), [rows])
            return HeldOut.joined([rows], parts)

        return self.cached(HeldOut, compute)

    def leaks(self) -> list[str]:
        """Return the warnings for a table that takes these rows to be new and independent."""
        as_given = self.given.take(self.counted)
        made = self._cache.peek(CrossFitting)  # None unless the rows were split
        found = [] if made is None else made.notes()
        if not self.is_cross_fitted:
            leak = self._training_rows() or find_training_groups(self.state, as_given)
            found += [leak] if leak else []
        if self._copies is not None:
            found += describe_copies(self._copies, self.counted, made.splits if made else [])
        found += differences_in_design(self.state.design, as_given)
        if self._in_sample_reason:
            found.append(
                "Segments, gaps and drift are measured on the model's own training rows, and so "
                f"show what it memorised. {self._in_sample_reason}"
            )
        return found

    def has_training_rows(self) -> bool:
        """Whether the fitted model is known to have been trained on many of these rows."""
        return self.is_cross_fitted or self._training_rows() is not None

    def _training_rows(self) -> str | None:
        return self.cached(
            find_training_rows, lambda: find_training_rows(self.state, self.given, self.sample)
        )

    def check_targets(self) -> None:
        """Raise if the labels cannot be scored. More labels may cure an `UndefinedScore`."""
        y = self.labelled.targets
        if len(y) == 1 and self.sample.n_rows > 1:
            self.task.check_values_of(y)
            raise UndefinedScore("Only one row has a label so far, which is too few to score.")
        self.task.check_targets(y)

    def check_labels(self) -> None:
        """Raise if the rows cannot be scored or split. It is cheap, so it can precede long work."""
        if self.task.is_labelled:
            self.cached("labels", self.check_targets)
        if self.is_cross_fitted:
            self._cross_fitting()

    def describe_splits(self) -> str | None:
        return self._cross_fitting().description if self.is_cross_fitted else None

    def ablate(
        self,
        column_sets: Sequence[np.ndarray | Skipped],
        strategies: Mapping[str, BaseAblation],
        scorers: Sequence[Scorer],
        options: AblationOptions | None = None,
    ) -> AblationResults:
        """Score the loss of each set of columns, per strategy and scorer.

        ``options`` adds intervals and the effect on decisions. Another call fits no fold again.
        Where the rows cannot be scored, every score is NaN, with the reason.
        """
        for strategy in strategies.values():
            strategy.check_estimator(self.state.template)
        if options is not None:
            check_threshold(options.threshold, self.task)
        if self.sample.y is None and any(scorer.needs_labels for scorer in scorers):
            raise ValueError("Scoring an ablation needs labels. Pass y with X.")
        try:
            self.check_labels()
            self.state.check_has_offset(self.sample)
            self._has_ablated = True
            return run_ablation(
                column_sets,
                strategies,
                scorers,
                options,
                model=self.state.model,
                common=self._common(),
                shared_common=self._shared_common,
                make_folds=partial(self._folds, strategies),
                workers=self.workers,
            )
        except UndefinedScore as reason:
            return unscored(len(column_sets), strategies, scorers, options, str(reason))

    def constant_score(self, scorer: Scorer) -> float:
        """Return the null model's score, as a mean over the folds that `ablate` has scored."""
        parts = [self.labelled]
        if self.is_cross_fitted:
            parts = [self.sample.take(fold.test) for fold in self._cross_fitting().folds()]
        return float(np.mean([scorer.null_score(self.task, part) for part in parts]))

    def _common(self) -> Common:
        def build() -> Common:
            sample = self.labelled
            if not self.task.is_labelled:  # no scorer reads these, but the context must have a y
                sample = replace(sample, y=np.zeros(sample.n_rows, dtype=int))
            return Common(
                sample=sample,
                fit_sample=self.state.sample,
                trainer=self.state.trainer,
                task=self.task,
                settings=self.state.settings,
                binding=self.binding,
                offset_replaces_start=self.state.design.offset_replaces_start,
            )

        return self.cached("common", build)

    def _shared_common(self) -> Common:
        """Return the same as a task's argument. On a cluster it is a handle to the uploaded one."""
        return self.cached("shared common", lambda: self.workers.share(self._common()))

    def _cross_fitting(self) -> CrossFitting:
        parts = self.state, self.given, self._copies, self.workers, self._shared_common
        return self.cached(CrossFitting, lambda: CrossFitting(self._cv, *parts))

    def _folds(self, strategies: Mapping[str, BaseAblation], uses_fast_path: bool) -> list[Fold]:
        """Without cross-fitting there is one, with the results that other tables need too."""
        if self.is_cross_fitted:
            return self._cross_fitting().folds()
        labelled = self.sample.labelled_rows()
        view = raw = None
        if uses_fast_path and self._supplied is None:
            view, raw = self.view(), self.raw()
            if self.sample.has_label is not None:
                raw = raw[labelled]
        additive = self._supplied
        if additive is None and any(s.family == "shap_marginal" for s in strategies.values()):
            attributor, contributions = self.attributor(), self.contributions(labelled)
            additive = Additive.of_rows(self.view(), attributor, self.labelled.X, contributions)
        rows = np.arange(len(labelled))
        whole = Fold(
            number=0,
            model=self.state.model,
            test=rows,
            donors=rows,
            view=view,
            raw=raw,
            attributor=self.state.kept_attributor,
            additive=additive,
        )
        return [whole]
