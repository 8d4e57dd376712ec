"""Telling copies of a row, as oversampling or a join makes them, from rows equal by chance."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._data import Sample, Table, column, is_sparse, row_hashes, take_columns, take_rows
from .._task import Task

# Fewer copies move no score by much, and real data sets often have a few.
_LEAST_SHARE = 0.02
_FEWEST_ROWS = 10
# Columns that go together give more equal rows than independent ones would, so this is generous.
_TIMES_CHANCE = 10
# Copying repeats many rows alike. A row far more frequent than the fifth most frequent is a
# common state instead, such as the zeros of all dormant accounts.
_RANK, _TIMES_AS_FREQUENT = 5, 3
_FIRST_COLUMNS = 8
_LARGEST_JOINED_SHARE = 0.2  # of the rows: one default fold


def find_copies(sample: Sample, task: Task) -> np.ndarray | None:
    """Return a number per row that only its copies share, or None if there are few or none.

    Copies within one group do not count, since the group already holds them together.
    """
    if task.kind == "ranking":  # a document may answer many queries
        return None
    if sample.has_label is not None:
        return _copies_among_labelled(sample, task)
    X, n_rows = sample.X, sample.n_rows
    # A few columns tell most rows apart, at a fraction of the cost.
    first_columns = take_columns(X, range(min(_FIRST_COLUMNS, X.shape[1])))
    if pd.Series(row_hashes(first_columns)).duplicated(keep=False).sum() < _FEWEST_ROWS:
        return None
    codes = pd.factorize(row_hashes(X))[0]
    rows = np.arange(n_rows)
    if sample.groups is not None:
        rows = rows[~pd.DataFrame({"row": codes, "group": sample.group_codes()}).duplicated()]
    targets = np.zeros(len(rows), dtype=int)
    if sample.y is not None:
        targets = pd.factorize(row_hashes(pd.DataFrame(sample.y[rows])))[0]
    # The copies of a rare class are few among all rows, and still decide its scores.
    classes = np.zeros_like(targets) if task.classes is None else targets

    is_repeated = np.bincount(codes[rows])[codes[rows]] > 1
    if not _are_many(is_repeated, classes):
        return None
    is_copy = _beyond_chance(take_rows(X, rows), codes[rows])
    if not _are_many(is_copy, classes) or not _share_targets(codes[rows], targets, is_copy):
        return None
    has_copies = np.isin(codes, codes[rows][is_copy])
    return pd.factorize(np.where(has_copies, codes, n_rows + np.arange(n_rows)))[0]


def _copies_among_labelled(sample: Sample, task: Task) -> np.ndarray | None:
    if (found := find_copies(sample.labelled(), task)) is None:
        return None
    copies = sample.n_rows + np.arange(sample.n_rows)
    copies[sample.labelled_rows()] = found
    return pd.factorize(copies)[0]


def independent_groups(sample: Sample, copies: np.ndarray) -> np.ndarray:
    """Return a label per row that copies share. The sample's groups are joined by their copies."""
    groups = sample.group_codes()
    if groups is None:
        return copies
    holds = sparse.csr_array((np.ones(len(groups)), (groups, copies)))
    links = sparse.block_array([[None, holds], [holds.T, None]])
    joined = connected_components(links, directed=False)[1][groups]
    if np.bincount(joined).max() > _LARGEST_JOINED_SHARE * len(joined):
        return groups  # too few would be left to split
    return joined


def _are_many(is_copy: np.ndarray, classes: np.ndarray) -> bool:
    counts = np.bincount(classes, is_copy)
    is_large_share = counts >= _LEAST_SHARE * np.bincount(classes)
    return bool(counts[is_large_share].sum() >= _FEWEST_ROWS)


def _beyond_chance(X: Table, codes: np.ndarray) -> np.ndarray:
    """Return for each row whether it has more equal rows than its values explain."""
    sizes = np.bincount(codes)
    none = np.zeros(len(codes), dtype=bool)
    if len(sizes) < max(_RANK, np.sqrt(len(codes))):  # the columns allow only a few rows
        return none
    n_equal = sizes[codes] - 1
    expected = (len(codes) - 1) * _chances(X)
    is_unusual = _TIMES_CHANCE * expected <= np.maximum(n_equal, 1)
    is_unusual &= sizes[codes] <= _TIMES_AS_FREQUENT * np.sort(sizes)[-_RANK]
    # Among many unusual rows, a few still meet their like.
    if n_equal[is_unusual].sum() < _TIMES_CHANCE * expected[is_unusual].sum():
        return none
    return is_unusual & (n_equal > 0)


def _chances(X: Table) -> np.ndarray:
    """Return the chance of drawing each row, if the columns were independent."""
    n_rows = X.shape[0]
    if is_sparse(X):  # its zeros are nearly certain
        cells = sparse.coo_array(X)
        counts = pd.Series(cells.data).groupby([cells.col, cells.data], dropna=False)
        shares = counts.transform("size").to_numpy() / n_rows
        return np.exp(np.bincount(cells.row, np.log(shares), n_rows))
    chances = np.ones(n_rows)
    for j in range(X.shape[1]):
        values = pd.factorize(row_hashes(column(X, j).to_frame()))[0]
        chances *= np.bincount(values)[values] / n_rows
    return chances


def _share_targets(codes: np.ndarray, targets: np.ndarray, is_copy: np.ndarray) -> bool:
    """Copies share their target too. Rows that are equal by chance often do not."""
    equal_rows_differ = (pd.Series(targets[is_copy]).groupby(codes[is_copy]).nunique() > 1).mean()
    any_rows_differ = 1 - np.sum((np.bincount(targets) / len(targets)) ** 2)
    return bool(_TIMES_CHANCE * equal_rows_differ <= any_rows_differ)
