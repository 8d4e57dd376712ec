"""Opening the pickles of releases 3a6234b and d6a7bc7, which name private classes.

Each such name resolves to something that only takes attributes. A public object's upgrade then
reads those with ``vars``, and gives today's stored form. No other code knows of these pickles.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping
from contextlib import suppress
from types import ModuleType
from typing import Any

import numpy as np

from ._data import as_groups, take_rows
from ._evaluation import FittedState, offset_of_fit
from ._libraries import wraps_frozen
from ._lineage import one_source_each
from ._model import parameter_in, read_ensemble
from ._support.stored import UPGRADES, State
from ._task import Task, stated_task
from .attribution import Reference, linear_means

_OLD_NAMES = {
    "_data._binding": "Binding",
    "_data._sample": "Sample",
    "_data._schema": "Schema",
    "_dropout": "ConceptDropout",
    "_evaluation._state": "FitDesign FittedState Settings TrainingDigests",
    "_explainer": "ConceptExplainer",
    "_model._adapter": "Function",
    "_model._links": "Link",
    "_model._outputs": "Output",
    "_model._purpose": "Purpose",
    "_model._refit": "Trainer",
    "_model._sources": "Sources",
    "_model._task": "Task",
    "_model._view": "ModelView",
    "_model.libraries._lightgbm": "LightGBMBooster",
    "_model.libraries._statsmodels": "Design Fitted",
    "_model.libraries._xgboost": "XGBoostBooster",
    "_support.cache": "Cache",
    "ablation._conditional": "ConditionalAblation",
    "ablation._context": "Settings",
    "ablation._missing": "MissingAblation",
    "ablation._permutation": "PermutationAblation",
    "ablation._retrain": "RetrainAblation",
    "ablation._shap_marginal": "ShapMarginalAblation",
    "attribution._agnostic": "AgnosticAttribution _SamplingRoute",
    "attribution._attributor": "Attributor",
    "attribution._coalitions": "CoalitionRoute",
    "attribution._concept": "ConceptAttribution _LinearRoute _TreeRoute",
    "attribution._linear": "LinearAttribution LinearRoute _LinearRoute",
    "attribution._mixed": "MixedFeatures",
    "attribution._players": "Players",
    "attribution._tree": "TreeAttribution _EngineRoute _NativeRoute",
    "graph._graph": "ConceptGraph",
    "graph._node": "Node",
    "report._fitted": "FitRows Fitted",
    "report._report": "ConceptReport _Frames",
    "scoring._refit": "_SubjectTo _Within",
    "scoring._scorers": "AblatedScore ImportanceShare",
    "selection._filter": "ConceptFilter",
    "selection._kept": "KeptColumns",
    "selection._selector": "ConceptSelector",
}
_MADE_PUBLIC = {
    ("_model._adapter", "Function"): "FunctionModel",
    ("_model.libraries._statsmodels", "Design"): "StatsmodelsDesign",
    ("_model.libraries._statsmodels", "Fitted"): "StatsmodelsModel",
    ("scoring._refit", "_SubjectTo"): "best_subject_to",
    ("scoring._refit", "_Within"): "best_within",
}
# By a route's old class: its stored kind, and the attributes that it measures from.
_ROUTES = {
    "_EngineRoute": ("tree engine", ""),
    "_NativeRoute": ("native", ""),
    "LinearRoute": ("linear", "mean expected_value"),
    "_LinearRoute": ("linear", "mean expected_value"),
    "_SamplingRoute": ("permutations", "background start turn max_evals"),
    "_TreeRoute": ("concept trees", "codes weights expected_value"),
    "CoalitionRoute": ("coalitions", "background weights start seed max_evals"),
}


class _StandIn:
    """Takes the attributes of a class that is gone, or a named tuple's items."""

    def __new__(cls, *items: object) -> Any:
        return items or super().__new__(cls)


