"""Turning a fold into the context that strategies work in."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import numpy as np

from .._engine import Additive, Choice, PredictionEngine, choose_path
from .._model import ModelView
from .._support.errors import UndefinedScore
from .._support.jit import JobSize
from .._support.parallel import Workers
from ..ablation import AblationContext, Training
from ._folds import Common, Fold


def open_fold(
    common: Common, fold: Fold, n_predictions: int, native_reason: str | None, workers: Workers
) -> tuple[AblationContext, PredictionEngine]:
    """Nothing costly happens here: each part is set up when a strategy first needs it."""
    donors = common.sample.take(fold.donors)
    test = donors.take(slice(0, len(fold.test)))

    @cache
    def checked_view_and_raw() -> tuple[ModelView, np.ndarray]:
        if fold.view is not None and fold.raw is not None:
            return fold.view, fold.raw
        return fold.inspected(common).checked_on(donors.X, workers)

    def view() -> ModelView:
        return checked_view_and_raw()[0]

    @cache
    def training() -> Training | None:
        return common.training(fold.train)

    def choose() -> Choice:
        if native_reason is not None:
            return Choice(None, [native_reason])
        checked_view, raw = checked_view_and_raw()
        job = JobSize(n_predictions, here=n_predictions * test.n_rows / donors.n_rows)
        return choose_path(checked_view, donors.X, raw, job, workers)

    def additive() -> Additive:
        plain = additive_without_offset()
        if test.offset is not None and plain.view.output.scale == "probability":
            raise UndefinedScore("An offset cannot be added to contributions in probability.")
        return replace(plain, raw=engine.with_offset(plain.raw))

    def additive_without_offset() -> Additive:
        if fold.additive is not None:
            return fold.additive
        attributor = fold.attributor
        if attributor is None:
            # As for the explainer's own attribution, the reference is what the model was fit with.
            own = training()
            reference = common.fit_sample if own is None else own.sample
            attributor = common.settings.attributor(view(), reference or test, common.binding)
        return Additive.of_rows(view(), attributor, test.X)

    engine = PredictionEngine(
        fold.model,
        common.task,
        test,
        donors,
        choose,
        view=view,
        may_derive=native_reason is None,
        replaces_start=common.offset_replaces_start,
    )
    context = AblationContext(
        fold.model,
        test.X,
        test.targets,
        common.binding.names,
        engine=engine,
        find_training=training,
        find_additive=additive,
    )
    return context, engine
