"""Naming the one fault, if any, of a column in a period, with what it was and what it is."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betainc

from ..._support.labels import percent
from ..._support.numbers import ratio
from ._profile import quotable_median
from ._signs import MOST, Known, Reading, Sign
from ._units import common_factor, has_other_units

_CHANCE = 1e-5  # small, since a year of nights tests many columns in several ways
_BEYOND_USUAL = 3
# By how much the odds of a column's commonest value must have risen.
_STUCK_ODDS = 20
_STUCK_RISE = 0.4  # in its share does as well, if periods have shown how far that goes by itself
_SWOLLEN = 1 / 3  # of the rows that had other values than the commonest
_NEARLY_ALL = 0.9
_LONGEST_QUOTE = 40
_KINDS = {
    "far": "values far outside the reviewed range",
    "respelled": "known levels in another letter case or padding",
    "new": "new levels",
}


class Diagnosis(NamedTuple):
    before: str
    now: str
    fault: str = ""
    """The code of the rule that reports it."""
    share: float = np.nan
    """Of the rows that have a value, those at fault."""
    is_doubtful: bool = False
    """Another population would look the same."""
    is_few_readings: bool = False
    """The rows at fault may share a few real readings."""


def diagnose(
    reading: Reading, sizes: np.ndarray, n_rows: np.ndarray, fitted_levels: frozenset[str]
) -> Iterator[Diagnosis]:
    """Yield one per period. ``sizes`` are the periods' effective numbers of rows."""
    signs = reading.signs(fitted_levels)
    n_present = reading.tally.sums(reading.tally.count)
    sizes = sizes * n_present / np.maximum(n_rows, 1)
    shows = {name: _is_unusual(name, sign, reading, sizes) for name, sign in signs.items()}
    is_sure = _shown_by_readings(signs, shows, reading, sizes)
    is_swollen = _is_swollen(signs["stuck"], reading.known, sizes)
    for period, size in enumerate(sizes):
        if not size:
            yield Diagnosis(_summary_before(reading.known), "no value")
            continue
        names = [name for name in signs if shows[name][period]]
        rows = "rows" if n_present[period] == n_rows[period] else "the rows that have a value"
        diagnosis = _fault(reading, period, {name: signs[name] for name in names}, rows)
        if diagnosis is not None and diagnosis.fault != "changed_units":
            fills_most_rows = diagnosis.share * n_present[period] >= MOST * n_rows[period]
            is_many = fills_most_rows or any(is_sure[name][period] for name in names)
            diagnosis = diagnosis._replace(is_few_readings=not is_many)
        if diagnosis is None and is_swollen[period]:
            diagnosis = _of_one_value(reading, period, signs["stuck"], rows)
            diagnosis = diagnosis._replace(fault="gone_constant", is_doubtful=True)
        yield diagnosis or Diagnosis(
            _summary_before(reading.known), _summary_now(reading, period, signs["stuck"])
        )


def _shown_by_readings(
    signs: dict[str, Sign], shows: dict[str, np.ndarray], reading: Reading, sizes: np.ndarray
) -> dict[str, np.ndarray]:
    """Test each sign of a single value again, since its rows may share one real reading."""
    rows_per_reading = 1 + np.maximum(sizes - 1, 0) * reading.known.likeness
    still_shows = dict(shows)
    for name, sign in signs.items():
        if name not in _KINDS and shows[name].any():
            still_shows[name] = _is_unusual(name, sign, reading, sizes, rows_per_reading)
    return still_shows


def _is_unusual(
    name: str,
    sign: Sign,
    reading: Reading,
    sizes: np.ndarray,
    rows_per_reading: np.ndarray | float = 1,
) -> np.ndarray:
    """It must be well beyond what the review had, and beyond chance."""
    if not sign.counts.any():
        return sign.counts
    known = reading.known
    usual = known.usual[name]
    limit = _well_beyond(usual)
    if name == "stuck":
        limit = _STUCK_ODDS * usual / (_STUCK_ODDS * usual + 1 - usual)
        limit = max(MOST, min(limit, usual + _STUCK_RISE) if known.has_periods else limit)
    expected = np.fmax(np.full(len(sizes), usual), known.one_row * rows_per_reading)
    counts, n_tests = sign.counts, 1
    if name in ("novel", "spike"):
        expected = np.fmax(expected, np.fmax(reading.before[sign.commonest], known.rare_share))
        counts = counts & reading.tally.is_shared[reading.tally.code[sign.commonest]]
        n_tests = len(known.shares) + 1  # any value might have been the one
    if name == "new":
        expected = np.minimum(np.fmax(expected, usual * _growth_of_minorities(reading)), 1)
        counts = counts & (sign.share >= _well_beyond(expected))
    p_value = _binomial_tail(sign.share, sizes / rows_per_reading, expected)
    return counts & (sign.share >= limit) & (p_value * n_tests < _CHANCE)


