"""What rules for findings are made of. The catalogue of rules is in `findings`."""

from ._facts import (
    IDLE_SHARE,
    MOST_LISTED,
    SIGNIFICANCE,
    Facts,
    Finding,
    Limit,
    Size,
    has_few_events,
    in_a_sentence,
    is_significant,
    shared_by_rules,
    worst,
)
from ._paths import is_below, is_within, widest
from ._rule import Rule, needs_comparison, needs_drops, needs_table, rule
from ._runs import dated, finding_over_periods
