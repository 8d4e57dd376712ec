"""A model's scores on the rows that it was trained on."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from .._data import Sample
from .._libraries import Link, Predictor
from .._scores import Targets, listed_metrics
from .._support.cluster import off_the_cluster
from .._support.numbers import sample_rows
from .._task import Task
from ._held_out import intact_predictions

_MOST_ROWS = 5_000  # enough for a ROC AUC to about 0.01, and quick for any model


@dataclass(frozen=True)
class TrainingScores:
    n_rows: int
    values: Mapping[str, float]
    """By the name of the metric."""


def score_training_rows(
    model: Predictor, task: Task, sample: Sample, link: Link | None, replaces_start: bool
) -> TrainingScores:
    """Raise ValueError where the rows cannot be scored. ``link`` follows their offset."""
    sample = replace(sample, y=np.asarray(task.targets(sample.targets)))
    if sample.targets.shape[1:] == (1,):
        sample = replace(sample, y=sample.targets[:, 0])
    sample = sample.take(_chosen_rows(sample, task))
    task = task.for_rows(sample.y, link)
    task.check_targets(sample.targets)
    targets = Targets.from_sample(task, sample)
    with off_the_cluster():
        predictions = intact_predictions(model, task, sample, replaces_start)
    values = {}
    for metric in listed_metrics(task, predictions.methods, has_threshold=False):
        if metric.is_score:
            with suppress(ValueError):  # such as an AUC where the rows lack a class
                values[metric.name] = float(metric.estimate(targets, predictions).score)
    return TrainingScores(sample.n_rows, values)


def _chosen_rows(sample: Sample, task: Task) -> np.ndarray:
    rows = np.flatnonzero(sample.has_weight())
    chosen = rows[sample_rows(len(rows), _MOST_ROWS, seed=0)]
    queries = sample.group_codes()
    if task.kind != "ranking" or queries is None:
        return chosen
    # A ranker is scored on whole queries.
    sizes = np.bincount(queries[rows])
    most = max(1, len(sizes) * len(chosen) // len(rows))
    return rows[np.isin(queries[rows], sample_rows(len(sizes), most, seed=0))]
