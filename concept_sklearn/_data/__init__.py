"""Containers and dtypes, and binding a graph to columns."""

from ._alignment import (
    are_placeholders,
    check_aligned,
    positions_by_label,
    row_labels,
)
from ._association import as_numbers, associations, is_nominal, opaque_columns
from ._binding import Binding, bind, concept_rows, flat_graph, leaves_not_among, node_frame
from ._by_name import Columns, column_labels, find_columns, select_columns, with_named_columns
from ._census import ROWS_CHANGED, Census
from ._containers import (
    cannot_be_missing,
    column,
    concat_rows,
    copy_rows,
    dense,
    fill_columns,
    hashable,
    is_float_frame,
    is_numeric,
    is_partitioned,
    is_sparse,
    mix,
    null_mask,
    put_columns,
    redraw_columns,
    take_cells,
    take_columns,
    take_rows,
    typical_value,
    with_index_of,
)
from ._frames import as_pandas, dtypes_of
from ._grouping import (
    MISSING,
    Cells,
    Grouping,
    as_groupings,
    attribute_columns,
    combined,
    grouping_of_census,
)
from ._hashing import fingerprint, row_hashes
from ._partitions import Partition, Partitions
from ._privacy import (
    FEWEST_SHARING,
    ModelText,
    blank_columns,
    hide_levels,
    is_widely_shared,
    rare_levels,
    with_levels,
    with_levels_of,
)
from ._restore import NUMBERS, Form, form_of, shares_a_level
from ._sample import (
    Sample,
    as_groups,
    as_offset,
    as_target,
    as_weights,
    log_of_exposure,
    name_of_target,
)
from ._schema import (
    Schema,
    as_rows,
    as_table,
    check_length,
    check_same_columns,
    check_width,
    in_forms,
    index_of,
    labels_of,
    record_columns,
)
from ._types import CorrelationMethod, Labels, Table, TableLike, Vector
