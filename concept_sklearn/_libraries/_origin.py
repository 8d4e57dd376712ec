"""Where a class or a method comes from, told by names, so that no library need be imported."""

from __future__ import annotations


def package_of(code: object) -> str:
    """Return the top-level package that defines a class or a function. Empty if it names none."""
    module = getattr(code, "__module__", None) or ""
    return module.partition(".")[0]


def is_a(value: object, class_name: str) -> bool:
    """As ``isinstance``, for a class that is given by its name."""
    return any(cls.__name__ == class_name for cls in type(value).__mro__)


OUR_PACKAGE = __name__.partition(".")[0]
