"""What the outputs of a report are declared with. It imports none of them."""

from ._charts import (
    DETAIL_CHARTS,
    DETAIL_NEEDS,
    DIRECTION,
    DIRECTION_CHART,
    GAPS,
    RELIANCE,
    SECTIONS,
    TREE,
    Chart,
    Draw,
    each_class,
    noted,
    of_table,
    positive_class,
    scale_by_class,
    scale_of_one_output,
    scale_over_classes,
    toward_pos_label,
)
from ._request import Breakdowns, Request
from ._scope import Scope
from ._spec import Computed, Need, TableSpec

__all__ = [
    "DETAIL_CHARTS",
    "DETAIL_NEEDS",
    "DIRECTION",
    "DIRECTION_CHART",
    "GAPS",
    "RELIANCE",
    "SECTIONS",
    "TREE",
    "Breakdowns",
    "Chart",
    "Computed",
    "Draw",
    "Need",
    "Request",
    "Scope",
    "TableSpec",
    "each_class",
    "noted",
    "of_table",
    "positive_class",
    "scale_by_class",
    "scale_of_one_output",
    "scale_over_classes",
    "toward_pos_label",
]
