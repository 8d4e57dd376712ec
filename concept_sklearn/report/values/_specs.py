"""A report's outputs: what a review keeps of its columns' values, and how later rows compare."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..._data import Binding, Sample, Schema
from ..._evaluation import DRAW_SEED, EDGE_ROWS
from ..._support.errors import Skipped
from ..._support.numbers import ratio, sample_rows
from ..drift import as_texts, columns_of, periods_to_compare, survey_all_rows
from ..spec import Output, Request, Stored
from ._faults import Diagnosis, diagnose
from ._profile import from_frames, learn, to_frames
from ._signs import Reading
from ._tally import Rows, Tally

_ROWS_PER_PERIOD = 2_000  # a share of 2% is then right to 0.3 points


def _draw(request: Request) -> tuple[Sample, Rows]:
    population, periods = request.population, request.breakdowns.periods
    if periods is None:
        sample = population.draw_rows(EDGE_ROWS, None)
        codes, n_periods = np.zeros(sample.n_rows, dtype=int), 1
    else:
        sample, n_periods = request.evaluation.sample, len(periods.labels)
        most = max(EDGE_ROWS, _ROWS_PER_PERIOD * n_periods)
        chosen = sample_rows(sample.n_rows, most, DRAW_SEED)
        sample, codes = sample.take(chosen), population.in_sample(periods).codes[chosen]
    weights = np.ones(sample.n_rows)
    if sample.weights is not None:
        weights = sample.weights / population.weight_unit
    return sample, Rows(codes, n_periods, weights, sample.group_codes())


def _store(request: Request) -> Stored:
    sample, rows = _draw(request)
    bins, evaluation = survey_all_rows(request).input_bins, request.evaluation
    unread = set(evaluation.attributor().model_view.unread_columns(evaluation.sample.X))
    columns = {}
    for j, column in enumerate(columns_of(sample.X)):
        has_too_few = np.isinf(bins.edges[j, 0])
        if j in unread or has_too_few or column.dtype.kind in "mM":  # every night has new dates
            continue
        tally = _tally_for_review(column, rows, is_number=j not in bins.levels)
        if tally.weight.any():
            columns[j] = learn(tally, bins.edges[j])
    return Stored(to_frames(columns), {"n_rows": sample.n_rows})


def _tally_for_review(column: pd.Series, rows: Rows, *, is_number: bool) -> Tally:
    """Numbers that never repeat have no shares to learn, so a few of them will do."""
    step = len(column) // _ROWS_PER_PERIOD
    if is_number and rows.n_periods == 1 and step > 1:
        some = slice(None, None, step)
        tally = Tally.of(column.iloc[some], rows.take(some), is_number=True)
        if tally.count.sum() == len(tally.values) > _ROWS_PER_PERIOD / 2:
            return tally
    return Tally.of(column, rows, is_number=is_number)


VALUE_PROFILE = Output(
    name="value_profile",
    is_table=False,
    needs=["few_columns", "contributions"],
    comes_with=lambda other: "contributions" in other.needs,
    reads_sample=False,
    store=_store,
)


def _compute(request: Request) -> pd.DataFrame | Skipped:
    if request.baseline is None:
        return Skipped("it needs an earlier report, or other rows, as `baseline`.")
    if (stored := request.stored("value_profile")) is None:
        return Skipped("the baseline report holds nothing of its columns' values. Make it again.")
    sample, rows = _draw(request)
    labels, evaluation = periods_to_compare(request).labels, request.evaluation
    n_rows = np.bincount(rows.periods, minlength=rows.n_periods)
    sizes = _effective_sizes(rows)
    reviewed, paths = from_frames(stored.frames), paths_of_columns(evaluation.binding)
    records = []
    for j, column in enumerate(columns_of(sample.X)):
        if (known := reviewed.get(j)) is None:
            continue
        tally = Tally.of(column, rows, is_number=not np.isnan(known.low))
        before = known.look_up(tally.values)[tally.code]
        levels = _fitted_levels(evaluation.state.schema, j)
        diagnoses = diagnose(Reading(tally, known, before), sizes, n_rows, levels)
        for label, count, diagnosis in zip(labels, n_rows, diagnoses, strict=True):
            records.append((paths[j], evaluation.binding.names[j], label, count, *diagnosis))
    return pd.DataFrame(records, columns=["path", "column", "period", "n_rows", *Diagnosis._fields])


def _effective_sizes(rows: Rows) -> np.ndarray:
    weights = np.bincount(rows.periods, rows.weights, rows.n_periods)
    squares = np.bincount(rows.periods, rows.weights**2, rows.n_periods)
    sizes = np.nan_to_num(ratio(weights**2, squares))
    if rows.groups is None:
        return sizes
    # A group's rows share some values, such as a customer's age, but a feed's fault hits any.
    pairs = np.unique(np.column_stack([rows.periods, rows.groups]), axis=0)
    return np.minimum(sizes, np.sqrt(sizes * np.bincount(pairs[:, 0], minlength=rows.n_periods)))


def paths_of_columns(binding: Binding) -> dict[int, str]:
    """A column that several leaves hold gets the first of them."""
    leaves = np.flatnonzero(~binding.is_concept)[::-1]
    return {int(j): binding.paths[leaf] for leaf in leaves for j in binding.columns[leaf]}


def _fitted_levels(schema: Schema, position: int) -> frozenset[str]:
    """A level that the model was fitted with is not new, even if it was too rare to be stored."""
    dtype = schema.forms[position].dtype if schema.forms else None
    if not isinstance(dtype, pd.CategoricalDtype):
        return frozenset()
    return frozenset(as_texts(dtype.categories.to_series())[1])


COLUMN_VALUES = Output(
    name="column_values",
    about="Each column's values against the baseline's, for signs of a broken feed.",
    method="""
    It needs an earlier report, or other rows, as the baseline. It leaves out dates, and columns
    that the model never reads.
    """,
    is_table=False,
    comes_with=lambda other: other.name == "attribution_drift",
    compute=_compute,
    columns={
        "column": "The column of the data.",
        "before": "What the column's values were in the baseline.",
        "now": "What they are in these rows.",
        "fault": "The code of the finding that this would be, if any.",
        "share": "Of the rows that have a value, the share that is at fault.",
        "is_doubtful": "Whether a change in the population, with no fault, would look the same.",
        "is_few_readings": "Whether the rows at fault may share a few real readings, as an hour's "
        "rows share its weather.",
    },
)
