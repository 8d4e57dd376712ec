"""Gains and slopes with their variances, for all rows or for those of each label."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np
import pandas as pd

from ..._data import Grouping, take_rows
from ..._evaluation import (
    FOLD_DEPENDENCE,
    Accumulator,
    Evaluation,
    Split,
    add_up,
    batches_of_values,
)
from ..._scores import Units
from ..._scores.glm import Rows, choose_loss
from ..._support.errors import Skipped, UndefinedScore, Unsupported
from ..._support.numbers import sample_rows
from ..spec import Request
from ._gains import GainSums, Judge, clustered_variances
from ._slopes import Slopes, fit_slopes

_KINDS_WITHOUT_LOSS = ("anomaly", "quantile", "ranking", "survival")
_MOST_SLOPE_ROWS = 100_000
_FEWEST_SLOPE_ROWS = 1_000
_CONTRIBUTION_CELLS = 2**23  # 64 MB
_DESIGN_CELLS = 2**22  # 32 MB, of which a regression holds a few copies


def loss_name(evaluation: Evaluation) -> str | None:
    """Name the loss in whose units gains are measured, if the model has one."""
    judge = _judge(evaluation)
    return None if isinstance(judge, Skipped) else judge.loss.name


def _judge(evaluation: Evaluation) -> Judge | Skipped:
    def build() -> Judge | Skipped:
        task = evaluation.task
        if task.kind in _KINDS_WITHOUT_LOSS:
            return Skipped(
                "it needs a model that predicts probabilities or means, and this one's task is "
                f"{task.kind!r}. Use the 'ablation' table instead."
            )
        try:
            evaluation.check_labels()
            attributor = evaluation.attributor()
            loss = choose_loss(task, attributor.view.output.link)
            return Judge(task, loss, evaluation.scored_rows().base, attributor.sign)
        except (UndefinedScore, Unsupported) as reason:
            return Skipped(str(reason))

    return evaluation.cached(Judge, build)


def _key(by: Grouping | None) -> Hashable:
    return GainSums, None if by is None else by.name


def skill_accumulators(request: Request, by: Grouping | None = None) -> dict[Hashable, Accumulator]:
    """Cross-fitted rows have none here: they are in memory, and only some may have been scored."""
    judge = _judge(request.evaluation)
    if isinstance(judge, Skipped) or request.evaluation.is_cross_fitted:
        return {}
    return {_key(by): Accumulator("contributions", judge.sums_of, by, reads_y=True)}


def slope_row_limit(evaluation: Evaluation) -> tuple[int, str]:
    """Return the most rows from which slopes are found, with the cause."""
    binding = evaluation.binding
    n_outputs = len(evaluation.attributor().base)
    n_series = len(binding.cut(1)) + n_outputs
    most = min(_CONTRIBUTION_CELLS // len(binding.names), _DESIGN_CELLS // n_series) // n_outputs
    most = int(np.clip(most, _FEWEST_SLOPE_ROWS, _MOST_SLOPE_ROWS))
    n_explained = len(evaluation.explained_rows())
    if n_explained < most:
        return n_explained, "the attribution's evaluation budget"
    return most, "the size of the regressions"


def measure_skill(request: Request, by: Grouping | None = None) -> list[pd.DataFrame] | Skipped:
    """Return a frame per label, with a row per path. It is plain data, and holds no row of X.

    ``gain``, ``slope`` and the model's mean ``loss`` each come with the variance of the estimate.
    The first two have degrees of freedom for Student's t, and ``note`` says why a slope is NaN.
    """
    return request.evaluation.cached((measure_skill, _key(by)), lambda: _measure(request, by))


def _measure(request: Request, by: Grouping | None) -> list[pd.DataFrame] | Skipped:
    evaluation = request.evaluation
    judge = _judge(evaluation)
    if isinstance(judge, Skipped):
        return judge
    binding, scored = evaluation.binding, evaluation.scored_rows()
    split = Split(np.zeros(len(scored.rows), dtype=int), n_labels=1)
    on_rows = None
    if by is not None:
        on_rows = request.population.in_sample(by).on(scored.rows)
        split = Split(on_rows.codes, len(by.labels))

    totals = request.totals
    if evaluation.is_cross_fitted:
        unit = request.population.weight_unit
        batches = batches_of_values(binding, scored.sample, scored.values, unit)
        totals = add_up({_key(by): Accumulator("contributions", judge.sums_of, on_rows)}, batches)
    sums: GainSums = totals[_key(by)]
    gains, losses = sums.gains.mean()[:, :, 0], sums.losses.mean()[:, 0, 0]
    if not np.isfinite(gains[sums.n_rows > 0, 0] + losses[sums.n_rows > 0]).all():
        return Skipped(
            f"the {judge.loss.name} is undefined for some rows: y or the model's prediction lies "
            "outside its range."
        )

    gain_variances = sums.gains.variance_of_mean()[:, :, 0]
    loss_variances = sums.losses.variance_of_mean()[:, 0, 0]
    n_groups, n_effective = sums.n_rows, sums.losses.effective_size()[:, 0, 0]
    if scored.sample.groups is not None:
        clusters, gain_variances, loss_variances = clustered_variances(
            judge, binding, scored.sample, scored.values, split, sums
        )
        n_groups, n_effective = clusters.counts, clusters.effective

    spreads = np.linalg.norm(sums.contributions.spread(), axis=2)  # over the classes
    dependence = FOLD_DEPENDENCE if scored.n_folds > 1 else 1
    frames = []
    for label, (slopes, n_slope_rows) in enumerate(_slopes(evaluation, judge, split)):
        columns = {
            "gain": gains[label],
            "gain_variance": dependence * gain_variances[label],
            "gain_dof": np.maximum(n_effective[label] - 1, 1),
            "slope": slopes.slope,
            "slope_variance": dependence * slopes.variance,
            "slope_dof": slopes.dof,
            "spread": spreads[label],
            "loss": losses[label],
            "loss_variance": dependence * loss_variances[label],
            "n_rows": sums.n_rows[label],
            "n_groups": n_groups[label],
            "n_slope_rows": n_slope_rows,
            "note": slopes.note.tolist(),
        }
        frames.append(pd.DataFrame(columns, index=pd.Index(binding.paths, name="path")))
    return frames


def _slopes(evaluation: Evaluation, judge: Judge, split: Split) -> list[tuple[Slopes, int]]:
    """Return each label's, with the number of rows behind them."""
    binding, scored = evaluation.binding, evaluation.scored_rows()
    most, _ = slope_row_limit(evaluation)
    chosen = sample_rows(len(scored.rows), most, evaluation.seed)
    values = scored.values.take(chosen).collect()
    sample = scored.sample.take(chosen)
    y, start = judge.targets_and_start(sample)

    def fit(label: int) -> tuple[Slopes, int]:
        own = np.flatnonzero(split.codes[chosen] == label)
        if not len(own):
            return Slopes.unknown(len(binding.paths)), 0
        weights = take_rows(sample.weights, own)
        if weights is not None:
            weights = weights / weights.max()
        units = Units(len(own), weights, take_rows(sample.groups, own))
        rows = Rows(judge.loss, y[:, own], start[:, own], units.weights)
        columns = np.empty((*values.shape[1:], len(own)))
        np.multiply(np.moveaxis(values[own], 0, -1), judge.sign, out=columns)
        return fit_slopes(binding, rows, units, columns), len(own)

    return evaluation.workers.threads(fit, list(range(split.n_labels)))