def install(public: Mapping[str, Any]) -> None:
    """Put a class under every old name that has none."""
    for path, names in _OLD_NAMES.items():
        full_path = f"{__package__}.{path}"
        module = sys.modules.setdefault(full_path, ModuleType(full_path))
        for name in names.split():
            exported = public.get(_MADE_PUBLIC.get((path, name), name))
            vars(module).setdefault(name, exported or type(name, (_StandIn,), {}))
    UPGRADES[0] = _upgrade


def _upgrade(cls: type, old: State) -> State:
    new = dict(old)
    lineage = {base.__name__ for base in cls.__mro__ if base.__module__ == __package__}
    if "ImportanceShare" in lineage:
        new.setdefault("net", False)
    if "ConceptExplainer" in lineage:
        new.setdefault("output", None)
    if "ConceptExplainer" in lineage and "_fitted" in old:
        del new["_schema"], new["estimator_"], new["graph_"]
        fitted = _fields(old["_fitted"])
        new["_fitted"] = _fitted(_from_3a6234b(fitted) if "rows" in fitted else fitted)
        new["_awaiting_fit"] = dict(old.get("_awaiting_fit", {}))
    if lineage & {"ConceptDropout", "ConceptSelector"} and "_schema" in old:
        new["_schema"] = _schema(old["_schema"])
    if "ConceptDropout" in lineage and "_schema" in old:
        new["_unread"] = []
    if lineage & {"ConceptFilter", "ConceptSelector"} and "_kept" in old:
        new["_kept"] = _fields(old["_kept"]) | {"schema": _schema(old["_kept"].schema)}
    if lineage & {"FunctionModel", "LightGBMBooster", "StatsmodelsModel", "XGBoostBooster"}:
        new["purpose"] = _fields(old["purpose"])
    if lineage & {"StatsmodelsDesign", "StatsmodelsModel"}:
        new["keeps_constant"] = False
    return new


def _fields(old: Any) -> Any:
    """Return an old object's attributes. What is plain already, or None, stays as it is."""
    return old if old is None or isinstance(old, dict) else dict(vars(old))


def _from_3a6234b(old: State) -> State:
    """Return the attributes that d6a7bc7 has for the same fitted state."""
    model = old["model"]
    task = stated_task(model, vars(old["settings"])["pos_label"])
    # The stored attribution explains what predict returns, unless the model has classes_.
    if task is None or task.kind == "anomaly":
        task = Task("regression")
    new: State = old | {"task": task, "design": {}, "sample": None, "trainer": None}
    new |= {"kept_attributor": old["_attributor"], "attribution_failure": old["_failure"]}
    if (rows := _fields(old["rows"])) is not None:
        # Groups and offsets were kept only among the parameters for refits.
        X, params = rows["X"], rows["params"]
        groups = as_groups(parameter_in(params, ["groups"]), X)
        offset, offset_use = offset_of_fit(params, model, X.shape[0])
        new["design"] = {"offset": offset_use, "has_groups": groups is not None}
        new["sample"] = {"X": X, "y": rows["y"], "weights": rows["weights"]}
        new["sample"] |= {"groups": groups, "offset": offset}
        if not wraps_frozen(model):
            new["trainer"] = {"estimator": old["estimator"], "params": params}
    return new


def _fitted(old: State) -> State:
    plain = ("model", "witness", "attribution_failure", "target_name", "pickles_rows")
    new = {name: old[name] for name in plain if name in old}
    new |= {
        name: _fields(old[name]) for name in ("task", "settings", "design", "sample", "trainer")
    }
    binding, digests = vars(old["binding"]), old.get("training_digests")
    nodes = zip(binding["graph"].nodes, binding["columns"], strict=True)
    matches = [(node.column, found.tolist()) for node, found in nodes if node.column is not None]
    new |= {
        "binding": {"graph": binding["graph"], "names": binding["names"], "matches": matches},
        "schema": _schema(old["schema"]),
        "sketch": None if digests is None else {"digests": list(digests)},
        "attributor": _attributor(_fields(old["kept_attributor"])),
    }
    if new["attributor"] is None and new["sample"] is not None:
        # This calls the model, which may raise anything. The pickle must open all the same, and
        # whoever then asks for contributions meets the error.
        with suppress(Exception):
            new["attributor"] = _with_real_background(FittedState.from_stored(new))
    return new


