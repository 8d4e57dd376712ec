"""The rows that a report is about, with everything that its tables share."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .._data import as_target, as_weights, check_length, fingerprint, take_rows
from .._support.cache import Cache
from .._support.numbers import sample_rows
from .._support.parallel import Workers
from ..ablation import Study, make_splits
from ..attribution import Contributions
from ._fitted import Fitted


@dataclass(eq=False)
class Evaluation:
    """Rows to evaluate a fitted model on. Without X, they are those given to ``fit``."""

    fitted: Fitted
    X: Any
    y: Any
    workers: Workers
    weights: Any = None
    groups: Any = None
    cv: Any = 5
    routes: set[str] = field(default_factory=set)
    cache: Cache = field(default_factory=Cache)

    def __post_init__(self) -> None:
        kept, self.is_fit_rows = self.fitted.rows, self.X is None
        if self.X is not None:
            self.X = self.fitted.schema.conform(self.X, "ConceptExplainer")
        elif self.y is not None:
            raise ValueError("y was given without X. Pass both, or neither.")
        elif kept is None:
            raise ValueError(
                "This explainer does not hold the rows given to fit: it was unpickled, or "
                "keep_rows is False. Pass X and y, or fit it with keep_rows='pickle'."
            )
        else:
            self.X, self.y = kept.X, kept.y
            self.weights = kept.weights if self.weights is None else self.weights
        self.n_rows: int = self.X.shape[0]
        self.y = None if self.y is None else as_target(self.y, self.n_rows)
        self.weights = as_weights(self.weights, self.n_rows)
        self.is_cross_fitted = self.is_fit_rows and not self.fitted.is_frozen
        self.split_by: str | None = None
        if self.groups is not None:
            check_length("groups", self.groups, self.n_rows)
            self.groups = np.asarray(self.groups)
            if pd.isna(self.groups).any():
                raise ValueError("groups has missing values. Give every row a group.")

    def study(self) -> Study:
        if self.y is None:
            raise ValueError("Scoring an ablation needs labels. Pass y with X.")
        fitted = self.fitted
        study = Study(
            fitted.model, self.X, self.y, fitted.binding.names, fitted.settings, self.weights
        )
        study.groups = None if self.groups is None else pd.factorize(self.groups)[0]
        if not self.is_cross_fitted:
            study.training = fitted.training()
            return study
        assert fitted.rows is not None
        stratify = study.view.classes is not None
        study.splits, self.split_by = make_splits(
            self.cv, self.X, self.y, self.groups, stratify, fitted.settings.seed
        )
        study.estimator, study.fit_params = fitted.estimator, fitted.rows.params
        return study

    def fingerprint(self) -> str:
        return self.cache.get("fingerprint", lambda: fingerprint(self.X, self.y))

    def raw(self) -> np.ndarray:
        """Return the model's additive output, which guards both ablation and attribution."""
        return self.cache.get("raw", lambda: self.fitted.view().raw_in_blocks(self.X, self.workers))

    def explained_rows(self) -> np.ndarray:
        """Return the positions of the rows that the attribution's budget allows."""
        limit = self.fitted.attributor().routes[0].row_limit()
        if limit is None or limit >= self.n_rows:
            return np.arange(self.n_rows)
        eligible = np.arange(self.n_rows) if self.weights is None else np.flatnonzero(self.weights)
        return eligible[sample_rows(len(eligible), limit, self.fitted.settings.seed)]

    def contributions(self, rows: np.ndarray | None = None) -> Contributions:
        """Return the contributions of some rows, by default the explained ones. Computed once."""
        chosen = self.explained_rows() if rows is None else rows

        def compute() -> Contributions:
            X = self.X if len(chosen) == self.n_rows else take_rows(self.X, chosen)
            attributor, weights = self.fitted.attributor(), take_rows(self.weights, chosen)
            raw = take_rows(self.cache.peek("raw"), chosen)
            return Contributions.of_model(
                attributor, X, self.workers, self.routes, weights, raw
            ).kept()

        return self.cache.get(("contributions", len(chosen)), compute)
