"""What a rule declares about itself. Running it and listing it as a check both follow from that."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ..._data import concept_rows
from ..._support.messages import listed
from ..contents import scope_note
from ._facts import Facts, Finding, Limit, Size

Search = Callable[[Facts], Iterable[Finding]]
Need = Callable[[Facts], str]
"""Returns why a rule cannot run, as a sentence, or "" if it can.

Its docstring names what it asks for, as a noun phrase for the manual.
"""
Remark = Callable[[Facts], str]
"""Returns what to mind about a rule that ran, or "" if there is nothing."""


@dataclass(frozen=True)
class Rule:
    code: str
    title: str
    search: Search
    action: str
    """One sentence on what to look at or do."""
    needs: Sequence[Need] = ()
    limits: Sequence[Limit] = ()
    evidence: str | None = None
    """The output that holds its numbers. The page shows the rows there that findings name."""
    left_out: Remark | None = None
    """What it did not look at."""
    limit_note: Remark | None = None
    """How the limit that it applied differs from the one that was set."""
    night: Literal["fail", "warn"] | None = None
    """The worst status that it can give a night. None if it judges the design, and does not run."""
    night_needs: Sequence[str] = ()
    """The needs of outputs, such as "labels", without which a night does not expect it to run."""
    usual: Callable[[Facts], Mapping[str, Size]] | None = None
    """The `Finding.sizes` that a review's ordinary periods reach, and a night may reach too."""

    def obstacle(self, facts: Facts) -> str:
        """Return the reason of the first need that is not met. Each may rely on those before it."""
        for need in self.needs:
            if reason := need(facts):
                return reason
        return ""

    def blind_spot(self, facts: Facts) -> str:
        """Say what the rule did not see, although it ran."""
        notes = [need.left_out(facts) for need in self.needs if isinstance(need, _NeedForDrops)]
        if self.left_out is not None:
            notes.append(self.left_out(facts))
        return " ".join(filter(None, notes))


def rule(title: str, **fields: Any) -> Callable[[Search], Rule]:
    """Make a `Rule` of a function, whose name is the code of its findings.

    The manual's page on findings shows the function's docstring, under that of its module. Write
    both in Markdown and for users: why it matters, when it fires, how severe it is, what it misses.
    """
    return lambda search: Rule(search.__name__, title, search, **fields)


def needs_table(name: str) -> Need:
    def need(facts: Facts) -> str:
        if name in facts.tables or name in facts.details:
            return ""
        reasons = facts.meta["skipped"] | facts.meta["skipped_details"]
        return f"There is no {name} table: {reasons[name]}"

    need.__doc__ = f"The `{name}` table."
    return need


class _NeedForDrops:
    def __init__(self, families: Sequence[str]) -> None:
        self.families = families
        first, *others = (f"`{family}`" for family in families)
        fallback = f", or else by the first that ran of {', '.join(others)}" if others else ""
        self.__doc__ = f"Drops by the {first} strategy{fallback}."

    def __call__(self, facts: Facts) -> str:
        if reason := needs_table("ablation")(facts):
            return reason
        rows = facts.drops(*self.families)
        if rows.empty:
            return f"It needs one of these ablation strategies: {listed(self.families)}."
        if rows["drop_mean"].isna().all():
            return "No drop could be computed on these rows."
        if scope_note(facts.meta) and concept_rows(rows)["drop_mean"].isna().all():
            return "It judges concepts, and only columns within them were ablated."
        return ""

    def left_out(self, facts: Facts) -> str:
        if note := scope_note(facts.meta):
            return note
        rows = concept_rows(facts.drops(*self.families))
        unknown = rows.index[rows["drop_mean"].isna() & (rows["feature_count"] > 0)]
        if unknown.empty:
            return ""
        return f"No drop could be computed for {facts.names(unknown)}."


def needs_drops(*families: str) -> Need:
    return _NeedForDrops(families)


def needs_comparison(name: str, label: str) -> Need:
    """A table that holds no usable test must not pass for one that shows no difference."""

    def need(facts: Facts) -> str:
        table = facts.tables[name]
        if (table["p_value"].notna() & ~table["is_small"]).any():
            return ""
        return f"No two {label}s have enough rows to compare."

    need.__doc__ = f"Two {label}s with enough rows to compare."
    return need