def _with_real_background(state: FittedState) -> State | None:
    """Set up the attribution of an explainer that was pickled with its rows, as it would have.

    It would have drawn real rows as its background. None if it draws none.
    """
    assert state.sample is not None
    X, weights, seed = state.sample.X, state.sample.weights, state.settings.seed
    method: Any = state.settings.attribution
    if getattr(method, "background", None) is not None:
        return None
    attributor = state.settings.attributor(state.view(X), state.sample, state.binding)
    if attributor.method not in ("agnostic", "concept"):
        return None

    view, stored, rng = attributor.view, attributor.to_stored(), np.random.default_rng(seed)
    (route,) = stored["routes"]
    size = getattr(method, "background_size", 64) or 100
    if attributor.method == "agnostic":
        if weights is None:
            rows = np.sort(rng.choice(X.shape[0], min(size, X.shape[0]), replace=False))
        else:
            rows = np.sort(rng.choice(X.shape[0], size, p=weights / weights.sum()))
        shares = np.full(len(rows), 1 / len(rows))
        route["turn"] = np.array([rng.permutation(X.shape[1]) for _ in rows])
    else:
        rows, shares = _concept_draw(np.ones(X.shape[0]) if weights is None else weights, size, rng)
        shares = shares / shares.sum()

    background = take_rows(X, rows)
    start = view.raw(background).astype(float)
    stored["base"] = shares @ start
    measures = {"background": background, "start": start, "weights": shares}
    measures |= {"expected_value": stored["base"], "n_background": len(rows)}
    if "codes" in route:
        route["codes"] = read_ensemble(view).encode(view.encode(background))
    if "mean" in route:
        route["mean"], _ = linear_means(view, Reference(background, shares, binding=state.binding))
    route |= {name: value for name, value in measures.items() if name in route}
    return stored


def _concept_draw(
    weights: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    rows = np.flatnonzero(weights)
    if len(rows) <= size:
        return rows, weights[rows]
    if np.ptp(weights[rows]) == 0:
        return np.sort(rng.choice(rows, size, replace=False)), np.ones(size)
    return np.unique(rng.choice(rows, size, p=weights[rows] / weights.sum()), return_counts=True)


def _schema(schema: object) -> State:
    old = _fields(schema)
    sparse_type, backend = old["sparse_type"], old["backend"]
    return old | {
        "sparse_type": None if sparse_type is None else sparse_type.__name__,
        "backend": None if backend is None else backend.value,
    }


def _attributor(old: State | None) -> State | None:
    if old is None:
        return None
    routes = []
    for route in old["routes"]:
        kind, names = _ROUTES[type(route).__name__]
        if "n_background" in vars(route):
            kind, names = "concept linear", f"{names} n_background"
        routes.append({"kind": kind} | {name: vars(route)[name] for name in names.split()})
    view = old.get("model_view", old["view"])
    return {
        "view": _view(vars(view)),
        "explains_probability": old["view"] is not view,
        "method": old["method"],
        "routes": routes,
        "base": old["base"],
        "step": old["step"],
        "rejected": old["rejected"],
        "mixed": _fields(old.get("mixed")),
    }


def _view(old: State) -> State:
    output, sources = _fields(old["output"]), old["sources"]
    output["link"] = _fields(output["link"])
    output["float_type"] = output["float_type"].__name__ if "float_type" in output else "float64"
    if hasattr(sources, "shape"):  # in 3a6234b, the position of each feature's one source
        sources = {"reads": one_source_each(sources, old["n_columns"])}
    elif sources is not None:
        sources = {name: vars(sources)[name] for name in ("reads", "mixing_steps")}
    new = {name: old[name] for name in ("n_columns", "untraceable", "derived_methods")}
    return new | {
        "is_opened": old["final"] is not old["model"],
        "output": output,
        "sources": sources,
    }
