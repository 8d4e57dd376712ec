"""Users' words as Plotly text: escaped, shortened and wrapped."""

from __future__ import annotations

import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from .._support.labels import number

_ENTITIES = (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("$", "&#36;"), ("%{", "&#37;{"))
_CONTEXT = 3  # characters kept on either side of where two long names differ


def literal(text: object, most: int | None = None) -> str:
    """Make text that Plotly shows as typed, and not as markup, a template or mathematics."""
    text = str(text)
    if most is not None:
        text = _shortened(text, most)
    for sign, entity in _ENTITIES:
        text = text.replace(sign, entity)
    return text


def with_range(
    value: float, low: float, high: float, write: Callable[[float], str] = number
) -> str:
    """Write a value for a hover, with its interval or band in brackets."""
    return f"{write(value)} ({write(low)} to {write(high)})"


def wrapped(text: str, width: int) -> str:
    """Return literal text in lines, since Plotly breaks none by itself."""
    return "<br>".join(map(literal, textwrap.wrap(text, width, break_on_hyphens=False)))


def short_labels(names: Iterable[object], most: int) -> list[str]:
    """Return literal labels of about ``most`` characters. Names that differ still do."""
    texts = [str(name) for name in names]
    alike = defaultdict(list)
    for text in dict.fromkeys(texts):
        alike[_shortened(text, most)].append(text)
    labels = {}
    for label, group in alike.items():
        if len(group) == 1:
            labels[group[0]] = label
        else:
            labels |= _around_the_difference(group, most)
    counts = Counter(labels.values())
    for text, label in labels.items():
        if counts[label] > 1:
            labels[text] = text  # a long label is better than an ambiguous one
    return [literal(labels[text]) for text in texts]


def _shortened(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    n_last = most // 3
    return f"{text[: most - n_last - 1]}…{text[len(text) - n_last :]}"


def _around_the_difference(texts: list[str], most: int) -> dict[str, str]:
    """Shorten texts that begin and end alike, and keep the part between."""
    start = max(0, _shared_start(texts) - _CONTEXT)
    n_last = max(0, _shared_start([text[::-1] for text in texts]) - _CONTEXT)
    middles = [text[start : len(text) - n_last] for text in texts]
    if len({_shortened(middle, most) for middle in middles}) == len(middles):
        middles = [_shortened(middle, most) for middle in middles]
    labels = {}
    for text, middle in zip(texts, middles, strict=True):
        beginning = _shortened(text[:start], max(most // 3, most - len(middle) - 1))
        labels[text] = beginning + middle + "…" * (n_last > 0)
    return labels


def _shared_start(texts: list[str]) -> int:
    """Count the characters with which all texts begin."""
    for position, letters in enumerate(zip(*texts, strict=False)):
        if len(set(letters)) > 1:
            return position
    return min(map(len, texts))
