"""Fitting a model without some columns: by leaving them out, or by holding them constant."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Number

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from .._data import take_columns
from .._evaluation import FittedState
from .._model import Predictions, Trainer, is_library_code, own_name, parts_of
from ..ablation import AblationContext, RetrainAblation

# Lists, mappings and functions may address columns, unless they go by one of these names.
_NOT_ABOUT_COLUMNS = {
    *("steps", "estimators", "class_weight", "hidden_layer_sizes", "feature_range"),
    *("quantile_range", "alphas", "Cs", "l1_ratios", "cv", "random_state", "dtype"),
}
_ABOUT_COLUMNS = ("constraint", "categorical_", "cat_", "contri", "penalty_feature", "_column")
_COUNTS_COLUMNS = ("k", "max_features", "n_components", "n_features_to_select", "n_clusters")
_ABOUT_ROWS = {"sample_weight", "groups", "group", "qid", "init_score", "base_margin", "baseline"}
_PRIORS = {"binary": DummyClassifier, "multiclass": DummyClassifier, "regression": DummyRegressor}


def takes_any_columns(trainer: Trainer) -> bool:
    """Whether nothing in the estimator or its fit parameters can name, count or place a column.

    In doubt the answer is no: holding a column constant is right for every model, while leaving
    it out would silently shift whatever goes by position.
    """
    if any(own_name(key) not in _ABOUT_ROWS for key in trainer.params):
        return False
    for part in parts_of(trainer.estimator):
        parameters = part.get_params(deep=False)
        if not is_library_code(part) or any(_may_address(*each) for each in parameters.items()):
            return False
    return True


def _may_address(name: str, value: object) -> bool:
    if value is None or name in _NOT_ABOUT_COLUMNS or hasattr(value, "get_params"):
        return False
    if isinstance(value, str):
        return value not in ("auto", "from_dtype") and any(word in name for word in _ABOUT_COLUMNS)
    if name in _COUNTS_COLUMNS:
        return isinstance(value, int | np.integer)
    return not isinstance(value, Number)


class Without(RetrainAblation):
    def __init__(
        self, leaves_out: bool, prior: type[DummyClassifier | DummyRegressor] | None
    ) -> None:
        self.leaves_out = leaves_out
        self.prior = prior

    @classmethod
    def for_model(cls, state: FittedState) -> Without:
        assert isinstance(state.trainer, Trainer)
        # Many models cannot be fitted on constants alone, and what they should give is known.
        prior = None if state.design.offset == "used" else _PRIORS.get(state.task.kind)
        return cls(takes_any_columns(state.trainer), prior)

    def baseline(self, context: AblationContext) -> Predictions:
        return context.cached(Without, lambda: context.predict(context.X))

    def ablate(
        self, context: AblationContext, columns: np.ndarray, rng: np.random.Generator
    ) -> Iterable[Predictions]:
        kept = np.setdiff1d(np.arange(context.X.shape[1]), columns)
        if not len(columns):
            yield self.baseline(context)
        elif not len(kept) and self.prior is not None:
            model = self.prior().fit(context.X_train, context.y_train, context.weights_train)
            yield context.predict(context.X, model)
        elif len(kept) and self.leaves_out:
            model = context.refit(take_columns(context.X_train, kept))
            yield context.predict(take_columns(context.X, kept), model)
        else:
            yield from super().ablate(context, columns, rng)
