"""Fitting a model without some columns: by leaving them out, or by holding them constant."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from numbers import Number

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from .._data import Table, fill_columns, take_columns
from .._evaluation import FittedState
from .._libraries import is_library_code
from .._model import Trainer, own_name, parts_of
from .._support.errors import reason_to_record
from .._task import Caveat, Predictions
from ..ablation import AblationContext, RetrainAblation, retrain_values, undefined_like

# Lists, mappings and functions may address columns, unless they go by one of these names.
_NOT_ABOUT_COLUMNS = {
    *("steps", "estimators", "class_weight", "hidden_layer_sizes", "feature_range"),
    *("quantile_range", "alphas", "Cs", "l1_ratios", "cv", "random_state", "dtype"),
}
_ABOUT_COLUMNS = ("constraint", "categorical_", "cat_", "contri", "feature", "_column", "file")
# Such as "l2" or "binary:logistic". Other text may list columns, as "0:100,2:5" does.
_PLAIN_OPTION = re.compile(r"[A-Za-z][\w-]*(:[A-Za-z][\w=.;-]*)?")
_COUNTS_COLUMNS = ("k", "max_features", "n_components", "n_features_to_select", "n_clusters")
_ABOUT_ROWS = {"sample_weight", "groups", "group", "qid", "init_score", "base_margin", "baseline"}
_PRIORS = {"binary": DummyClassifier, "multiclass": DummyClassifier, "regression": DummyRegressor}
_WEIGHS_CLASSES = (
    "class_weight",
    "class_weights",
    "auto_class_weights",
    "scale_pos_weight",
    "is_unbalance",
)
_NAMES_A_LOSS = ("loss", "loss_function", "objective", "criterion")
# These aim at the median, or near it.
_ROBUST_LOSS = re.compile("absolute|l1|mae|huber", re.IGNORECASE)
_PLAIN_PRIOR = Caveat(
    "The model cannot be fitted on constants, so without any column it is scored as the plain "
    "prior or mean. Under its class weights or loss, that may shift every worth_ by one amount",
    warns=True,
)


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
    if name in _COUNTS_COLUMNS:
        return isinstance(value, int | np.integer)
    if isinstance(value, str):
        if value in ("auto", "from_dtype"):
            return False
        return any(word in name for word in _ABOUT_COLUMNS) or not _PLAIN_OPTION.fullmatch(value)
    return not isinstance(value, Number)


def aims_off_centre(trainer: Trainer) -> bool:
    """Whether, knowing nothing, the model would predict other than the class prior or the mean."""
    for part in parts_of(trainer.estimator):
        parameters = part.get_params(deep=False)
        weighs_classes = any(parameters.get(name) is not None for name in _WEIGHS_CLASSES)
        is_robust = any(_ROBUST_LOSS.search(str(parameters.get(name))) for name in _NAMES_A_LOSS)
        if weighs_classes or is_robust or isinstance(part, TransformedTargetRegressor):
            return True
    return False


class Without(RetrainAblation):
    """Refits without any set of columns, from none of them to all."""

    def __init__(
        self,
        leaves_out: bool,
        prior: type[DummyClassifier | DummyRegressor] | None,
        is_off_centre: bool,
    ) -> None:
        self.leaves_out = leaves_out
        self.prior = prior
        self.is_off_centre = is_off_centre

    @classmethod
    def for_model(cls, state: FittedState) -> Without:
        assert isinstance(state.trainer, Trainer)
        # A dummy knows no offset, and its mean of y would be taken for a logarithm.
        needs_model = state.design.offset == "used" or state.task.predicts_log
        prior = None if needs_model else _PRIORS.get(state.task.kind)
        return cls(takes_any_columns(state.trainer), prior, aims_off_centre(state.trainer))

    def baseline(self, context: AblationContext) -> Predictions:
        return context.cached(Without, lambda: context.predict(context.X))

    def ablate(
        self, context: AblationContext, columns: np.ndarray, rng: np.random.Generator
    ) -> Iterable[Predictions]:
        kept = np.setdiff1d(np.arange(context.X.shape[1]), columns)
        if not len(columns):
            yield self.baseline(context)
        elif not len(kept):
            yield self._knowing_nothing(context, columns)
        elif self.leaves_out:
            yield _refitted(context, lambda X: take_columns(X, kept))
        else:
            yield _held_constant(context, columns)

    def _knowing_nothing(self, context: AblationContext, columns: np.ndarray) -> Predictions:
        """Many models fail on constants, or give nonsense. So the prior is used where it can be."""
        if self.prior is None or self.is_off_centre:
            try:
                return _held_constant(context, columns)
            except Exception as error:  # each library refuses constants in a way of its own
                if self.prior is None:
                    cause = reason_to_record(error)
                    reason = f"the model cannot be fitted without any column ({cause})"
                    return undefined_like(self.baseline(context), reason)
        model = self.prior().fit(context.X_train, context.y_train, context.weights_train)
        predictions = context.predict(context.X, model)
        return predictions.with_caveat(_PLAIN_PRIOR) if self.is_off_centre else predictions


def _held_constant(context: AblationContext, columns: np.ndarray) -> Predictions:
    values = retrain_values(context.X_train, columns, context.weights_train)
    try:
        return _refitted(context, lambda X: fill_columns(X, columns, values))
    except np.linalg.LinAlgError as error:
        raise ValueError(
            "A concept is left out by holding its columns constant, and this model cannot be "
            f"fitted so ({error}). Give it a small penalty."
        ) from error


def _refitted(context: AblationContext, change: Callable[[Table], Table]) -> Predictions:
    model = context.refit(change(context.X_train))
    predictions = context.predict(change(context.X), model)
    if predictions.subject is None:  # under an offset
        return predictions
    # A scorer may read columns itself, such as each loan's size. It must see the real ones.
    whole = make_pipeline(FunctionTransformer(change).set_output(transform="default"), model)
    subject = predictions.subject._replace(model=whole, rows=lambda: context.X)
    return replace(predictions, subject=subject)
