"""Decisions by protected group."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from math import comb, exp, log
from typing import Any, NamedTuple

from ..._data import MISSING
from ..._support.labels import percent
from ...metrics import SMALL_GROUP
from ..contents import ALL
from ..rules import Facts, Finding, Limit, Size, in_a_sentence, rule
from ._figures import Figure, widening

_IMPACT_RATIO = Limit(
    "impact_ratio", 0.8, "The lowest ratio of two groups' favourable rates that passes."
)
_MOSTLY_COVERED = 0.99  # of the rows


class _Group(NamedTuple):
    label: object
    n_rows: int
    value: float
    """Its impact ratio against the reference group, whose interval is symmetric in logs."""
    ci_high: float

    @property
    def logged(self) -> Figure:
        return Figure.around(log(self.value), log(self.ci_high / self.value))


class _Shortfall(NamedTuple):
    """One group's rate over that of a group which is ahead of it."""

    group: _Group
    ahead: _Group
    at_most: float
    """The ratio's upper bound, adjusted for the number of comparisons."""

    @property
    def ratio(self) -> float:
        return self.group.value / self.ahead.value

    @property
    def is_real(self) -> bool:
        return self.group.n_rows >= SMALL_GROUP and self.at_most < 1


def _has_impact_ratios(facts: Facts) -> str:
    """A classifier's decisions, `protected` and `favourable`."""
    table = facts.details.get("performance")
    if table is None or not (table["metric"] == "impact_ratio").any():
        return "It needs a classifier's decisions, `protected` and `favourable`."
    if not table["breakdown"][table["metric"] == "impact_ratio"].duplicated().any():
        return "All rows are in one group."
    return ""


def _rows_left_out(facts: Facts) -> str:
    table = facts.details["performance"]
    n_rows = table["n_rows"][table["breakdown"] == ALL].max()
    notes = []
    for name in facts.meta["performance"]["subgroups"]:
        share = sum(group.n_rows for group in _groups(facts, name)) / n_rows
        if share < _MOSTLY_COVERED:
            notes.append(f"The compared subgroups of {name} hold {percent(share)} of rows.")
    return " ".join(notes)


@rule(
    "A protected group gets the favourable decision less often",
    needs=[_has_impact_ratios],
    limits=[_IMPACT_RATIO],
    left_out=_rows_left_out,
    action="See which concepts make the gap between the groups, and whether they are justified.",
    evidence="performance",
    night="warn",
    night_needs=["protected"],
)
def adverse_impact(facts: Facts) -> Iterator[Finding]:
    """This fires if a group's rate of the `favourable` decision is under `impact_ratio` times any
    other group's. It is high if the ratio's adjusted interval lies under the limit, and medium if
    it lies under 1. Otherwise, or with under 30 rows, it is low. The message quotes the plain 95%
    interval.

    A wide group can hide a narrow one. So pairs of attributes, and single values within bands, are
    named where their wider groups do not explain the gap.
    """
    how, limit = facts.meta["performance"], facts.limits[_IMPACT_RATIO]
    references = how["references"]
    per_attribute = {attribute: _groups(facts, attribute) for attribute in references}
    judged = {name: _judged(groups, references[name]) for name, groups in per_attribute.items()}
    n_tests = sum(comb(len(groups), 2) for groups in judged.values())
    named: dict[tuple[str, object], str] = {}  # the severity, by attribute and label
    for attribute, groups in per_attribute.items():
        reference = references[attribute]
        if groups and not any(group.value > 0 for group in groups):
            text = (
                f"No row with {attribute} = {reference} gets the favourable decision "
                f"({how['favourable']!r}), so there is no impact ratio against that group."
            )
            named[attribute, reference] = "medium"
            yield Finding("medium", facts.graph.root, text, 0, limit, related=str(reference))
            continue
        for group in groups:
            if shortfall := _shortfall(group, judged[attribute], limit, n_tests):
                finding = _finding(facts, attribute, shortfall)
                if shortfall.is_real:
                    named[attribute, group.label] = finding.severity
                yield finding

    n_tests = sum(comb(len(each["labels"]), 2) for each in how["subgroups"].values())
    for name, subgroups in how["subgroups"].items():
        hidden = _hidden_shortfalls(_groups(facts, name), subgroups, named, limit, n_tests)
        if clearest := sorted(hidden, key=lambda each: each.at_most):
            yield _subgroup_finding(facts, name, list(subgroups["within"]), clearest)


