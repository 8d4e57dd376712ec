"""What a report holds. Charts, findings, the page and the files all read this."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..graph import ConceptGraph, Node

ALL = "all"
"""The breakdown and the label under which ``performance`` lists all rows together."""
TRAINING = "training"
"""The same for the model's scores on its own training rows."""
TRUE_CLASS = "true_class"
"""The breakdown under which it lists each class's recall."""
OWN_BREAKDOWNS = (ALL, TRAINING, TRUE_CLASS)
"""Those that are no attribute of the user's."""

_WHAT_STRATEGIES_DO = {
    "permutation": "its values are shuffled",
    "conditional": "its values are shuffled among similar rows",
    "missing": "its values are gone, as in an outage",
    "shap_marginal": "its contribution is taken out",
    "retrain": "the model is trained without it",
}


@dataclass(frozen=True)
class Contents:
    graph: ConceptGraph
    tables: Mapping[str, pd.DataFrame]
    matrices: Mapping[str, pd.DataFrame]
    meta: Mapping[str, Any]
    details: Mapping[str, pd.DataFrame]
    """Frames that are not indexed by path, such as ``performance``."""

    @property
    def frames(self) -> dict[str, pd.DataFrame]:
        """The tables and the details together."""
        return {**self.tables, **self.details}

    def headline_score(self) -> pd.Series | None:
        """Return the row of ``performance`` that says how good the model is, if there is one."""
        metric = self.meta["performance"]["metric"]
        if metric is None:
            return None
        table = self.details["performance"]
        return table[(table["breakdown"] == ALL) & (table["metric"] == metric)].iloc[0]

    def overall_figures(self) -> dict[str, float]:
        """Return the metrics of ``performance`` that are defined on all rows together."""
        if (table := self.details.get("performance")) is None:
            return {}
        return dict(table[table["breakdown"] == ALL].set_index("metric")["value"].dropna())

    def ancestors(self, path: str) -> list[Node]:
        """Return the concepts above a node, from the root down."""
        if (parent := self.graph.node(path).parent) is None:
            return []
        return [*self.ancestors(parent), self.graph.node(parent)]

    @property
    def loss(self) -> str:
        """The name of the loss in whose units gains are measured."""
        return self.meta.get("concept_skill", {}).get("loss", "loss")

    def strategy(self, label: str) -> dict[str, Any]:
        """Return the ``family``, ``class`` and ``parameters`` of the strategy with this label."""
        return self.meta["ablation"]["strategy_identities"][label]

    def describe_strategy(self, label: str) -> str:
        """Name a strategy, and say what it does to a concept."""
        does = _WHAT_STRATEGIES_DO.get(self.strategy(label)["family"], "a strategy of your own")
        return f"{label}: {does}"

    def scorer(self, label: str) -> dict[str, Any]:
        """Return the ``family``, ``parameters`` and ``chance`` level of this label's scorer."""
        return self.meta["ablation"]["scorer_identities"][label]


def without_performance(reason: str) -> dict[str, Any]:
    """Return ``meta["performance"]`` for a report that has no such table."""
    return {"metric": None, "skipped": reason, "threshold": None, "references": {}, "subgroups": {}}


def scope_of(meta: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return the limits that were set on the nodes to ablate, if any were."""
    return meta.get("ablation", {}).get("scope")


def scope_note(meta: Mapping[str, Any]) -> str:
    """Say that nodes were left out of the ablation. Empty if none were."""
    scope = scope_of(meta)
    if scope is None or not scope["n_left_out"]:
        return ""
    n_ablated = len(scope["ablated"])
    n_nodes = n_ablated + scope["n_left_out"]
    return f"Ablation covers only {n_ablated:,} of {n_nodes:,} nodes."
