"""What a model is for: settled once, and read by everything that scores or explains it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._support.errors import UndefinedScore
from .._support.messages import listed
from ._outputs import has_class_margins
from ._types import Predictor
from ._unwrap import wrappers_of

Kind = Literal["binary", "multiclass", "regression"]
METHODS = ("decision_function", "predict_proba", "predict")


@dataclass(frozen=True, eq=False)
class Task:
    kind: Kind
    classes: np.ndarray | None
    positive: int | None
    """The position in ``classes`` of the class that contributions, scores and rates point to."""
    methods: tuple[str, ...]
    """The prediction methods that the model has, in the order of `METHODS`."""

    @classmethod
    def of_model(cls, model: Predictor, pos_label: object = None) -> Task:
        classes = getattr(model, "classes_", None)
        if classes is None or not len(classes):  # CatBoost's regressors have an empty one
            if hasattr(model, "predict_proba") and hasattr(model, "fit"):
                check_is_fitted(model)  # else an unfitted classifier would pass for a regressor
            if pos_label is not None:
                raise ValueError("pos_label applies to classifiers only. Leave it out.")
            return cls("regression", classes=None, positive=None, methods=("predict",))

        classes = np.asarray(classes)
        methods = [method for method in METHODS if hasattr(model, method)]
        if not has_class_margins(wrappers_of(model)[-1], classes):
            methods = [method for method in methods if method != "decision_function"]
        kind: Kind = "binary" if len(classes) == 2 else "multiclass"
        return cls(kind, classes, position_of(pos_label, classes), tuple(methods))

    @property
    def is_binary(self) -> bool:
        return self.kind == "binary"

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
        if self.classes is None:
            return "r2"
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
            raise ValueError("There is only one row, which is too few to score. Pass more rows.")
        if self.classes is None:
            if y.dtype.kind not in "biuf" or not np.isfinite(y).all():
                raise ValueError("The model is a regressor, so y must hold finite numbers.")
            return
        seen, classes = set(y.tolist()), self.classes.tolist()
        if unseen := seen - set(classes):
            raise ValueError(
                f"y holds {listed(sorted(unseen, key=str))}, but the model's classes are "
                f"{listed(classes)}. Encode y as it was in fit."
            )
        if len(seen) < 2:
            raise UndefinedScore(
                f"y has only one class, {listed(seen)}, so there is nothing to score. "
                "Pass rows of at least two classes."
            )


def position_of(pos_label: object, classes: np.ndarray) -> int | None:
    """Find the positive class. Of two it is the second by default, and of more there is none."""
    labels = classes.tolist()
    if pos_label is None:
        return 1 if len(labels) == 2 else None
    if pos_label not in labels:
        raise ValueError(f"pos_label={pos_label!r} is not a class. Use one of {listed(labels)}.")
    return labels.index(pos_label)
