"""What the rules for findings read, and what they return."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from ..._data import concept_rows
from ..._scores import Metric
from ..contents import Contents
from ._paths import widest

T = TypeVar("T")

MOST_LISTED = 5  # names in one finding, which should stay one readable sentence
SIGNIFICANCE = 0.05  # the usual level, which matches the 95% intervals
_FEWEST_EVENTS = 10


class Limit(NamedTuple):
    """From where something is a finding. Each is declared beside the rules that read it."""

    name: str
    """The argument of `ConceptReport.findings` that sets it."""
    default: float
    meaning: str
    lowest: float = 0
    highest: float = math.inf  # even for a share, so that users can put a limit out of reach


# Rules of several subjects read this one.
IDLE_SHARE = Limit("idle_share", 0.01, "The share of importance that a node needs to matter.")


class Size(NamedTuple):
    """How bad a fault is: more is worse. ``margin`` is half its 95% interval, if it has one."""

    value: float
    margin: float = np.nan


@dataclass
class Finding:
    severity: str
    path: str
    message: str
    value: float
    limit: float
    drop: float = np.nan
    related: str = ""
    since: Hashable | None = None
    """The first period of its run. It and ``is_ongoing`` come from `dated`."""
    is_ongoing: bool | None = None
    sizes: Mapping[str, Size] = field(default_factory=dict)
    """Each fault that it names, under a key that is the same in the next report. A night is set
    against its review by these, or without any by ``value``."""


@dataclass(frozen=True)
class Facts(Contents):
    """A report's contents and the limits, with look-ups that the rules share."""

    limits: Mapping[Limit, float]

    @property
    def is_check(self) -> bool:
        return "check" in self.meta

    def name(self, path: str) -> str:
        """Quote a node's name, or its path if another node has that name too."""
        name = self.graph.node(path).name
        if self._name_counts[name] > 1:
            return f"“{path}”"
        return f"“{name}”"

    def name_in_feed(self, path: str) -> str:
        """Quote a node's name with that of its top-level concept, unless it is one."""
        if self._name_counts[self.graph.node(path).name] > 1:
            return self.name(path)  # its whole path, which has the feed in it
        if concepts := self.ancestors(path)[1:]:
            return f"{self.name(path)} in {self.name(concepts[0].path)}"
        return self.name(path)

    def names(self, paths: Iterable[str]) -> str:
        return in_a_sentence([self.name(path) for path in paths])

    @cached_property
    def _name_counts(self) -> Counter[str]:
        return Counter(node.name for node in self.graph.nodes)

    @cached_property
    def shared(self) -> dict[object, Any]:
        """The results of the functions that are marked `shared_by_rules`."""
        return {}

    def outermost(self, table: pd.DataFrame, *, with_columns: bool = False) -> Iterator[Any]:
        """Say a thing once, of the widest concept that it is true of.

        The rows are named tuples whose fields are the table's columns, so they have no fixed type.
        """
        rows = table[table["depth"] > 0] if with_columns else concept_rows(table)
        return widest(rows).itertuples()

    def share(self, path: str) -> float:
        """Return a node's share of the importance, or NaN if importance was not computed."""
        return self._shares.get(path, np.nan)

    @cached_property
    def _shares(self) -> dict[str, float]:
        table = self.tables.get("importance_sum")
        return {} if table is None else table["importance_share"].to_dict()

    def drops(self, *families: str) -> pd.DataFrame:
        """Return the first scorer's rows for a strategy of the first of these families that ran.

        ``skill`` is what a drop is measured against: the score less a constant model's.
        """
        table = self.tables["ablation"]
        scoring = table["scoring"].iloc[0]
        table = table[table["scoring"] == scoring]
        table = table.assign(skill=table["baseline_score"] - self.constant_score(scoring))
        for family in families:
            for label in table["strategy"].unique():
                if self.strategy(label)["family"] == family:
                    return table[table["strategy"] == label]
        return table.iloc[:0]

    def constant_score(self, scoring: str) -> float:
        """Return what a constant model gets from the scorer with this label. NaN if unknown."""
        score = self.meta["ablation"]["constant_scores"].get(scoring)
        return np.nan if score is None else score

    def skill(self, metric: Metric, score: float) -> float:
        """Return a score's lead over chance, or the score itself if it has no level of chance."""
        if metric.chance is None:
            return score
        return metric.sign * (score - metric.chance(self.n_classes))

    @property
    def n_classes(self) -> int:
        return len(self.meta["classes"] or [])

    def toward_pos_label(self, name: str) -> pd.DataFrame:
        """Return a table with only ``pos_label``'s rows if it is set. ``of`` names the class."""
        table = self.tables[name]
        if "class" not in table:
            return table.assign(of="")
        if self.meta["pos_label"] is not None:
            table = table[table["class"] == self.meta["pos_label"]]
        return table.assign(of=[f" toward class {value}" for value in table["class"]])


def shared_by_rules(function: Callable[[Facts], T]) -> Callable[[Facts], T]:
    """Compute a look-up once for all the rules that read it. They must not change the result."""

    @wraps(function)
    def once(facts: Facts) -> T:
        if function not in facts.shared:
            facts.shared[function] = function(facts)
        return facts.shared[function]

    return once


def in_a_sentence(words: list[str]) -> str:
    text = ", ".join(words[:MOST_LISTED])
    if len(words) > MOST_LISTED:
        text += f" and {len(words) - MOST_LISTED} more"
    return text


def worst(table: pd.DataFrame, size: pd.Series) -> pd.DataFrame:
    """Keep each path's row of the largest size."""
    table = table.assign(size=size.to_numpy()).sort_values("size", ascending=False, kind="stable")
    return table[~table.index.duplicated()]


def is_significant(table: pd.DataFrame) -> pd.Series:
    return (table["p_adjusted"] < SIGNIFICANCE) & ~table["is_small"]


def has_few_events(n_rows: Any, event_rate: Any) -> Any:
    """With so few of either outcome, the intervals of a score and of a slope are too narrow."""
    return np.round(n_rows * np.minimum(event_rate, 1 - event_rate)) < _FEWEST_EVENTS
