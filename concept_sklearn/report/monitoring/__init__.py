"""Comparing rows with a baseline: the profile that a report keeps, and how it is measured."""

from ._measuring import Survey, group_stats
from ._stored import FRAMES, NO_PROFILE, PROFILE, Baseline

__all__ = ["FRAMES", "NO_PROFILE", "PROFILE", "Baseline", "Survey", "group_stats"]
