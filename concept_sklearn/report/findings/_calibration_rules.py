"""Calibration."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.special import logit
from scipy.stats import median_abs_deviation

from ..._support.labels import numbers_like, percent, sentence
from ..._support.numbers import ratio
from ..contents import ALL
from ..rules import Facts, Finding, Limit, Size, rule
from ..skill import stopped_paths
from ._chance import shortfall
from ._figures import Figure, Part, all_rows, groups_of_rows, periods_of_rows
from ._score_rules import weak_groups

_LEVEL_GAP = Limit(
    "level_gap",
    0.15,
    "The smallest gap between the mean outcome and the mean prediction to report: in log-odds, "
    "in the log of a count or cost, or else in standard deviations of the target.",
)
_SLOPE_GAP = Limit(
    "slope_gap", 0.2, "How far under 1 the calibration slope, or its inverse, must be."
)
_LIMITS = {"level": _LEVEL_GAP, "slope": _SLOPE_GAP}
_GRAVE = 2.5  # times the limit: a slope of a half, or odds that are wrong by about half
_MILDLY_CAUTIOUS = 1.5  # shrinkage and early stopping give slopes up to here, and on purpose
_TESTS_PER_PART = 2  # the level and the slope
_FEWEST_PERIODS = 5  # to tell how much they differ
_USUAL_DEVIATIONS = 2.5  # of the periods' gaps, from their median
_TINY = 1e-6  # stands for a rate of zero, which has no logarithm


def _has_calibration(facts: Facts) -> str:
    """Labels, and probabilities or a regressor's means."""
    table = facts.details.get("performance")
    if table is None or not (table["metric"] == "calibration_slope").any():
        return "It needs a calibration slope: labels, and probabilities or a regressor's means."
    whole = all_rows(facts)
    if np.isnan(_level_gap(whole, whole).low) and np.isnan(_slope_gap(whole).low):
        return "Neither the level nor the slope has an interval on these rows."
    return ""


def _unjudged(facts: Facts) -> str:
    if np.isnan(_slope_gap(all_rows(facts)).low):
        return "Only the level is judged, since these rows give the slope no interval."
    if facts.meta["task"] == "multiclass" and facts.meta["pos_label"] is None:
        return "Without pos_label, only the likeliest class's slope is judged, and no level."
    return ""


def _usual_gaps(review: Facts) -> dict[str, Size]:
    """A day's outcomes share its weather or its campaigns, so a sound model is off on most days."""
    whole, periods = all_rows(review), periods_of_rows(review)
    gaps = {
        "level": np.array([_level_gap(period, whole).value for period in periods]),
        "slope": np.array([_slope_gap(period).value for period in periods]),
    }
    sizes: dict[str, Size] = {}
    for what, each in gaps.items():
        known = each[np.isfinite(each)]
        if len(known) < _FEWEST_PERIODS:
            continue
        reach = _USUAL_DEVIATIONS * median_abs_deviation(known, scale="normal")
        for direction in (1, -1):
            most = direction * np.median(known) + reach
            if most >= review.limits[_LIMITS[what]]:
                gap = Figure(direction * most)
                sizes.update(_fault(part, what, gap) for part in (whole, *groups_of_rows(review)))
    return sizes


