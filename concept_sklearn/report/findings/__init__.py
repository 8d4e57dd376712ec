"""Plain sentences about what stands out in a report's tables."""

from ._find import LIMITS, RULES, changed_limits, checks, find
