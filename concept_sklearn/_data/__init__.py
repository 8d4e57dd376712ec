"""Containers and dtypes, and binding a graph to columns."""

from ._association import as_numbers, associations, is_nominal
from ._binding import Binding, bind, flat_graph, node_frame
from ._containers import (
    column,
    concat_rows,
    copy_rows,
    dense,
    fill_columns,
    is_numeric,
    mix,
    null_mask,
    redraw_columns,
    take_columns,
    take_rows,
    typical_value,
)
from ._schema import (
    Schema,
    as_table,
    as_target,
    as_weights,
    check_length,
    check_same_columns,
    fingerprint,
    labels_of,
)

__all__ = [
    "Binding",
    "Schema",
    "as_numbers",
    "as_table",
    "as_target",
    "as_weights",
    "associations",
    "bind",
    "check_length",
    "check_same_columns",
    "column",
    "concat_rows",
    "copy_rows",
    "dense",
    "fill_columns",
    "fingerprint",
    "flat_graph",
    "is_nominal",
    "is_numeric",
    "labels_of",
    "mix",
    "node_frame",
    "null_mask",
    "redraw_columns",
    "take_columns",
    "take_rows",
    "typical_value",
]