@rule(
    "The predictions are too high, too low, too sure or too cautious",
    needs=[_has_calibration],
    limits=[_LEVEL_GAP, _SLOPE_GAP],
    left_out=_unjudged,
    action="Recalibrate on recent rows before the predictions are read as chances or amounts.",
    evidence="performance",
    night="warn",
    night_needs=["labels"],
    usual=_usual_gaps,
)
def miscalibrated(facts: Facts) -> Iterator[Finding]:
    """A model can rank well and still give wrong chances or amounts. This fires if the mean outcome
    is `level_gap` from the mean prediction, or if the calibration slope or its inverse is
    `slope_gap` under 1. No fitted model is exact, so the interval must lie beyond half the limit.

    It is high from 2.5 times the limit over all rows. A slope between 1 and 1.5 is low, since
    shrinkage gives that on purpose. The rest is medium. A segment or protected group is named only
    for what the other rows' fault does not explain. In a check, a gap that the review's periods
    usually had is `known`.
    """
    whole = all_rows(facts)
    has_skill = shortfall(facts) is None  # without it, a flat slope says nothing new
    level_limit, slope_limit = facts.limits[_LEVEL_GAP], facts.limits[_SLOPE_GAP]
    is_level_off = _is_off(_level_gap(whole, whole, _TESTS_PER_PART), level_limit)
    is_slope_off = has_skill and _is_off(_slope_gap(whole, _TESTS_PER_PART), slope_limit)
    is_named = is_level_off or is_slope_off
    if is_named:
        finding = _finding(facts, whole, is_level_off, is_slope_off)
        if stopped := stopped_paths(facts):
            finding.message += f" First repair what has stopped working: {facts.names(stopped)}."
        yield finding

    # A group is named only for what the fault of the other rows does not explain.
    parts, weak = groups_of_rows(facts), weak_groups(facts)
    n_tests = _TESTS_PER_PART * len(parts)
    for part, others in parts.items():
        if part in weak and weak[part].severity != "low":
            continue  # `weak_segment` names it, and recalibrating is no cure there
        usual = _usual_level_gap(part, others, whole)
        is_level_off = _is_off(_level_gap(part, whole, n_tests), level_limit, usual, is_named)
        usual = _slope_gap(others).value
        is_slope_off = _is_off(_slope_gap(part, n_tests), slope_limit, usual, is_named)
        is_slope_off = is_slope_off and has_skill
        if is_level_off or is_slope_off:
            yield _finding(facts, part, is_level_off, is_slope_off)


def _is_off(gap: Figure, limit: float, usual: float = 0, is_named: bool = False) -> bool:
    """Whether a gap reaches the limit, and is clearly over half of it and over the usual one.

    No fitted model is calibrated exactly, so a test against zero would name sound ones.
    ``is_named`` says that the usual gap has its own finding, which a group must go well beyond.
    """
    direction = np.sign(gap.value)
    least = min(direction * gap.low, direction * gap.high)
    usual = np.fmax(0, direction * usual)
    needed = limit + 2 * usual if is_named else limit
    return bool(abs(gap.value) >= needed and least > max(limit / 2, usual))


def _slope_gap(part: Part, n_tests: int = 1) -> Figure:
    """Measure slopes from 1, so that a half and a double are equally far."""
    slope = part["calibration_slope"].adjusted(n_tests)
    return Figure(*(end - 1 if end < 1 else 1 - 1 / end for end in slope))


def _on_link_scale(mean: float, whole: Part) -> float:
    """Return a mean outcome in the units of ``level_gap``."""
    if "event_rate" in whole.figures:
        return float(logit(np.clip(mean, _TINY, 1 - _TINY)))
    if "actual_to_expected" in whole.figures:
        return float(np.log(np.maximum(mean, _TINY)))
    return float(ratio(mean * np.sqrt(1 - whole["r2"].value), whole["rmse"].value))


def _outcome(part: Part) -> Figure:
    """Return the mean outcome, with its interval given these rows' predictions."""
    predicted = part["mean_prediction"].value
    if "mean_error" in part.figures:
        return Figure(*(predicted + end for end in part["mean_error"]))
    if np.isnan(part["actual_to_expected"].low):  # as without any event
        return part["event_rate"]
    return Figure(*(predicted * end for end in part["actual_to_expected"]))


def _level_gap(part: Part, whole: Part, n_tests: int = 1) -> Figure:
    predicted = _on_link_scale(part["mean_prediction"].value, whole)
    outcome = _outcome(part).adjusted(n_tests)
    return Figure(*(_on_link_scale(end, whole) - predicted for end in outcome))


