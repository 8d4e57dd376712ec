"""Plain sentences about what stands out in a report's tables."""

from ._find import find

__all__ = ["find"]
