"""Contributions for each row, which `transform`, `explain` and `reasons` hand to the user."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data import Table, fingerprint
from .._libraries import Link
from .._support.cache import Cache
from .._support.parallel import Workers
from ..attribution import Contributions
from ._state import FittedState

_MOST_REFERENCES = 16  # whose mean is remembered, such as one per product


@dataclass(frozen=True)
class RowExplainer:
    """Its methods take rows that are already in the form which the model was fitted on."""

    state: FittedState
    workers: Workers

    def contributions(self, X: Table, level: int | None = None) -> Contributions:
        return Contributions.of_model(self.state.attributor(), X, self.workers, level=level)

    def mean_contributions(self, X: Table) -> np.ndarray:
        """Remembered by the rows' content: a service passes the same ones on every call."""

        def compute() -> np.ndarray:
            values = self.contributions(X)
            return np.sum([block.sum(axis=0) for _, block in values], axis=0) / values.shape[0]

        means = self.state.cache.get("mean contributions", Cache)
        return means.get(fingerprint(X, None), compute, keep=_MOST_REFERENCES)

    def node_values(self, X: Table, nodes: np.ndarray) -> np.ndarray:
        """Return (rows, nodes x outputs)."""
        binding = self.state.binding
        values = self.contributions(X, level=int(binding.depths[nodes].max()))
        return values.collect(lambda block: binding.roll_up(block, nodes).reshape(len(block), -1))

    def describe_output(self) -> dict[str, Any]:
        """Return what a figure needs to know of the output that contributions add up to."""
        attributor, task = self.state.attributor(), self.state.task
        described = {
            "expected_value": np.squeeze(attributor.expected_value).tolist(),
            "scale": attributor.scale,
        }
        if task.classes is not None and task.is_binary:
            described["pos_label"] = task.classes.tolist()[task.positive]
        link = attributor.view.output.link
        if link in (Link("softmax"), Link("normalised sigmoid")):
            described["link"] = link.name
        return described