def _well_beyond(usual: np.ndarray | float) -> Any:
    return np.minimum(_BEYOND_USUAL * usual, (1 + usual) / 2)


def _growth_of_minorities(reading: Reading) -> np.ndarray:
    """Per period, of the known levels but the commonest. Those too rare to store grow with them."""
    shares = reading.known.shares
    now = reading.tally.sums(reading.shares * (reading.before < shares.max()))
    return ratio(now, shares[shares < shares.max()].sum())


def _is_swollen(top: Sign, known: Known, sizes: np.ndarray) -> np.ndarray:
    """A feed may be stuck in only some rows, and at a value that was common anyway."""
    usual = known.usual["stuck"]
    limit = max(MOST, usual + _SWOLLEN * (1 - usual))
    return (top.share > limit) & (_binomial_tail(top.share, sizes, usual) < _CHANCE)


def _binomial_tail(
    share: np.ndarray, sizes: np.ndarray, expected: np.ndarray | float
) -> np.ndarray:
    n_odd = share * sizes
    return betainc(n_odd, sizes - n_odd + 1, np.minimum(expected, 1))


def _fault(reading: Reading, period: int, shown: dict[str, Sign], rows: str) -> Diagnosis | None:
    stuck = shown.get("stuck") or shown.get("spike")
    if stuck is not None and stuck.share[period] >= MOST:
        is_sentinel = not shown.keys() <= {"stuck", "spike", "novel"}
        if not is_sentinel or ("stuck" in shown and stuck.share[period] >= _NEARLY_ALL):
            return _of_one_value(reading, period, stuck, rows)._replace(fault="gone_constant")
    if reading.tally.is_number and has_other_units(reading, period):
        return _of_other_units(reading, period)
    for name, sign in shown.items():
        if name == "stuck":
            continue
        share, cell = sign.share[period], sign.commonest[period]
        if name not in _KINDS or (name != "respelled" and _is_all_one(reading, share, cell)):
            return _of_one_value(reading, period, sign, rows)
        now = f"{_KINDS[name]} in {percent(share)} of {rows}"
        if _is_quotable(reading, cell):
            now += f", such as {_quote(reading.values[cell])}"
        usual = reading.known.usual[name]
        before = f"such values in at most {percent(usual)}" if usual else "no such values"
        return Diagnosis(before, now, "unseen_values", share)
    return None


def _is_all_one(reading: Reading, share: float, cell: int) -> bool:
    return reading.shares[cell] >= _NEARLY_ALL * share and _is_quotable(reading, cell)


def _of_one_value(reading: Reading, period: int, sign: Sign, rows: str) -> Diagnosis:
    cell = sign.commonest[period]
    value = _quote(reading.values[cell]) if _is_quotable(reading, cell) else "one value"
    before = f"{value} in {percent(reading.before[cell])}"
    if np.isnan(reading.before[cell]):
        before = f"{_summary_before(reading.known)}, and this value rare or absent"
    now = f"{value} in {percent(reading.shares[cell])} of {rows}"
    return Diagnosis(before, now, "unseen_values", reading.shares[cell])


def _of_other_units(reading: Reading, period: int) -> Diagnosis:
    before = _summary_before(reading.known)
    now = f"median {_quote(quotable_median(reading, period))}"
    sizes = np.exp(np.median([reading.known.log_sizes, reading.log_sizes[period]], axis=1))
    if reading.known.median == 0 and np.isfinite(sizes).all():  # which is zero in any units
        before, now = (f"median size {_two_digits(size)}" for size in sizes)
        return Diagnosis(f"without zeros, {before}", now, "changed_units", 1.0)
    factor = common_factor(reading, period)
    if not np.isnan(factor) and np.isnan(reading.known.swing):  # a season would be part of it
        now += f", with values about {_two_digits(factor)} times as large"
    return Diagnosis(before, now, "changed_units", 1.0)


def _two_digits(number: float) -> str:
    return _quote(float(f"{number:.2g}"))


def _summary_before(known: Known) -> str:
    if not np.isnan(known.median):
        return f"median {_quote(known.median)}"
    if known.shares.empty:
        return "no common value"
    return f"{_quote(known.shares.idxmax())} in {percent(known.shares.max())}"


def _summary_now(reading: Reading, period: int, top: Sign) -> str:
    if reading.tally.is_number and not np.isnan(reading.medians[period]):
        return f"median {_quote(quotable_median(reading, period))}"
    if not _is_quotable(reading, top.commonest[period]):
        return "no common value"
    return f"{_quote(reading.values[top.commonest[period]])} in {percent(top.share[period])}"


def _is_quotable(reading: Reading, cell: int) -> bool:
    return reading.tally.is_shared[reading.tally.code[cell]]


def _quote(value: object) -> str:
    if isinstance(value, str):
        return repr(value if len(value) <= _LONGEST_QUOTE else value[:_LONGEST_QUOTE] + "…")
    assert isinstance(value, float)
    return f"{value:z.15g}" if value.is_integer() else f"{value:.6g}"
