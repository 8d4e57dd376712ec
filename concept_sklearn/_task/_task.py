"""What a model is for: settled once, and read by everything that scores or explains it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from .._data import Table, Vector, column, labels_of
from .._libraries import Kind, Link, Predictor, safe_to_pass
from .._support.errors import UndefinedScore
from .._support.messages import listed
from .._support.parallel import stop_if_abandoned
from ._targets import anomaly_flags, events_and_times, from_bounds

_DEFAULT_SCORERS = {
    "regression": "r2",
    "quantile": "neg_mean_pinball_loss",
    "ranking": "ndcg",
    "survival": "concordance",
}


@dataclass(frozen=True, eq=False)
class Task:
    """An anomaly detector is scored like a classifier of 0, the normal rows, against 1."""

    kind: Kind
    classes: np.ndarray | None = None
    positive: int | None = None
    """The position in ``classes`` of the class that contributions, scores and rates point to."""
    methods: tuple[str, ...] = ("predict",)
    """The prediction methods that `answer` serves, in the order of `METHODS`."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The model's own name for such a method, where it has another."""
    output: int | None = None
    """Which of several targets or quantiles is meant."""
    n_outputs: int = 1
    """How many are left to explain."""
    quantile: float | None = None
    predicts_time: bool = False
    """Whether a survival model's output grows with the time to the event, and not with its risk."""
    predicts_log: bool = False
    """Whether a regressor's ``predict`` leaves out its log link, which `answer` then applies."""
    tweedie_power: float | None = None
    """Of a model of counts or costs: 1 for Poisson, 2 for gamma, or else its own."""
    negates_scores: bool = False
    """Whether it is a detector of scikit-learn's kind, to which negative means anomalous."""
    anomalous_label: object = None
    is_labelled: bool = True
    """False for an anomaly detector's rows that come without y."""
    is_in_range: bool = True
    """False for rows whose y lies outside the range of the model's Tweedie family."""
    link: Link | None = None
    """The link before which an offset is added. It is set only for labelled rows that have one."""
    row_argument: str | None = None
    """What ``fit`` and ``predict`` both take per row, if its name is no usual one for an offset."""

    @property
    def is_binary(self) -> bool:
        return self.classes is not None and len(self.classes) == 2

    @property
    def has_deviance(self) -> bool:
        """Whether it is judged as a model of counts or costs."""
        return self.tweedie_power is not None and self.is_in_range

    @property
    def has_exposure(self) -> bool:
        """Whether the rows' offset is the logarithm of an exposure."""
        return self.link == Link("exp")

    def for_rows(self, y: np.ndarray | None, link: Link | None) -> Task:
        """Return the task as it is scored on rows with these labels."""
        if y is None:
            return replace(self, is_labelled=self.kind != "anomaly")
        is_in_range = True
        if self.tweedie_power is not None and y.dtype.kind in "biuf":
            is_outside = y <= 0 if self.tweedie_power >= 2 else y < 0
            is_in_range = not is_outside.any()
        return replace(self, is_in_range=is_in_range, link=link)

    def describe_range(self) -> str:
        """Say why y has no deviance, without a full stop."""
        assert self.tweedie_power is not None
        values = "of zero or less" if self.tweedie_power >= 2 else "below zero"
        return f"y has values {values}, for which the model's family has no deviance"

    def is_served_by(self, model: Predictor, method: str) -> bool:
        return method in self.methods and hasattr(model, self.renamed.get(method, method))

    def answer(self, model: Predictor, method: str, X: Table, **per_row: np.ndarray) -> np.ndarray:
        """Return what one of `methods` means for this task, from the model itself."""
        stop_if_abandoned()
        own_method = getattr(model, self.renamed.get(method, method))
        values = self.pick(own_method(safe_to_pass(model, X), **per_row))
        if self.renamed.get(method) == "predict_proba" and values.ndim == 2:
            return values[:, -1]  # the margin, beside one minus it
        if self.predicts_log:
            return np.exp(values)
        if not self.negates_scores:
            return values
        if method == "predict":
            return (values < 0).astype(int)
        return -values

    def pick(self, values: np.ndarray | list[np.ndarray]) -> np.ndarray:
        """Return the part of a model's result that is for `output`."""
        if self.output is None:
            return np.asarray(values)
        if isinstance(values, list) and np.ndim(values[0]) == 2:  # probabilities per target
            return values[self.output]
        values = np.asarray(values)
        if values.ndim == 1 or values.shape[1] == 1:  # from the one model for that target
            return values
        return values[:, self.output]

    def targets(self, y: Vector | None) -> Vector | None:
        """Return what is scored, of y as a user gave it."""
        if y is None:
            return None
        if self.kind == "anomaly":
            return anomaly_flags(y, self.anomalous_label)
        shape = np.asarray(y).shape
        if len(shape) != 2 or shape[1] == 1:
            return y
        if self.kind == "survival":
            return from_bounds(np.asarray(y, dtype=float))
        if self.output is None:
            return y
        if self.output >= shape[1]:
            raise ValueError(f"output is {self.output}, but y has only {shape[1]} columns.")
        if labels_of(y) is None:
            return np.asarray(y)[:, self.output]
        return column(y, self.output)  # which keeps that column's own dtype

    def is_known(self, y: Vector) -> np.ndarray:
        """Return for each row of a user's y whether all that `targets` reads of it is there."""
        cells = np.asarray(y)
        if cells.dtype.names is not None:  # a survival model's events and times
            return pd.DataFrame(cells).notna().all(axis=1).to_numpy()
        is_missing = np.atleast_1d(pd.isna(cells))
        if is_missing.ndim != 2:
            return ~is_missing
        if self.output is not None and self.kind != "survival" and self.output < cells.shape[1]:
            return ~is_missing[:, self.output]
        return np.asarray(~is_missing.any(axis=1))

    @property
    def response(self) -> str:
        """The most informative of the model's methods."""
        preferred = ("predict_proba", "decision_function")
        return next((method for method in preferred if method in self.methods), "predict")

    @property
    def has_class_scores(self) -> bool:
        """Whether it is a classifier that ranks rows, and does not only label them."""
        return self.classes is not None and self.response != "predict"

    @property
    def default_scorer(self) -> str:
        if self.has_deviance:
            return "d2"
        if self.classes is None:
            return _DEFAULT_SCORERS[self.kind]
        if not self.is_labelled:
            return "neg_score_shift"
        if not self.has_class_scores:
            return "accuracy"
        return "roc_auc" if self.is_binary else "roc_auc_ovr"

    def positions_of(self, labels: np.ndarray) -> np.ndarray:
        """Return each label's position in ``classes``, or -1. True, 1 and 1.0 are one label."""
        assert self.classes is not None
        # Python's equality decides, as in scikit-learn. A pandas index tells True from 1.
        known = {label: position for position, label in enumerate(self.classes.tolist())}
        codes, distinct = pd.factorize(labels, use_na_sentinel=False)
        positions = [known.get(label, -1) for label in distinct.tolist()]
        return np.array(positions, dtype=np.intp)[codes]

    def check_targets(self, y: np.ndarray) -> None:
        """Refuse targets against which this model cannot be scored."""
        if len(y) < 2:
            raise ValueError(
                "There is only one row (n_samples=1), which is too few to score. Pass more rows."
            )
        if self.n_outputs > 1 and self.classes is None:
            raise UndefinedScore(
                f"The model predicts {self.n_outputs} values per row. Choose one with output=."
            )
        self.check_values_of(y)
        if self.classes is not None and len(seen := set(y.tolist())) < 2:
            raise UndefinedScore(
                f"y has only one class, {listed(seen)}, so there is nothing to score. "
                "Pass rows of at least two classes."
            )

    def check_values_of(self, y: np.ndarray) -> None:
        """The part of `check_targets` that any part of the rows must pass."""
        if self.kind == "survival":
            events_and_times(y)
            return
        if self.classes is None:
            if y.dtype.kind not in "biuf" or not np.isfinite(y).all():
                raise ValueError("The model is a regressor, so y must hold finite numbers.")
            return
        seen, classes = set(y.tolist()), self.classes.tolist()
        if unseen := seen - set(classes):
            raise ValueError(
                f"y holds {listed(sorted(unseen, key=str))}, but the model's classes are "
                f"{listed(classes)}. Encode y as it was in fit, or give as_estimator the classes."
            )


def position_of(pos_label: object, classes: np.ndarray) -> int | None:
    """Find the positive class. Of two it is the second by default, and of more there is none."""
    labels = classes.tolist()
    if pos_label is None:
        return 1 if len(labels) == 2 else None
    if pos_label not in labels:
        raise ValueError(f"pos_label={pos_label!r} is not a class. Use one of {listed(labels)}.")
    return labels.index(pos_label)
