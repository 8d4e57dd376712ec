"""Each row's fall in loss, divided among the columns in proportion to their contributions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._data import Binding, Sample
from ..._evaluation import Batch, Split, Sums
from ..._scores.glm import Loss, encode_targets
from ..._task import Task
from ...attribution import Contributions
from ...metrics import Clusters, Moments

# A move this small beside the output's terms changes the loss by little more than its rounding.
_NO_MOVE = 1e-6


@dataclass(frozen=True)
class GainSums(Sums):
    n_rows: np.ndarray
    gains: Moments
    losses: Moments
    contributions: Moments


@dataclass(frozen=True)
class Judge:
    """Sets contributions against labels. It goes to the workers that read partitions."""

    task: Task
    loss: Loss
    base: np.ndarray
    """The output before any contribution or offset. Like an offset, it points toward class 1."""
    sign: int
    """Turns contributions toward class 1."""

    def targets_and_start(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """Return both as (outputs, rows)."""
        y = encode_targets(self.task, sample.targets)
        start = np.broadcast_to(self.base[:, None], y.shape)
        if sample.offset is not None:
            start = start + sample.offset.T
        return y, start

    @np.errstate(all="ignore")  # a loss that is undefined shows in the sums
    def rates(self, sample: Sample, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the fall in loss per unit of contribution (rows, outputs), and the rows' loss."""
        y, start = self.targets_and_start(sample)
        move = self.sign * values.sum(axis=1).T
        loss = self.loss.per_row(y, start + move)
        rate = self.loss.mean_descent(y, start, move)
        # What the integral misses of the true fall is made up along the move, so that gains add up.
        missed = self.loss.per_row(y, start) - loss - (rate * move).sum(axis=0)
        length = np.linalg.norm(move, axis=0)
        terms = np.abs(start).sum(axis=0) + np.abs(values).sum(axis=(1, 2))
        rate = rate + np.where(length > _NO_MOVE * terms, missed / length**2, 0) * move
        return self.sign * rate.T, loss

    @np.errstate(all="ignore")
    def sums_of(self, batch: Batch, split: Split) -> GainSums:
        rates, loss = self.rates(batch.sample, batch.values)
        return GainSums(
            np.bincount(split.codes, minlength=split.n_labels),
            Moments.of(_gains(batch.per_node, rates), batch.weights, split),
            Moments.of(loss[:, None, None], batch.weights, split),
            Moments.of(batch.per_node, batch.weights, split),
        )


def _gains(values: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """Return (rows, series, 1), for contributions (rows, series, outputs)."""
    return np.einsum("rso,ro->rs", values, rates)[:, :, None]


def clustered_variances(
    judge: Judge,
    binding: Binding,
    sample: Sample,
    values: Contributions,
    split: Split,
    sums: GainSums,
) -> tuple[Clusters, np.ndarray, np.ndarray]:
    """For rows in groups, return the variances of the gains (labels, nodes) and of the loss."""
    losses = np.empty((sample.n_rows, 1, 1))

    def read() -> Iterator[tuple[slice, np.ndarray]]:
        for rows, block in values:
            rates, losses[rows, 0, 0] = judge.rates(sample.take(rows), block)
            yield rows, _gains(block, rates)

    per_column = Contributions(
        (*values.shape[:2], 1), read, weights=values.weights, groups=values.groups
    )
    clusters = Clusters(per_column, split.codes, split.n_labels)
    influences = clusters.influences(binding, binding.roll_up, sums.gains.mean())
    of_gains = np.concatenate([clusters.variance(each) for _, each in influences], axis=1)

    residuals = (losses - sums.losses.mean()[split.codes])[:, 0, 0]
    per_cell = np.bincount(clusters.cell_of_row, clusters.weights * residuals)
    with np.errstate(all="ignore"):  # a label's only cluster, which has no variance anyway
        of_loss = clusters.variance(per_cell / np.sqrt(1 - clusters.share))
    return clusters, of_gains[:, :, 0], of_loss
