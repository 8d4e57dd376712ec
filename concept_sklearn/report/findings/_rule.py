"""What a rule declares about itself. Running it and listing it as a check both follow from that."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ..._data import concept_rows
from ..._support.messages import listed
from ..contents import Contents, scope_note
from ._facts import Facts, Finding

Search = Callable[[Facts], Iterable[Finding]]
Need = Callable[[Facts], str]
"""Returns why a rule cannot run, as a sentence, or "" if it can."""


@dataclass(frozen=True)
class Rule:
    code: str
    title: str
    search: Search
    needs: Sequence[Need]
    limits: Sequence[str]
    """The names of the limits that it reads."""

    def obstacle(self, facts: Facts) -> str:
        """Return the reason of the first need that is not met. Each may rely on those before it."""
        for need in self.needs:
            if reason := need(facts):
                return reason
        return ""

    def blind_spot(self, contents: Contents) -> str:
        """Say what the rule does not see, even if it runs."""
        if any(isinstance(need, _NeedForDrops) for need in self.needs):
            return scope_note(contents.meta)
        return ""


def rule(
    title: str, *, needs: Sequence[Need] = (), limits: Sequence[str] = ()
) -> Callable[[Search], Rule]:
    """Make a rule of a function, whose name is the code of its findings."""
    return lambda search: Rule(search.__name__, title, search, needs, limits)


def needs_table(name: str) -> Need:
    def need(facts: Facts) -> str:
        if name in facts.tables:
            return ""
        why = facts.meta["skipped"].get(name, "this report was saved without it.")
        return f"There is no {name} table: {why}"

    return need


@dataclass(frozen=True)
class _NeedForDrops:
    families: Sequence[str]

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


def needs_drops(*families: str) -> Need:
    return _NeedForDrops(families)


def needs_comparison(name: str, label: str) -> Need:
    """A table that holds no usable test must not pass for one that shows no difference."""

    def need(facts: Facts) -> str:
        table = facts.tables[name]
        if (table["p_value"].notna() & ~table["is_small"]).any():
            return ""
        return f"No two {label}s have enough rows to compare."

    return need
