"""Weak segments and better models."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..._scores import metric_named
from ..._support.labels import numbers_like, percent
from ..._support.numbers import holm
from ..rules import Facts, Finding, Limit, Size, in_a_sentence, rule, shared_by_rules
from ._chance import shortfall
from ._figures import Figure, Part, all_rows, groups_of_rows

_SEGMENT_FALL = Limit(
    "segment_fall", 0.2, "The share of the other rows' skill that a weak segment lacks."
)
_CHALLENGER_GAIN = Limit(
    "challenger_gain", 0.03, "The share of the model's skill that a better challenger adds."
)
_FLATTER = 0.8  # times the other rows' calibration slope
_LARGER = 1.5  # times the other rows' mean absolute error
_MOST_OF_IT = 0.75  # of the skill: a segment that lacks this much is scored nearly by chance
_OF_AMOUNTS = ("regression", "quantile")  # whose scores say little in a narrow range of y
_LEVEL = 0.02  # two-sided, so each rule names an equal segment or challenger in 1 report of 100


def _can_compare_groups(facts: Facts) -> str:
    name = facts.meta["performance"]["metric"]
    if name is None:
        return "The report has no score."
    if "periods" not in facts.meta["performance"]:
        return "The report does not say which of its breakdowns are segments."
    if shortfall(facts):
        return "The model shows no skill on all rows together."
    if facts.meta["task"] == "ranking":
        return "A ranker's NDCG differs with its queries, and has no level of chance."
    if not _scored_groups(facts):
        return "It needs two segments or protected groups with enough rows to be scored."
    return ""


def _scored_groups(facts: Facts) -> dict[Part, Part]:
    name = facts.meta["performance"]["metric"]
    return {
        part: others
        for part, others in groups_of_rows(facts).items()
        if not np.isnan(part[name].value - others[name].value)
    }


def _has_groups_to_judge(facts: Facts) -> str:
    """Labels, two segments or protected groups, and a model with skill that is no ranker."""
    # On a hard night no group can trail the others, and the whole is `performance_fall`'s.
    if facts.is_check and facts.meta["performance"]["metric"] and shortfall(facts):
        return ""
    return _can_compare_groups(facts)


def _unscored_groups(facts: Facts) -> str:
    if reason := _can_compare_groups(facts):
        return reason
    scored = _scored_groups(facts)
    names = [part.name for part in groups_of_rows(facts) if part not in scored]
    if not names:
        return ""
    return f"Too few rows of some outcome to compare: {in_a_sentence(names)}."


@rule(
    "The model does clearly worse for a segment or group",
    needs=[_has_groups_to_judge],
    limits=[_SEGMENT_FALL],
    left_out=_unscored_groups,
    action="Check these rows' data and labels, and whether the model should decide for them.",
    evidence="performance",
    night="warn",
    night_needs=["labels", "segments"],
)
def weak_segment(facts: Facts) -> Iterator[Finding]:
    """A good overall score can hide rows that the model fails. This compares each segment or
    protected group of 30 rows, with ten of each outcome, with the others of its attribute. Its
    score must clearly lack `segment_fall` of their skill.

    Rows that are alike are harder to tell apart, so a fault must show too: a calibration slope
    under 0.8 times theirs and under 0.8, or errors 1.5 times as large. That is medium, or high if a
    classifier lacks three quarters of the skill. So large a lack without a fault is low, or medium
    if the model has no probabilities.
    """
    yield from weak_groups(facts).values()


@shared_by_rules
def weak_groups(facts: Facts) -> dict[Part, Finding]:
    if _can_compare_groups(facts):
        return {}
    whole, parts = all_rows(facts), _scored_groups(facts)
    found = {}
    for part, others in parts.items():
        if finding := _weakness(facts, part, others, whole, len(parts)):
            found[part] = finding
    return found


def _weakness(facts: Facts, part: Part, others: Part, whole: Part, n_tests: int) -> Finding | None:
    metric, limit = metric_named(facts.meta["performance"]["metric"]), facts.limits[_SEGMENT_FALL]
    own, usual, overall = part[metric.name], others[metric.name], whole[metric.name].value
    if facts.skill(metric, own.value) == 0:  # all rows get one prediction, so nothing varies
        own = Figure(own.value, own.value, own.value)
    fall = usual.less(own) if metric.sign > 0 else own.less(usual)
    skill, least = facts.skill(metric, usual.value), fall.adjusted(n_tests, _LEVEL).low
    is_below_all = metric.sign * (overall - own.value) > 0
    if not (skill > 0 and least > 0 and fall.value >= limit * skill and is_below_all):
        return None

    # Rows that are alike are harder to tell apart, so a lower score alone shows no fault.
    why = _flatter_slope(part, others, n_tests) or _larger_errors(part, others, whole, n_tests)
    lacks_most = fall.value >= _MOST_OF_IT * skill and least >= skill / 2
    is_near_chance = lacks_most and facts.meta["task"] not in _OF_AMOUNTS
    if why:
        severity = "high" if is_near_chance else "medium"
    elif is_near_chance:
        # Without a slope, nothing shows that the model knows how little it can tell.
        severity = "low" if "calibration_slope" in part.figures else "medium"
        why = "It can hardly tell these rows apart, which may be because they are much alike."
    else:
        return None
    write = numbers_like([own.value, overall])
    text = (
        f"The model does worse for {part.name}: its {metric.label} there is {own.text(write)}, "
        f"against {write(overall)} over all rows. {why}"
    )
    share = fall.value / skill
    sizes = {part.name: Size(share, (fall.value - fall.low) / skill)}
    root = facts.graph.root
    return Finding(severity, root, text, share, limit, related=str(part.label), sizes=sizes)


def _flatter_slope(part: Part, others: Part, n_tests: int) -> str:
    slope, usual = part["calibration_slope"], others["calibration_slope"]
    if usual.less(slope).adjusted(n_tests).low > 0 and slope.value < _FLATTER * min(usual.value, 1):
        return (
            "Outcomes there follow its predictions less than elsewhere: the calibration slope is "
            f"{slope.value:z.2f}, where 1 is right."
        )
    return ""


def _larger_errors(part: Part, others: Part, whole: Part, n_tests: int) -> str:
    if "deviance" in part.figures:  # the errors of counts go by their rate and exposure
        return ""
    metric = metric_named("mae" if "mae" in part.figures else "pinball_loss")
    errors, overall = part[metric.name], whole[metric.name].value
    scale = 1.0
    # Errors in an amount, such as a price, grow with it. Other targets have a mean near zero.
    if others["mean_prediction"].value > overall:
        scale = max(1, part["mean_prediction"].value / others["mean_prediction"].value)
    usual = Figure(*(scale * end for end in others[metric.name]))
    if errors.less(usual).adjusted(n_tests).low > 0 and errors.value >= _LARGER * usual.value:
        return f"Its {metric.label} is {errors.value / overall:.1f} times that over all rows."
    return ""


def _has_fair_challengers(facts: Facts) -> str:
    """Labels and `challengers`, on rows that are new to the model."""
    table = facts.details.get("challengers")
    if table is None or table["p_value"].isna().all():
        return "It needs `challengers` that share a score with the model."
    if not facts.meta.get("challengers", {}).get("rows_are_new"):
        return "The challengers may have been fitted on these rows. Pass rows that are new to all."
    return ""


@rule(
    "A challenger is better",
    needs=[_has_fair_challengers],
    limits=[_CHALLENGER_GAIN],
    action="Confirm that the challenger never saw these rows, then adopt it or record why not.",
    evidence="challengers",
)
def better_challenger(facts: Facts) -> Iterator[Finding]:
    """This is medium if a challenger is clearly better on the first score that it shares with the
    model, by `challenger_gain` of the larger skill. It does not run on cross-fitted or training
    rows. For other rows, only you can know whether the challenger has seen them.
    """
    limit = facts.limits[_CHALLENGER_GAIN]
    # Each is judged by one score: the first that it shares with the model.
    table = facts.details["challengers"].dropna(subset="p_value").drop_duplicates("challenger")
    for row in table[holm(table["p_value"]) < _LEVEL].itertuples():
        metric = metric_named(row.metric)
        gain, skill = metric.sign * row.difference, facts.skill(metric, row.champion_score)
        # A model without skill is measured against the challenger's.
        skill = max(skill, facts.skill(metric, row.challenger_score))
        if gain <= 0 or skill <= 0 or gain < limit * skill:
            continue
        write = numbers_like([row.champion_score, row.challenger_score])
        difference = Figure(row.difference, row.ci_low, row.ci_high)
        text = (
            f"The challenger “{row.challenger}” is better on the same rows: its {metric.label} is "
            f"{write(row.challenger_score)} against this model's {write(row.champion_score)}, a "
            f"difference of {difference.text(write)}."
        )
        if row.flip_rate > 0:
            text += f" It would change {percent(row.flip_rate)} of the decisions."
        yield Finding("medium", facts.graph.root, text, gain / skill, limit, related=row.challenger)


RULES = [weak_segment, better_challenger]
