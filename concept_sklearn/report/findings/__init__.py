"""Plain sentences about what stands out in a report's tables."""

from ._find import checks, find
from ._limits import Limits

__all__ = ["Limits", "checks", "find"]
