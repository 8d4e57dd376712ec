"""What ``review`` leaves for ``check``: its options, and the explainer without its model.

It is the explainer's stored state, as JSON, so it has no real row and nothing in it is run.
"""

from __future__ import annotations

import datetime
import json
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

from .._explainer import ConceptExplainer
from ..attribution import (
    AgnosticAttribution,
    ConceptAttribution,
    LinearAttribution,
    TreeAttribution,
)
from ..graph import ConceptGraph
from ..report import ConceptReport, contents_of

DETAIL = "command_line"
"""Its name among a report's details, which loading and saving keep."""
_CLASSES = {
    kind.__name__: kind
    for kind in (
        ConceptExplainer,
        ConceptGraph,
        AgnosticAttribution,
        ConceptAttribution,
        LinearAttribution,
        TreeAttribution,
    )
}
# The cells that JSON lacks, with the function that reads each from its text.
_CELLS: dict[type, Any] = {
    pd.Timestamp: pd.Timestamp,
    datetime.datetime: datetime.datetime.fromisoformat,
    datetime.date: datetime.date.fromisoformat,
    datetime.time: datetime.time.fromisoformat,
    Decimal: Decimal,
    type(pd.NA): lambda text: pd.NA,
    type(pd.NaT): lambda text: pd.NaT,
}


def make_handover(explainer: ConceptExplainer, options: dict[str, Any]) -> pd.DataFrame:
    texts = {"options": json.dumps(options), "explainer": json.dumps(_encode(explainer))}
    return pd.Series(texts).to_frame("json")


def read_options(review: ConceptReport) -> dict[str, Any]:
    return _read(review, "options")


def read_explainer(review: ConceptReport, model: FrozenEstimator) -> ConceptExplainer:
    return _decode(_read(review, "explainer"), model)


def _read(review: ConceptReport, part: str) -> Any:
    details = contents_of(review).details
    if DETAIL not in details:
        raise ValueError(
            "The report in --against was not written by `concept-sklearn review`, so it lacks what "
            "the explainer measures from. Use that command, or explainer.check in Python."
        )
    return json.loads(details[DETAIL].at[part, "json"])


def _encode(value: Any) -> Any:
    """Return a plain value as it is, and any other as a list that starts with its kind."""
    if isinstance(value, np.generic):
        return ["scalar", _encode(np.asarray(value))]
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, FrozenEstimator):
        return ["model"]
    if isinstance(value, np.ndarray):
        cells = value.astype(np.int64) if value.dtype.kind in "mM" else value
        return ["array", value.dtype.str, value.shape, *map(_encode, cells.ravel().tolist())]
    if isinstance(value, np.dtype):
        return ["dtype", value.str]
    if type(value) is dict:
        return ["dict", *map(_encode, value.items())]
    if type(value) in (list, tuple):
        return [type(value).__name__, *map(_encode, value)]
    if type(value) in _CLASSES.values():
        return ["object", type(value).__name__, _encode(value.__getstate__())]
    if type(value) in _CELLS:
        return ["cell", type(value).__name__, str(value)]
    raise TypeError(f"A review cannot store a {type(value).__name__}. Make such cells text.")


def _decode(value: Any, model: FrozenEstimator) -> Any:
    if not isinstance(value, list):
        return value

    def each(items: list) -> list:
        return [_decode(item, model) for item in items]

    match value:
        case ["model"]:
            return model
        case ["scalar", array]:
            return _decode(array, model)[()]
        case ["array", dtype, shape, *cells]:
            return np.fromiter(each(cells), object, len(cells)).astype(dtype).reshape(shape)
        case ["dtype", name]:
            return np.dtype(name)
        case ["dict", *items]:
            return dict(each(items))
        case ["list", *items]:
            return each(items)
        case ["tuple", *items]:
            return tuple(each(items))
        case ["object", name, state] if name in _CLASSES:
            result: Any = object.__new__(_CLASSES[name])
            result.__setstate__(_decode(state, model))
            return result
        case ["cell", name, text]:
            return {kind.__name__: read for kind, read in _CELLS.items()}[name](text)
    raise ValueError("The review is damaged, or from a later release. Upgrade concept_sklearn.")
