"""Computing the tables of a report, each shared result once."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from .. import metrics
from .._data import associations, null_mask
from .._model import ModelView
from .._support.messages import check_choice
from .._support.numbers import sample_rows
from ..ablation import (
    Detail,
    ShapMarginalAblation,
    additive_of,
    as_scorers,
    as_strategies,
    auc_scorer,
    run_study,
)
from ..attribution import KEPT_CELLS
from ..metrics import Correlations, Importance
from ._by_group import NEEDS, Breakdowns
from ._evaluation import Evaluation
from ._provenance import describe
from ._report import ConceptReport

_MOST_CORRELATED_COLUMNS = 5_000
_QUADRATIC = (
    "feature_correlation",
    "nullity_correlation",
    "shap_correlation",
    "coherence_importance",
)
_OF_DATA = (
    "feature_correlation",
    "nullity_correlation",
    "column_missing_rate",
    "joint_missing_rate",
)


def build_report(
    rows: Evaluation,
    ablation: Any,
    scoring: Any,
    detail: Detail,
    breakdowns: Breakdowns,
    include: Iterable[str] | None,
) -> ConceptReport:
    builder = _Builder(rows, ablation, scoring, detail)
    recipes, skipped = builder.recipes(), builder.skipped(is_default=include is None)
    recipes |= breakdowns.recipes(rows, builder.contributions)
    absent = {name: f"it needs `{needs}`." for name, needs in NEEDS.items() if name not in recipes}
    skipped |= absent
    if include is None:
        builder.wanted = [name for name in recipes if name not in skipped]
    else:
        include = [include] if isinstance(include, str) else list(include)
        if not include:
            raise ValueError("include is empty. Name at least one table, or leave it out.")
        for name in include:
            check_choice("table", name, [*recipes, *absent])
            if name in skipped:
                raise ValueError(f"Cannot compute {name!r}: {skipped[name]}")
        builder.wanted = [name for name in recipes if name in include]
    tables = builder.compute(recipes)
    skipped = dict.fromkeys(set(recipes) - set(tables), "it was not in `include`.") | skipped
    meta = describe(rows, builder.view) | builder.meta | {"skipped": dict(sorted(skipped.items()))}
    return ConceptReport(rows.fitted.binding.graph, tables, builder.matrices, meta)


@dataclass(eq=False)
class _Builder:
    rows: Evaluation
    ablation: Any
    scoring: Any
    detail: Detail
    wanted: list[str] = field(default_factory=list)
    matrices: dict[str, pd.DataFrame] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.fitted, self.binding = self.rows.fitted, self.rows.fitted.binding
        self.view = ModelView(self.fitted.model, self.fitted.settings.pos_label)
        self.meta: dict[str, Any] = {"sampling": {}, "notes": []}
        self.shared: dict[str, Any] = {}

    def once(self, name: str, compute: Callable[[], Any]) -> Any:
        if name not in self.shared:
            self.shared[name] = compute()
        return self.shared[name]

    def recipes(self) -> dict[str, Callable[[], pd.DataFrame]]:
        return {
            "feature_counts": lambda: metrics.counts_table(self.binding),
            "importance_sum": lambda: self.importance().table(),
            "utilization": lambda: self.importance().utilization(),
            "ablation": lambda: self.ablations()[0],
            "auc_drop": lambda: self.ablations()[1],
            "feature_correlation": self.feature_correlation,
            "nullity_correlation": lambda: self.once("nullity", self.nullity_correlation),
            "shap_correlation": self.shap_correlation,
            "column_missing_rate": lambda: self.missing()["column_missing_rate"],
            "joint_missing_rate": lambda: self.missing()["joint_missing_rate"],
            "coherence_importance": lambda: metrics.coherence_table(
                self.importance(), self.feature_correlation()
            ),
        }

    def compute(self, recipes: dict[str, Callable[[], pd.DataFrame]]) -> dict[str, pd.DataFrame]:
        """Ablation and attribution spread over the workers. Serial work runs side by side."""
        rows, wanted = self.rows, set(self.wanted)
        if wanted & {"ablation", "auc_drop"}:
            self.once("study", rows.study)  # bad labels come to light before any long work
        of_data = [recipes[name] for name in self.wanted if name in _OF_DATA] + [rows.fingerprint]
        explains = bool(
            wanted - {"ablation", "auc_drop", "feature_counts", "proxy_strength", *_OF_DATA}
        )
        rows.workers.threads(
            lambda steps: [step() for step in steps], [of_data, [self.fitted.attributor] * explains]
        )
        if "proxy_strength" in wanted:
            self.note_sampling("proxy_strength", metrics.PROXY_ROWS, "the cost of a fit per node")
        order = sorted(self.wanted, key=lambda name: name not in ("ablation", "auc_drop"))
        tables = {name: recipes[name]() for name in order}
        return {name: tables[name] for name in self.wanted}

    def skipped(self, is_default: bool) -> dict[str, str]:
        reasons: dict[str, str] = {}
        if is_default and len(self.binding.names) > _MOST_CORRELATED_COLUMNS:
            reason = (
                f"it needs a square matrix, and X has over {_MOST_CORRELATED_COLUMNS:,} columns. "
                "Name it in `include` to compute it anyway."
            )
            reasons |= dict.fromkeys(_QUADRATIC, reason)
        if self.rows.y is None:
            reasons |= dict.fromkeys(("ablation", "auc_drop"), "it needs labels. Pass y with X.")
        if auc_scorer(self.view) is None:
            reasons["auc_drop"] = (
                "ROC AUC needs a classifier that gives scores. Use the 'ablation' table instead."
            )
        return reasons

    def mask(self) -> Any:
        return self.once("mask", lambda: null_mask(self.rows.X))

    def missing(self) -> dict[str, pd.DataFrame]:
        return self.once(
            "missing", lambda: metrics.missing_tables(self.binding, self.mask(), self.rows.weights)
        )

    def importance(self) -> Importance:
        return self.once("importance", lambda: Importance(self.binding, self.contributions()))

    def contributions(self, most_cells: int | None = None) -> Any:
        rows, attributor = self.rows.explained_rows(), self.fitted.attributor()
        self.note_sampling("attribution", len(rows), "the attribution's evaluation budget")
        if most_cells is not None:
            most = max(2, most_cells // (len(self.binding.names) * len(attributor.base)))
            if most < len(rows):
                rows = rows[sample_rows(len(rows), most, self.fitted.settings.seed)]
                self.note_sampling("shap_correlation", len(rows), "the memory that ranks need")
        return self.rows.contributions(rows)

    def note_sampling(self, what: str, n_rows: int, limit: str) -> None:
        if n_rows < self.rows.n_rows:
            self.meta["sampling"][what] = {"rows": n_rows, "of": self.rows.n_rows, "limit": limit}

    def correlation(self, name: str, correlations: Correlations) -> pd.DataFrame:
        self.matrices[name] = correlations.features()
        self.matrices[f"{name}_concepts"] = correlations.concepts()
        return correlations.table()

    def feature_correlation(self) -> pd.DataFrame:
        def compute() -> pd.DataFrame:
            correlations = Correlations(self.binding, associations(self.rows.X))
            return self.correlation("feature_correlation", correlations)

        return self.once("feature_correlation", compute)

    def nullity_correlation(self) -> pd.DataFrame:
        return self.correlation(
            "nullity_correlation", Correlations.of_mask(self.binding, self.mask())
        )

    def shap_correlation(self) -> pd.DataFrame:
        correlations = Correlations.of_contributions(
            self.binding, self.contributions(KEPT_CELLS), workers=self.rows.workers
        )
        return self.correlation("shap_correlation", correlations)

    def ablations(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return self.once("ablations", self.ablate)

    def ablate(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        rows, study = self.rows, self.once("study", self.rows.study)
        strategies, asked = as_strategies(self.ablation), as_scorers(self.scoring, self.view)
        first = next(iter(strategies))
        if "ablation" not in self.wanted:
            strategies, asked = {first: strategies[first]}, []
        auc = auc_scorer(self.view) if "auc_drop" in self.wanted else None
        twin = next((s for s in asked if auc and (s.kind, s.how) == (auc.kind, auc.how)), None)
        extra = [] if twin or not auc else [replace(auc, label=f"\0{auc.label}")]
        if (
            not rows.is_cross_fitted
            and self.fitted.settings.engine != "native"
            and self.fitted.rows
        ):
            study.known = self.fitted.view(), rows.raw()
        subtracts = any(isinstance(s, ShapMarginalAblation) for s in strategies.values())
        if subtracts and not rows.is_cross_fitted:
            every = rows.contributions(np.arange(rows.n_rows))
            study.additive = additive_of(self.fitted.attributor(), rows.X, every)

        columns = metrics.node_columns(self.binding)
        results = run_study(
            study, strategies, asked + extra, columns, rows.workers, self.detail if asked else None
        )
        table = metrics.ablation_table(self.binding, results.table)
        of_auc = table["scoring"].isin([s.label for s in ([twin] if twin else extra)])
        view = metrics.auc_drop_view(table[of_auc & (table["strategy"] == first)])
        table = table[~table["scoring"].isin([s.label for s in extra])]
        self.meta["notes"] += results.notes
        self.meta["engine"] = results.engine
        self.meta["ablation"] = {
            "strategies": {label: " ".join(repr(s).split()) for label, s in strategies.items()},
            "n_repeats": {
                label: int(getattr(s, "n_repeats", 1)) for label, s in strategies.items()
            },
            "scoring": table["scoring"].unique().tolist(),
            "cross_fitted": rows.is_cross_fitted,
            "threshold": None if self.detail.threshold is None else float(self.detail.threshold),
            "n_bootstrap": int(self.detail.n_bootstrap),
            "cv": rows.split_by,
            "test_rows": [len(rows.y[test]) for test in study.tests],
        }
        return table, view.assign(scoring=auc.label if auc else "")
