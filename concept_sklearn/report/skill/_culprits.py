"""Which concepts a fall comes from. A broken feed also weakens the nodes above and beside it."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..rules import SIGNIFICANCE, Facts, Limit, shared_by_rules, widest

SLOPE_FALL = Limit("slope_fall", 0.4, "The share of its slope that a concept must lose to stop.")
GAIN_FALL = Limit(
    "gain_fall", 0.05, "The fall in a concept's gain that matters, as a share of the model's gain."
)

STRICT = 0.01
"""The level for a test that would otherwise raise too many false alarms."""
# The noise of a broken concept flattens the others' slopes too, but by less than its own.
_AS_FAR = 0.75  # of the leading node's loss of slope, from which another's is no mere echo
# A weak concept that earns through its interaction with a broken one can lose all its slope.
_NOTABLE = 0.1  # of the leading node's fall in gain, likewise
_NARROWER = 0.75  # of the baseline's spread
_LITTLE_HARM = 1 / 3  # of the baseline's gain


@shared_by_rules
def compared_periods(facts: Facts) -> dict[object, pd.DataFrame]:
    """Return the nodes of each period that is large enough to judge, beside the baseline's.

    ``lost`` is the share of its slope that a node has lost, and ``has_stopped`` the verdict.
    """
    table = facts.tables["skill_drift"]
    is_baseline = table["period"] == table["baseline"]
    before = table[is_baseline]
    if before["is_small"].any():
        return {}
    table = table[~is_baseline & ~table["is_small"]]
    table = table.assign(
        gain_before=before["gain"], slope_before=before["slope"], spread_before=before["spread"]
    )
    # A slope that comes down to 1 is now right, and one that was not positive never worked.
    had = table["slope_before"].clip(upper=1).where(table["slope_before"] > 0)
    table["lost"] = (1 - table["slope"] / had).clip(upper=1)
    table["has_stopped"] = (
        (table["gain_p_value"] < SIGNIFICANCE)  # both must fall, so to adjust one is enough
        & (table["slope_p_adjusted"] < SIGNIFICANCE)
        & (table["lost"] >= facts.limits[SLOPE_FALL])
        & (-table["gain_change"] >= facts.limits[GAIN_FALL] * abs(before["gain"].iloc[0]))
        & ~_is_only_narrower(table)
    )
    table["above"] = [facts.graph.node(path).parent for path in table.index]
    return dict(iter(table.groupby("period", sort=False)))


def _is_only_narrower(nodes: pd.DataFrame) -> pd.Series:
    """Mark the nodes whose rows now span a smaller range, and that do little harm there.

    Within a narrow range a tree's steps are too coarse, which flattens a sound concept's slope.
    A wrong join keeps the range, and costs about as much as the concept earned.
    """
    is_narrower = nodes["spread"] < _NARROWER * nodes["spread_before"]
    return is_narrower & (nodes["gain"] > -_LITTLE_HARM * nodes["gain_before"].abs())


def culprits(nodes: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of one period that name its faults, the largest fall in gain first."""
    # A fault that no top-level concept shows could turn up at any depth, so it needs more proof.
    is_sure = np.maximum(nodes["gain_p_adjusted"], nodes["slope_p_adjusted"]) < STRICT
    stopped = nodes[nodes["has_stopped"] & (nodes["depth"] > 0) & ((nodes["depth"] == 1) | is_sure)]
    leading = _without_echoes(widest(stopped))
    return nodes.loc[[_narrowest(nodes, path) for path in leading.index]]


def stopped_paths(facts: Facts) -> list[str]:
    """Return what has stopped working in any period, so that other rules can defer to that."""
    if "skill_drift" not in facts.tables:
        return []
    paths = [path for nodes in compared_periods(facts).values() for path in culprits(nodes).index]
    return list(dict.fromkeys(paths))


def _narrowest(nodes: pd.DataFrame, path: str) -> str:
    part = sole_part(nodes, path)
    if part is None or nodes.at[part, "kind"] != "concept":
        return path
    return _narrowest(nodes, part)


def sole_part(nodes: pd.DataFrame, path: str) -> str | None:
    """Return the one part of a concept that has stopped, unless others have fallen with it."""
    parts = nodes[nodes["above"] == path]
    stopped = _without_echoes(parts[parts["has_stopped"]])
    if len(stopped) != 1:
        return None
    others = parts.drop(stopped.index)
    # A weak part of a broken feed seldom passes the adjusted tests, so a plain one will do.
    is_falling = others["slope_p_value"] * len(others) < SIGNIFICANCE
    if (is_falling & (others["lost"] >= _AS_FAR * stopped["lost"].item())).any():
        return None
    return stopped.index[0]


def _without_echoes(stopped: pd.DataFrame) -> pd.DataFrame:
    stopped = stopped.sort_values("gain_change")
    if stopped.empty:
        return stopped
    leader = stopped.iloc[0]
    is_as_far = stopped["lost"] >= _AS_FAR * leader["lost"]
    return stopped[is_as_far & (stopped["gain_change"] <= _NOTABLE * leader["gain_change"])]
