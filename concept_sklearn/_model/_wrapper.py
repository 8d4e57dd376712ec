"""The base of meta-estimators that predict exactly as the estimator they wrap."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Mapping
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import (
    MetadataRequest,
    MetadataRouter,
    MethodMapping,
    process_routing,
)
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._data import (
    Schema,
    Table,
    TableLike,
    Vector,
    as_table,
    check_aligned,
    check_length,
    record_columns,
)
from .._libraries import safe_to_pass
from .._support.stored import State, Stored
from ._as_estimator import as_model
from ._fit_params import FROZEN_PARAMETERS, takes_groups
from ._offset_params import with_own_offset
from ._refit import clone_by_parts

_ROUTED = ("fit", "predict", "predict_proba", "predict_log_proba", "decision_function", "score")


def _inner_has(method: str) -> Callable[[Any], Any]:
    """Offer a method only where the wrapped estimator has it, before fit as well as after."""

    def check(wrapper: Wrapper) -> bool:
        inner = vars(wrapper).get("estimator_")
        return hasattr(as_model(wrapper.estimator) if inner is None else inner, method)

    return available_if(check)


def requesting_groups(wrapper: Wrapper, router: MetadataRouter) -> MetadataRouter:
    """Add the wrapper's own request for ``groups`` in ``fit``."""
    own = MetadataRequest(owner=type(wrapper).__name__)
    own.fit.add_request(param="groups", alias=True)
    return router.add_self_request(own)


class Wrapper(Stored, MetaEstimatorMixin, BaseEstimator):
    _delegates = True  # tells inner_estimator to look through it
    estimator: BaseEstimator
    estimator_: BaseEstimator
    n_features_in_: int
    feature_names_in_: np.ndarray
    _schema: Schema

    def _to_stored(self) -> State:
        state = super()._to_stored()
        if "_schema" in state:
            schema = self._schema.without_secrets(self.estimator_, self._unread_columns())
            state["_schema"] = schema.to_stored()
        return state

    def _from_stored(self, state: State) -> None:
        if "_schema" in state:
            state["_schema"] = Schema.from_stored(state["_schema"])
        super()._from_stored(state)

    def _unread_columns(self) -> list[int]:
        """Return the positions of the columns that the fitted model is known never to read."""
        return []

    def _given(self) -> BaseEstimator:
        """Return ``estimator``, which may be a booster or the like, as an estimator."""
        return as_model(self.estimator)

    def _needs_targets(self) -> bool:
        return True

    def _check_fit_input(
        self, X: TableLike, y: Vector | None, params: Mapping[str, object]
    ) -> tuple[Table, Vector | None]:
        if not hasattr(self._given(), "fit") or isinstance(self.estimator, type):
            raise TypeError(
                f"estimator must be an estimator instance; got {self.estimator!r}. Pass a function "
                "or the path of a saved model through as_estimator."
            )
        if y is None and self._needs_targets():
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        table = as_table(X)
        if y is not None:
            y = y if hasattr(y, "shape") else np.asarray(y)
            check_length("y", y, table.shape[0])
        check_aligned({"X": X, "y": y, **params})
        return table, y

    def _store(self, model: BaseEstimator, labels: list[Hashable] | None, schema: Schema) -> None:
        self.estimator_ = model
        self._schema = schema
        record_columns(self, labels, schema.n_columns)

    def _conform(self, X: TableLike) -> Table:
        check_is_fitted(self, "estimator_")
        return self._schema.conform(X, type(self).__name__, self._unread_columns)

    def _route(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        if method == "fit":
            params = with_own_offset(params, self._given())
        if method == "fit" and isinstance(self._given(), FrozenEstimator):
            if extra := sorted(params.keys() - FROZEN_PARAMETERS):
                raise TypeError(
                    "A frozen model is not fitted, so fit takes only sample_weight, groups, "
                    f"offset and exposure; got {extra}."
                )
            return {}
        if get_config()["enable_metadata_routing"]:
            return dict(process_routing(self, method, **params)["estimator"][method])
        if method == "fit" and "groups" in params and not takes_groups(self.estimator):
            return {key: value for key, value in params.items() if key != "groups"}
        return params

    def _call(self, method: str, X: TableLike, params: dict[str, Any], *more: Vector) -> Any:
        conformed = self._conform(X)  # first, as it says when there is no fitted estimator
        if more or params:
            check_aligned({"X": X, "y": more[0] if more else None, **params})
        rows = safe_to_pass(self.estimator_, conformed)
        return getattr(self.estimator_, method)(rows, *more, **self._route(method, params))

    def predict(self, X: TableLike, **params: Any) -> np.ndarray:
        """Return the wrapped estimator's predictions."""
        return self._call("predict", X, params)

    @_inner_has("predict_proba")
    def predict_proba(self, X: TableLike, **params: Any) -> np.ndarray:
        """Return the wrapped estimator's probabilities."""
        return self._call("predict_proba", X, params)

    @_inner_has("predict_log_proba")
    def predict_log_proba(self, X: TableLike, **params: Any) -> np.ndarray:
        """Return the wrapped estimator's log-probabilities."""
        return self._call("predict_log_proba", X, params)

    @_inner_has("decision_function")
    def decision_function(self, X: TableLike, **params: Any) -> np.ndarray:
        """Return the wrapped estimator's decision function."""
        return self._call("decision_function", X, params)

    @_inner_has("score")
    def score(
        self, X: TableLike, y: Vector, sample_weight: Vector | None = None, **params: Any
    ) -> float:
        """Return the wrapped estimator's score."""
        if sample_weight is not None:  # not every score method takes it
            params["sample_weight"] = sample_weight
        return self._call("score", X, params, y)

    @property
    def classes_(self) -> np.ndarray:
        """The wrapped classifier's classes."""
        classes = self.estimator_.classes_
        if classes is None or not len(classes):  # CatBoost's regressors have the attribute
            raise AttributeError("A regressor has no classes_.")
        return classes

    def get_metadata_routing(self) -> MetadataRouter:
        """Route each method's metadata to the wrapped estimator's method of the same name."""
        mapping = MethodMapping()
        for method in _ROUTED:
            mapping.add(caller=method, callee=method)
        return MetadataRouter(owner=type(self).__name__).add(
            estimator=self._given(), method_mapping=mapping
        )

    def __sklearn_clone__(self) -> Self:
        return clone_by_parts(self)  # the wrapped estimator may need `safe_clone`

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def __sklearn_tags__(self) -> Tags:
        own = super().__sklearn_tags__()
        try:
            tags = copy.deepcopy(get_tags(self._given()))
        except (AttributeError, TypeError):  # an estimator that has no tags
            tags = own
        # These describe the wrapper, whatever is inside it.
        tags.transformer_tags = own.transformer_tags
        tags.array_api_support = False
        tags.requires_fit = True
        tags.target_tags.required = self._needs_targets()
        tags._skip_test = False
        return tags
