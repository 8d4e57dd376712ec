"""What the outputs of a report are declared with. It imports none of them."""

from ._charts import (
    APPENDIX,
    DIRECTION,
    GAPS,
    GROUPS,
    QUALITY,
    QUESTIONS,
    RELIANCE,
    STABILITY,
    TREE,
    WEIGHTS,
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
from ._needs import NEED_MEANINGS, Need, unmet_needs
from ._request import Breakdowns, Comparisons, Request, Stored, once_per_report
from ._scope import Scope
from ._spec import COMMON_COLUMNS, Computed, Output
