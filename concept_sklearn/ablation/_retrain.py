"""Losing a concept by fitting again without it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NoReturn

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from .._data import Table, column, fill_columns
from .._model import is_frozen
from .._support.errors import UndefinedScore, reason_to_record
from .._task import Predictions
from ._base import BaseAblation
from ._context import FROZEN_MODEL, AblationContext
from ._weights import weighted_typical


class RetrainAblation(BaseAblation):
    """Fit the model again without a concept, to see whether a new model could do without it.

    It costs one fit per node and fold, and refuses a frozen model. If a refit fails, the drop is
    NaN, and ``note`` says why.

    The concept's columns are held at one observed value in the training and the test rows.
    Dropping them would break selectors that go by name, and silently shift those that go by
    position.

    Examples
    --------
    The model relies on each of two equal columns, yet either one adds nothing to the other.

    >>> import concept_sklearn as cs
    >>> import numpy as np
    >>> from sklearn.linear_model import Ridge
    >>> a, b = np.random.default_rng(0).normal(size=(2, 400))
    >>> strategies = ["permutation", cs.ConditionalAblation(), cs.RetrainAblation()]
    >>> explainer = cs.ConceptExplainer(Ridge(), ablation=strategies, cv=0.5)
    >>> report = explainer.fit(np.column_stack([a, a, b]), a + b).report(include=["ablation"])
    >>> first = report["ablation"].loc["root/0"].set_index("strategy")
    >>> (first["drop_mean"] > 0.05).to_dict()
    {'permutation': True, 'conditional': False, 'retrain': False}
    """

    name = "retrain"
    family = "retrain"

    def check_estimator(self, estimator: BaseEstimator | None) -> None:
        super().check_estimator(estimator)
        if is_frozen(estimator):
            raise ValueError(FROZEN_MODEL)

    def ablate(
        self, context: AblationContext, columns: np.ndarray, rng: np.random.Generator
    ) -> Iterable[Predictions]:
        X_train = context.X_train
        values = retrain_values(X_train, columns, context.weights_train)
        try:
            model = context.refit(fill_columns(X_train, columns, values))
        except np.linalg.LinAlgError as error:
            raise ValueError(
                "Retraining holds a concept's columns constant, and this model cannot be fitted "
                f"so ({error}). Give it a small penalty, or choose another strategy."
            ) from error
        except Exception as error:  # each library refuses constants in a way of its own
            cause = reason_to_record(error, warn_about="A refit without a concept")
            yield undefined_like(self.baseline(context), f"the refit raised {cause}")
            return
        yield context.predict(fill_columns(context.X, columns, values), model)


def undefined_like(intact: Predictions, reason: str) -> Predictions:
    """Stand in for a model that could not be fitted. Each score of it is NaN, with this reason."""

    def refuse(*_: object) -> NoReturn:
        raise UndefinedScore(reason)

    subject = intact.subject and intact.subject._replace(rows=refuse)
    return Predictions(refuse, intact.methods, subject)


def retrain_values(X: Table, columns: np.ndarray, weights: np.ndarray | None) -> list[object]:
    """Return the observed value at which to hold each of these columns."""
    return [weighted_typical(_without_blanks(column(X, j)), weights) for j in columns]


def _without_blanks(values: pd.Series) -> pd.Series:
    """Take blank text for missing: a vectorizer cannot be fitted on a column without a word."""
    if pd.api.types.infer_dtype(values) != "string":
        return values
    worded = values.mask(values.str.strip() == "")
    return worded if worded.notna().any() else values
