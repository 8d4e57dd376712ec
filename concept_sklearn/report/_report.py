"""The public report class."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from .._data import node_frame
from .._support.messages import unknown
from ..graph import ConceptGraph
from ._summary import as_text, headline, summarise


class _Frames(Mapping[str, pd.DataFrame]):
    """A mapping that hands out copies, so that no reader changes what the next one sees."""

    def __init__(self, frames: Mapping[str, pd.DataFrame], reasons: Mapping[str, str]) -> None:
        self._frames, self._reasons = dict(frames), reasons

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name in self._frames:
            return self._frames[name].copy()
        if name in self._reasons:
            raise KeyError(f"This report has no {name!r} table: {self._reasons[name]}")
        raise KeyError(unknown("table", name, self._frames))

    def __contains__(self, name: object) -> bool:
        return name in self._frames

    def __iter__(self) -> Iterator[str]:
        return iter(self._frames)

    def __len__(self) -> int:
        return len(self._frames)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, _Frames)
            and list(self) == list(other)
            and all(frame.equals(other._frames[name]) for name, frame in self._frames.items())
        )

    def __repr__(self) -> str:
        return f"<frames: {', '.join(self)}>"


class ConceptReport(_Frames):
    """A read-only mapping of path-indexed tables, made by `ConceptExplainer.report`.

    Tables are also attributes: ``report.ablation`` is ``report["ablation"]``. A report holds no
    rows and no model.
    """

    def __init__(
        self,
        graph: ConceptGraph,
        tables: Mapping[str, pd.DataFrame],
        matrices: Mapping[str, pd.DataFrame],
        meta: dict[str, Any],
    ) -> None:
        super().__init__(tables, meta["skipped"])
        self._graph, self._meta = graph, meta
        self._matrices = _Frames(matrices, meta["skipped"])

    @property
    def graph(self) -> ConceptGraph:
        """The graph, with an ``(unassigned)`` concept if some columns were outside it."""
        return self._graph

    @property
    def matrices(self) -> Mapping[str, pd.DataFrame]:
        """Square frames: by column under a table's name, by concept under ``<name>_concepts``."""
        return self._matrices

    @property
    def meta(self) -> dict[str, Any]:
        """How the numbers were made: rows, model, seed, methods, sampling and versions."""
        return copy.deepcopy(self._meta)

    def summary(self) -> pd.DataFrame:
        """Join the headline columns per node. Drops are the first strategy's and scorer's."""
        return summarise(node_frame(self._graph), self._frames)

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError as error:
            raise AttributeError(error.args[0]) from None

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise AttributeError("A ConceptReport is read-only.")
        super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __repr__(self) -> str:
        return f"ConceptReport: {headline(self._meta)}\n\n{as_text(self.summary())}"
