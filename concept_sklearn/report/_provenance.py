"""What a report records about its rows, model and software."""

from __future__ import annotations

import platform
from functools import cache
from importlib import metadata
from typing import Any

from .._model import ModelView, library_of, wrappers_of
from ._evaluation import Evaluation


def describe(rows: Evaluation, view: ModelView) -> dict[str, Any]:
    binding = rows.fitted.binding
    classes = None if view.classes is None else [_plain(c) for c in view.classes.tolist()]
    fit_rows = "cross-fitted" if rows.is_cross_fitted else "fit rows, frozen model"
    libraries = ["concept-sklearn", "scikit-learn", "numpy", "pandas", "scipy", "numba", "shap"]
    versions = {"python": platform.python_version()} | {name: _version(name) for name in libraries}
    library = library_of(view.final)
    versions.setdefault(library.distribution, library.version())
    meta = {
        "rows": fit_rows if rows.is_fit_rows else "given",
        "n_rows": rows.n_rows,
        "n_features": len(binding.names),
        "weighted": rows.weights is not None,
        "data_hash": rows.fingerprint(),
        "model": " > ".join(type(part).__name__ for part in wrappers_of(view.model)),
        "task": "regression" if classes is None else "binary" if view.is_binary else "multiclass",
        "classes": classes,
        "pos_label": None if classes is None or view.positive is None else classes[view.positive],
        "random_state": rows.fitted.settings.seed,
        "absent_leaves": list(binding.absent),
        "versions": versions,
    }
    if rows.routes:
        meta["attribution"] = rows.fitted.attributor().describe() | {"routes": sorted(rows.routes)}
    return meta


def _plain(label: Any) -> Any:
    return label if isinstance(label, str | int | float) else str(label)


@cache
def _version(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return "unknown"