def _usual_level_gap(part: Part, others: Part, whole: Part) -> float:
    """Return the gap that the other rows' level and the overall slope would give a group.

    A model that is too sure is too high for every risky group, and too low for every safe one.
    """
    own, rest = (_on_link_scale(each["mean_prediction"].value, whole) for each in (part, others))
    actual = others["event_rate" if "event_rate" in others.figures else "mean_target"].value
    gap = _on_link_scale(actual, whole) - rest
    tilt = (whole["calibration_slope"].value - 1) * (own - rest)
    # A group's mean feels the slope in full only if its rows are alike, so either may hold.
    direction = np.sign(_level_gap(part, whole).value)
    return float(direction * np.fmax(direction * gap, direction * (gap + tilt)))


def _finding(facts: Facts, part: Part, is_level_off: bool, is_slope_off: bool) -> Finding:
    whole, slope = all_rows(facts), part["calibration_slope"]
    sentences, gaps = [], {}
    if is_level_off:
        sentences.append(_level_sentence(part))
        gaps["level"] = _level_gap(part, whole)
    if is_slope_off:
        sentences.append(_slope_sentence(slope, facts.meta["classes"] is not None))
        gaps["slope"] = _slope_gap(part)
    faults = dict(_fault(part, what, gap) for what, gap in gaps.items())
    sizes = [(abs(gap.value), facts.limits[_LIMITS[what]]) for what, gap in gaps.items()]
    size, limit = max(sizes, key=lambda pair: pair[0] - pair[1])
    severity = "medium"
    if not is_level_off and 1 < slope.value < _MILDLY_CAUTIOUS:
        severity = "low"
    elif part.breakdown == ALL and size >= _GRAVE * limit:
        severity = "high"
    text = "the predictions are " + " They are also ".join(sentences)
    related = ""
    if part.breakdown != ALL:
        text, related = f"For {part.name}, {text}", str(part.label)
    else:
        text = sentence(text + _advice_on_exposure(facts) if is_level_off else text)
    return Finding(severity, facts.graph.root, text, size, limit, related=related, sizes=faults)


def _advice_on_exposure(facts: Facts) -> str:
    """A booster's file does not say whether it was trained with an exposure, or in what units."""
    if facts.meta["performance"].get("tweedie_power") is None:
        return ""
    if facts.meta["has_offset"]:
        return " First check that the exposure is in the units that the model was trained with."
    return " If the model was trained with an exposure, these rows need theirs too."


def _fault(part: Part, what: str, gap: Figure) -> tuple[str, Size]:
    """A gap in one direction does not excuse one in the other."""
    if gap.value > 0:
        return f"{part.name}: {what} over", Size(gap.value, gap.value - gap.low)
    return f"{part.name}: {what} under", Size(-gap.value, gap.high - gap.value)


def _level_sentence(part: Part) -> str:
    predicted = part["mean_prediction"].value
    verdict = "too high" if predicted > _outcome(part).value else "too low"
    if "event_rate" in part.figures:
        happened = percent(part["event_rate"].value)
        return f"{verdict}: the model predicts {percent(predicted)}, and {happened} happened."
    actual = part["mean_target"].value
    write = numbers_like([predicted, actual])
    text = f"{verdict}: their mean is {write(predicted)}, and the actual one {write(actual)}."
    if "actual_to_expected" in part.figures:
        text += f" Actual to expected is {part['actual_to_expected'].text('{:.2f}'.format)}."
    return text


def _slope_sentence(slope: Figure, is_classifier: bool) -> str:
    verdict, how = "too cautious", "more"
    if slope.value < 1:
        verdict, how = "too sure" if is_classifier else "too extreme", "less"
    return (
        f"{verdict}: outcomes differ {how} from row to row than predicted. The calibration slope "
        f"is {slope.text('{:z.2f}'.format)}, where 1 is right."
    )


RULES = [miscalibrated]
