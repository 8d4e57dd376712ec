"""Comparing rows with a baseline: the profile that a report keeps, and how it is measured."""

from ._measuring import Survey, group_stats
from ._stored import PROFILE_OUTPUT, Baseline, check_is_comparable

__all__ = ["PROFILE_OUTPUT", "Baseline", "Survey", "check_is_comparable", "group_stats"]
