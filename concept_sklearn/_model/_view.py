"""One view of any fitted model: its encoder, its additive output, and its predictions."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.utils.validation import check_is_fitted

from .._data import copy_rows, take_rows
from .._support.cache import Cache
from .._support.errors import Unsupported
from .._support.messages import listed
from .._support.numbers import blocks, sample_rows
from .._support.parallel import Workers
from ._lineage import trace
from ._links import agrees
from ._outputs import Output, call, find_output, has_class_margins
from ._predictions import METHODS, Predictions
from ._probe import Untraceable
from ._unwrap import THRESHOLDED, steps_before, wrappers_of

_CHECKED_ROWS = 200
_KNOWN_LIBRARIES = ("sklearn", "lightgbm", "xgboost", "catboost")


class ModelView:
    """A fitted model, seen as transformers followed by a final estimator.

    Built cheaply; ``inspect`` then finds the rest by trying the model on some rows.
    """

    output: Output
    sources: np.ndarray | None
    """The raw column behind each encoded one. None if that cannot be told."""
    untraceable: str
    derived_methods: tuple[str, ...]
    """The prediction methods that `from_raw` reproduces."""

    def __init__(self, model: Any, pos_label: Any = None) -> None:
        self.model, self.cache = model, Cache()
        chain = wrappers_of(model)
        self.steps, self.final = steps_before(chain), chain[-1]
        self.thresholded = next((w for w in chain if isinstance(w, THRESHOLDED)), None)
        classes = getattr(model, "classes_", None)
        self.classes = None if classes is None or not len(classes) else np.asarray(classes)
        if self.classes is None and hasattr(model, "predict_proba") and hasattr(model, "fit"):
            check_is_fitted(model)  # else an unfitted classifier would pass for a regressor
        self.is_binary = self.classes is not None and len(self.classes) == 2
        self.methods = tuple(
            m for m in METHODS if hasattr(model, m) and (self.classes is not None or m == "predict")
        )
        if self.classes is not None and not has_class_margins(self.final, self.classes):
            self.methods = tuple(m for m in self.methods if m != "decision_function")
        self.positive = self._position_of(pos_label)

    def _position_of(self, pos_label: Any) -> int | None:
        if pos_label is None:
            return 1 if self.is_binary else None
        if self.classes is None:
            raise ValueError("pos_label applies to classifiers only. Leave it out.")
        if pos_label not in self.classes.tolist():
            raise ValueError(
                f"pos_label={pos_label!r} is not a class. "
                f"Use one of {listed(self.classes.tolist())}."
            )
        return self.classes.tolist().index(pos_label)

    def inspect(self, X: Any) -> ModelView:
        sample = take_rows(X, sample_rows(X.shape[0], _CHECKED_ROWS, seed=0))
        real = self.predictions(sample)
        if self.final is not self.model and not self._passes_through(sample, real):
            self.steps, self.final = [], self.model
        self.output = find_output(self.final, self.encode(sample), self.classes)
        self.n_columns = X.shape[1]
        try:
            self.sources, self.untraceable = trace(self.steps, X), ""
        except Untraceable as reason:
            self.sources, self.untraceable = None, str(reason)

        self.derived_methods = tuple(m for m in self.methods if self._can_derive(m))
        if self.classes is not None and "predict" in self.derived_methods:
            ours = self.from_raw(self.raw(sample))["predict"]
            if not np.array_equal(ours, real["predict"]):
                self.derived_methods = self.derived_methods[:-1]
        return self

    def _passes_through(self, X: Any, real: Predictions) -> bool:
        """Whether the wrappers really do no more than transform and delegate."""
        method = self.methods[0]
        try:
            inner = ModelView(self.final).predictions(self.encode(X))[method]
        except Exception:
            return False
        return agrees(inner, real[method])

    def _can_derive(self, method: str) -> bool:
        output = self.output
        if method == "decision_function":
            return output.is_decision_function
        if method == "predict_proba" or self.classes is None:
            return output.link is not None
        # A rule that matches on a sample may still be another rule, so trust known code only.
        author = getattr(self.final.predict, "__module__", None) or ""
        is_svm = hasattr(self.final, "support_") and not (self.is_binary and output.link is None)
        return author.partition(".")[0] in _KNOWN_LIBRARIES and not is_svm

    def encode(self, X: Any) -> Any:
        if self.steps:
            X = copy_rows(X)  # a step may work in place
        for step in self.steps:
            X = step.transform(X)
        return X.tocsr() if sparse.issparse(X) else X

    def final_raw(self, Z: Any) -> np.ndarray:
        """Return the additive output (rows, outputs) for encoded rows."""
        return call(self.final, self.output.source, Z, self.classes)

    def raw(self, X: Any) -> np.ndarray:
        return self.final_raw(self.encode(X))

    @property
    def width(self) -> int:
        """The number of raw or encoded columns, whichever is greater."""
        return max(self.n_columns, 0 if self.sources is None else len(self.sources))

    def row_blocks(self, n_rows: int, workers: Workers) -> list[slice]:
        return blocks(n_rows, max(2048, min(2**22 // self.width, -(-n_rows // workers.count))))

    def raw_in_blocks(self, X: Any, workers: Workers) -> np.ndarray:
        parts = self.row_blocks(X.shape[0], workers)
        return np.concatenate(workers.threads(lambda rows: self.raw(take_rows(X, rows)), parts))

    def traced_sources(self) -> np.ndarray:
        if self.sources is None:
            raise Unsupported(self.untraceable)
        return self.sources

    def predictions(self, X: Any, model: Any = None) -> Predictions:
        """Return what the model itself, or another fitted like it, says about these rows."""
        model = self.model if model is None else model

        def compute(method: str) -> np.ndarray:
            values = np.asarray(getattr(model, method)(copy_rows(X) if self.steps else X))
            if values.ndim == 2 and values.shape[1] == 1:
                values = values[:, 0]
            if method == "predict" and self.classes is not None:
                return pd.Index(self.classes).get_indexer(values)
            if method == "predict_proba" and values.ndim == 1:
                return np.column_stack([1 - values, values])
            return values

        return Predictions(compute, [m for m in self.methods if hasattr(model, m)], (model, X))

    def from_raw(self, raw: np.ndarray) -> Predictions:
        """Return the predictions that follow from an additive output."""
        link = self.output.link

        def compute(method: str) -> np.ndarray:
            if method == "predict" and self.classes is not None:
                return self._decide(raw)
            values = raw if method == "decision_function" or link is None else link(raw)
            if method == "predict_proba" and self.is_binary:
                return np.array([1 - values[:, 0], values[:, 0]]).T
            return values[:, 0] if values.shape[1] == 1 else values

        return Predictions(compute, self.derived_methods)

    def _decide(self, raw: np.ndarray) -> np.ndarray:
        if not self.is_binary:
            return raw.argmax(axis=1)
        wrapper, has_link = self.thresholded, self.output.link is not None
        if wrapper is None:
            return (raw[:, 0] > (0.5 if self.output.scale == "probability" else 0)).astype(np.intp)
        on_margin = not has_link or wrapper.response_method == "decision_function"
        is_fixed = isinstance(wrapper, FixedThresholdClassifier)
        threshold = wrapper.threshold if is_fixed else wrapper.best_threshold_
        if threshold == "auto":
            threshold = 0 if on_margin else 0.5
        side = self._position_of(getattr(wrapper, "pos_label", None)) or 0
        if on_margin:
            score = raw[:, 0] * (2 * side - 1)
        else:
            score = self.from_raw(raw)["predict_proba"][:, side]
        return np.where(score >= threshold, side, 1 - side)