def _groups(facts: Facts, breakdown: str) -> list[_Group]:
    table = facts.details["performance"]
    part = table[(table["metric"] == "impact_ratio") & (table["breakdown"] == breakdown)]
    return [_Group(*row) for row in part[list(_Group._fields)].itertuples(index=False)]


def _judged(groups: list[_Group], reference: object) -> list[_Group]:
    """Return the groups with which the others are compared."""
    return [
        each
        for each in groups
        if each.label == reference or (each.n_rows >= SMALL_GROUP and each.label != MISSING)
    ]


def _interval(group: _Group, ahead: _Group, n_tests: int = 1) -> tuple[float, float]:
    """Bound the ratio of two groups' rates.

    The reference's interval has no width. Those of two other groups both hold the reference's
    noise, which cancels, so their bounds are cautious ones.
    """
    if group.value == 0:  # the bound on a share of zero grows with the square of the quantile
        return 0, group.ci_high * widening(n_tests) ** 2 / exp(ahead.logged.adjusted(n_tests).low)
    gap = group.logged.less(ahead.logged).adjusted(n_tests)
    return exp(gap.low), exp(gap.high)


def _shortfall(
    group: _Group, others: Sequence[_Group], limit: float, n_tests: int
) -> _Shortfall | None:
    """Set a group against the one that it most clearly trails. The reference may itself trail."""
    ahead = [other for other in others if group.value < min(limit, 1) * other.value]
    if not ahead:
        return None
    shortfalls = [_Shortfall(group, each, _interval(group, each, n_tests)[1]) for each in ahead]
    return min(shortfalls, key=lambda each: each.at_most)


def _hidden_shortfalls(
    groups: list[_Group],
    subgroups: Mapping[str, Any],
    named: Mapping[tuple[str, object], str],
    limit: float,
    n_tests: int,
) -> Iterator[_Shortfall]:
    """Yield the real shortfalls of subgroups, except those that a wider group's explains."""
    parents = {
        attribute: dict(zip(subgroups["labels"], labels, strict=True))
        for attribute, labels in subgroups["within"].items()
    }
    for group in groups:
        shortfall = _shortfall(group, groups, limit, n_tests)
        if shortfall is None or not shortfall.is_real:
            continue
        wider = [(attribute, parent[group.label]) for attribute, parent in parents.items()]
        if len(wider) == 1 and named.get(wider[0]) == "high":  # the value's band hides nothing
            continue
        explaining = set()
        for attribute, parent in parents.items():
            siblings = [each for each in groups if parent[each.label] == parent[group.label]]
            within = _shortfall(group, siblings, limit, n_tests)
            if within is None or not within.is_real:
                explaining.add((attribute, parent[group.label]))
        # A wider group just above the limit has subgroups that fall under it by chance.
        if not explaining or (shortfall.at_most < limit and explaining.isdisjoint(named)):
            yield shortfall


def _finding(facts: Facts, breakdown: str, shortfall: _Shortfall) -> Finding:
    group, ahead, at_most = shortfall
    favourable, limit = facts.meta["performance"]["favourable"], facts.limits[_IMPACT_RATIO]
    low, high = _interval(group, ahead)
    text = (
        f"{breakdown} = {group.label} gets the favourable decision ({favourable!r}) less often "
        f"than {ahead.label}: the impact ratio is {shortfall.ratio:.2f} ({low:.2f} to {high:.2f})."
    )
    severity = "high" if at_most < limit else "medium"
    if not shortfall.is_real:
        severity = "low"
        text += " There are too few rows to rule out chance"
        text += " among so many groups." if group.n_rows >= SMALL_GROUP and high < 1 else "."
    root = facts.graph.root
    sizes = {f"{breakdown} = {group.label}": Size(1 - shortfall.ratio, high - shortfall.ratio)}
    return Finding(
        severity, root, text, shortfall.ratio, limit, related=str(group.label), sizes=sizes
    )


def _subgroup_finding(
    facts: Facts, breakdown: str, attributes: list[str], shortfalls: list[_Shortfall]
) -> Finding:
    """Give the first shortfall a sentence, and list the others."""
    if len(attributes) == 1:
        finding = _finding(facts, attributes[0], shortfalls[0])
        finding.message += f" The bands of {attributes[0]} hide this."
    else:
        finding = _finding(facts, breakdown, shortfalls[0])
        finding.message += " Neither attribute alone explains this."
    if others := [str(each.group.label) for each in shortfalls[1:]]:
        finding.message += f" Also under the limit: {in_a_sentence(others)}."
    return finding
