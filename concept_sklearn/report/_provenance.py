"""What a report records about its rows, model and software."""

from __future__ import annotations

import platform
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from .._data import Grouping
from .._evaluation import Evaluation
from .._libraries import Adapter, library_of, name_of_part, wrappers_of
from .._support.identity import parameters_text, stated_parameters

_LIBRARIES = ("concept-sklearn", "scikit-learn", "numpy", "pandas", "scipy", "numba", "shap")


def describe(evaluation: Evaluation) -> dict[str, Any]:
    task, binding = evaluation.task, evaluation.binding
    chain = wrappers_of(evaluation.state.model)
    classes = pos_label = None
    if task.classes is not None:
        classes = [plain_label(label) for label in task.classes.tolist()]
        pos_label = None if task.positive is None else classes[task.positive]
    versions = {"python": platform.python_version()} | {name: _version(name) for name in _LIBRARIES}
    library = library_of(chain[-1])
    versions.setdefault(library.distribution, library.version())
    groups = evaluation.sample.group_codes()
    meta: dict[str, Any] = {
        "rows": evaluation.origin,
        "n_rows": evaluation.sample.n_rows,
        "n_features": len(binding.names),
        "weighted": evaluation.sample.weights is not None,
        "n_groups": None if groups is None else int(groups.max()) + 1,
        "has_offset": evaluation.sample.offset is not None,
        "data_hash": evaluation.fingerprint(),
        "model": _model_name(chain),
        "parameters": _parameters(chain, [*binding.names, *(classes or [])]),
        "target": evaluation.target_name,
        "date": datetime.now(UTC).date().isoformat(),
        "task": task.kind,
        "quantile": task.quantile,
        "output": task.output,
        "classes": classes,
        "pos_label": pos_label,
        "random_state": evaluation.seed,
        "absent_leaves": evaluation.leaves_not_found(),
        "versions": versions,
    }
    if probed := evaluation.probed_steps():
        meta["probed_steps"] = probed
    if evaluation.attribution_routes:
        routes = {"routes": sorted(evaluation.attribution_routes)}
        meta["attribution"] = evaluation.attributor().describe() | routes
    return meta


def _model_name(chain: Sequence[BaseEstimator]) -> str:
    """Name a model and the wrappers that its user put around it."""
    frozen = [k for k, part in enumerate(chain) if isinstance(part, FrozenEstimator)]
    if frozen and isinstance(chain[-1], Adapter):
        # The innermost FrozenEstimator is then ours, and so is any pipeline inside it.
        chain = [*chain[: frozen[-1]], chain[-1]]
    return " > ".join(map(name_of_part, chain))


def _parameters(chain: Sequence[BaseEstimator], names: list[Any]) -> dict[str, dict[str, str]]:
    """Return the parameters of a model and of each wrapper around it, by the part's name."""
    described: dict[str, dict[str, str]] = {}
    for part in chain:
        if isinstance(part, Adapter):  # its parameters are ours, not the model's
            continue
        parameters = stated_parameters(part)
        if isinstance(part, Pipeline):
            parameters = dict(part.steps[:-1])
        if part is not chain[-1]:
            parameters.pop("estimator", None)  # it has an entry of its own
        name = name_of_part(part)
        while name in described:
            name += " (inner)"
        if parameters:
            described[name] = parameters_text(parameters, part, names, is_key=False)
    return described


def notes_on_bands(groupings: Sequence[Grouping]) -> list[str]:
    """Name the attributes that were cut into bands, since codes can pass for a measurement."""
    names = dict.fromkeys(grouping.name for grouping in groupings if grouping.tops)
    return [
        f"{name!r} has many distinct numbers, so it was cut at its quartiles. If they are codes, "
        "pass them as a category or as text to compare each one."
        for name in names
    ]


def notes_on_hidden_labels(groupings: Sequence[Grouping]) -> list[str]:
    names = dict.fromkeys(grouping.name for grouping in groupings if grouping.n_hidden)
    return [
        f"Labels of {name!r} that fewer than ten rows or groups share may name a person. They "
        "read '(rare 1)' and so on, in the order of the labels."
        for name in names
    ]


def plain_label(label: object) -> str | int | float:
    return label if isinstance(label, str | int | float) else str(label)


@cache
def _version(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return "unknown"
