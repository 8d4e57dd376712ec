"""How the contributions and inputs of some rows are spread: all that drift needs of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._data import Binding
from .._support.numbers import ratio
from ._bins import N_BINS, InputSums
from ._by_group import Groups, GroupStats
from ._missing import MissingSums


@dataclass(frozen=True)
class InputProfile:
    shares: sparse.csr_array
    """(labels, columns x bins), among the rows that have a value."""
    sizes: np.ndarray
    """(labels, columns): the effective number of those rows. NaN if the column has no bins."""
    missing_rate: np.ndarray
    """(labels, nodes)"""
    n_independent: np.ndarray
    """Per label, the effective number of rows, or of clusters."""


@dataclass(frozen=True)
class Profile:
    """One entry per label, such as a period. Unless stated, arrays are (labels, nodes, outputs)."""

    groups: Groups
    importance: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    shares: sparse.csr_array
    """(labels, nodes x outputs x bins)"""
    size: np.ndarray
    """Per label, the effective number of rows."""
    n_independent: np.ndarray
    """The same, or if the rows come in clusters the effective number of those."""
    inputs: InputProfile | None = None

    @classmethod
    def of(
        cls, stats: GroupStats, per_bin: sparse.csr_array, inputs: InputProfile | None = None
    ) -> Profile:
        moments = stats.moments
        size = moments.effective_size().ravel()
        scale = np.nan_to_num(ratio(1, moments.total_weight.ravel()))
        return cls(
            groups=stats.groups,
            importance=stats.importance,
            mean=stats.mean,
            spread=moments.spread(),
            shares=sparse.csr_array(sparse.diags_array(scale) @ per_bin),
            size=size,
            n_independent=size if stats.clusters is None else stats.clusters.effective,
            inputs=inputs,
        )

    def after(self, baseline: Profile) -> Profile:
        """Return the baseline's labels, then these."""
        assert self.inputs is not None and baseline.inputs is not None
        first, second = baseline.groups, self.groups
        n_clusters = None
        if first.n_clusters is not None or second.n_clusters is not None:
            counts = [g.n_rows if g.n_clusters is None else g.n_clusters for g in (first, second)]
            n_clusters = np.concatenate(counts)
        groups = Groups(
            second.attribute,
            [*first.labels, *second.labels],
            np.concatenate([first.n_rows, second.n_rows]),
            n_clusters,
        )
        inputs = InputProfile(**_stacked(vars(baseline.inputs), vars(self.inputs)))
        return Profile(groups=groups, inputs=inputs, **_stacked(vars(baseline), vars(self)))


def _stacked(first: Mapping[str, object], second: Mapping[str, object]) -> dict:
    """Return the arrays among these fields, with the second's labels after the first's."""
    stacked = {}
    for name, top in first.items():
        if isinstance(top, np.ndarray):
            stacked[name] = np.concatenate([top, np.asarray(second[name])])
        elif sparse.issparse(top):
            stacked[name] = sparse.vstack([top, second[name]], format="csr")
    return stacked


def input_profile(
    binding: Binding,
    has_bins: np.ndarray,
    sums: InputSums,
    missing: MissingSums,
    n_clusters: np.ndarray | None,
) -> InputProfile:
    """``n_clusters`` is each label's effective number of them."""
    cells = sparse.coo_array(sums.per_bin)
    where = cells.row, cells.col // N_BINS
    present = np.zeros(sums.squares.shape)
    np.add.at(present, where, cells.data)
    shares = (cells.data / present[where], (cells.row, cells.col))
    return InputProfile(
        shares=sparse.csr_array(shares, shape=cells.shape),
        sizes=np.where(has_bins, ratio(present**2, sums.squares), np.nan),
        missing_rate=missing.cell_rates(binding),
        n_independent=missing.effective_size() if n_clusters is None else n_clusters,
    )


def shares_of(shares: sparse.csr_array, label: int) -> np.ndarray:
    """Return one label's shares as (series, bins)."""
    return shares[[label]].toarray().reshape(-1, N_BINS)
