"""Plain sentences about what stands out in a report's tables, and a night's status."""

from ._find import LIMITS, RULES, Result, run_rules, signed_limits
from ._standing import known_records
from ._verdict import Verdict, judge
