"""Bringing a stored report up to today's format. No other code knows of the earlier ones."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...metrics import net_shares
from ..contents import Contents, without_performance
from ..tables import OUTPUTS

_NOT_STORED = "An earlier release made this report."
_FAMILIES = {
    "PermutationAblation": "permutation",
    "MissingAblation": "missing",
    "ConditionalAblation": "conditional",
    "RetrainAblation": "retrain",
    "ShapMarginalAblation": "shap_marginal",
}


def upgrade(contents: Contents, version: int) -> Contents:
    """Run the steps from this version on, then give a reason for each output that came later."""
    for step in _STEPS[version - 1 :]:
        contents = step(contents)
    meta = dict(contents.meta)
    for name, output in OUTPUTS.items():
        if output.is_table and name not in contents.tables:
            meta["skipped"] = {name: _NOT_STORED} | meta["skipped"]
        elif not output.is_table and name not in contents.details and name not in meta:
            meta["skipped_details"] = {name: _NOT_STORED} | meta["skipped_details"]
    return replace(contents, meta=meta)


def upgrade_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """Add the parts that an archive needs to be read at all. Those of 3a6234b have no details."""
    return {"details": {}} | manifest


def read_earlier_pickle(state: Mapping[str, Any]) -> Contents | None:
    """Read a pickle of version 1, which holds the report's attributes. None for a later one."""
    if "version" in state:
        return None
    matrices = dict(state["_matrices"])
    details = state.get("_details", {})
    return upgrade(
        Contents(state["_graph"], state["_frames"], matrices, state["_meta"], details), 1
    )


def _from_version_1(contents: Contents) -> Contents:
    """Releases 3a6234b and d6a7bc7 both wrote version 1. The first stored less."""
    meta = dict(contents.meta)
    for key in ("n_groups", "has_offset", "parameters", "target", "date", "quantile", "output"):
        meta.setdefault(key, None)
    meta["periods"] = None  # neither their order nor how much they differ was stored
    meta["performance"] = without_performance(_NOT_STORED) | meta.get("performance", {})
    meta["n_unlabelled"] = None
    meta.setdefault("skipped_details", {})
    if "no_profile" in meta:
        meta["skipped_details"] = {"profile": meta.pop("no_profile")}
    if "ablation" in meta:
        meta["ablation"] = _identities(meta["ablation"]) | meta["ablation"]

    tables = dict(contents.tables)

    def add(name: str, column: str, values: object) -> None:
        if name in tables and column not in tables[name]:
            tables[name] = tables[name].assign(**{column: values})

    shares: Any = np.nan
    if (importance := tables.get("importance_sum")) is not None:
        shares = importance["importance_share"]
        nets = importance["importance_net"].to_numpy()
        add("importance_sum", "importance_net_share", net_shares(contents.graph, nets))
    add("segment_importance", "overall_share", shares)
    for column in (
        "relative_shift",
        "input_psi",
        "usual_input_psi",
        "missing_rate",
        "missing_p_value",
        "missing_p_adjusted",
    ):
        add("attribution_drift", column, np.nan)

    details = dict(contents.details)
    if (levels := details.get("profile_levels")) is not None:
        # Each level had the next bin, and all others shared bin 0. No answers were kept.
        details["profile_levels"] = levels.assign(bin=levels.groupby("column").cumcount() + 1)
        details["profile_answers"] = pd.DataFrame({"answer": []}, dtype=float)
    if "profile" in meta:
        meta["profile"] = meta["profile"] | {"has_group_sums": meta["profile"]["n_groups"] is None}
    if meta.get("profile", {}).get("n_groups") is not None:
        n_groups = meta["profile"]["independent_rows"]
        details["profile_contributions"] = _add_products(details["profile_contributions"], n_groups)
    return replace(contents, meta=meta, tables=tables, details=details)


def _add_products(series: pd.DataFrame, n_groups: float) -> pd.DataFrame:
    """How alike a group's rows were is unknown. To be cautious, put each group in a single bin."""
    shares = series.filter(regex="^share_").to_numpy(float)
    first, second = np.triu_indices(shares.shape[1])
    products = np.where(first == second, shares[:, first] / n_groups, 0)
    numbered = pd.DataFrame(products, series.index).add_prefix("product_")
    return pd.concat([series.assign(concentration=1 / n_groups), numbered], axis=1)


def _identities(ablation: Mapping[str, Any]) -> dict[str, Any]:
    """Tell strategies by their reprs, and scorers by their labels. What is unknown is None."""
    scorers, constant_scores = {}, {}
    for label in ablation["scoring"]:
        chance = 0.5 if label.startswith("roc_auc") else None
        scorers[label] = {"family": label, "parameters": None, "chance": chance}
        constant_scores[label] = 0.0 if label == "r2" else chance
    strategies = {label: _strategy(label, text) for label, text in ablation["strategies"].items()}
    return {
        "strategy_identities": strategies,
        "scorer_identities": scorers,
        "constant_scores": constant_scores,
        "scope": None,
    }


def _strategy(label: str, text: str) -> dict[str, Any]:
    name, _, arguments = text.removesuffix(")").partition("(")
    if name not in _FAMILIES:
        family = label if label in _FAMILIES.values() else "custom"
        return {"family": family, "class": name, "parameters": None}
    parameters = {}
    if name == "MissingAblation":
        fill_value = arguments.removeprefix("fill_value=").removesuffix(".0")
        parameters["fill_value"] = fill_value or "nan"
    return {"family": _FAMILIES[name], "class": name, "parameters": parameters}


_STEPS = [_from_version_1]
VERSION = len(_STEPS) + 1
