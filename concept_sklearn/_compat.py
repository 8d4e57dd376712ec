"""Aliases and migrations that let pickles of released versions open.

A pickle names each class by its module, and restores attributes by name. `install` puts a class
back under every old name. Only the first layout, of release 3a6234b, needs any.
"""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

from ._data import Sample, as_groups
from ._evaluation import FitDesign, FittedState, Settings, offset_of_fit
from ._libraries import wraps_frozen
from ._lineage import Sources, one_source_each
from ._model import ModelView, Trainer, parameter_in
from ._task import Task, stated_task
from .attribution import LinearRoute


class _FitRows:
    """The first layout's copy of what was given to ``fit``. `_Fitted` takes it apart."""


class _Fitted:
    """Turns into a `FittedState` as it is unpickled."""

    def __setstate__(self, old: dict[str, Any]) -> None:
        model, settings, attributor = old["model"], old["settings"], old["_attributor"]
        task = stated_task(model, settings.pos_label)
        # The stored attribution explains what predict returns, unless the model has classes_.
        if task is None or task.kind == "anomaly":
            task = Task("regression")
        if attributor is not None:
            _migrate_view(attributor.view, task)
            attributor.model_view = attributor.view
        sample = trainer = None
        design = FitDesign()
        if (rows := old["rows"]) is not None:
            # The first layout kept groups and offsets only among the parameters for refits.
            groups = as_groups(parameter_in(rows.params, ["groups"]), rows.X)
            offset, offset_use = offset_of_fit(rows.params, model, rows.X.shape[0])
            design = FitDesign(offset_use, has_groups=groups is not None)
            sample = Sample(rows.X, rows.y, rows.weights, groups, offset)
            if not wraps_frozen(model):
                trainer = Trainer(old["estimator"], rows.params)
        state = FittedState(
            model=model,
            task=task,
            binding=old["binding"],
            schema=old["schema"],
            settings=settings,
            sample=sample,
            trainer=trainer,
            design=design,
            pickles_rows=old["pickles_rows"],
        )
        vars(self).update(
            vars(state), kept_attributor=attributor, attribution_failure=old["_failure"]
        )
        self.__class__ = FittedState  # type: ignore[assignment]


def _migrate_view(view: ModelView, task: Task) -> None:
    """Change it in place, since the attributor's routes hold the same view."""
    attributes = vars(view)
    for name in ("classes", "is_binary", "positive", "methods"):
        del attributes[name]
    attributes["task"] = task
    if attributes["sources"] is not None:  # each feature had one source, given by its position
        attributes["sources"] = Sources(one_source_each(attributes["sources"], view.n_columns))


_ALIASES: dict[tuple[str, str], type] = {
    ("report._fitted", "Fitted"): _Fitted,
    ("report._fitted", "FitRows"): _FitRows,
    ("ablation._context", "Settings"): Settings,
    ("attribution._linear", "_LinearRoute"): LinearRoute,
}


def install() -> None:
    for (module_path, name), replacement in _ALIASES.items():
        full_path = f"{__package__}.{module_path}"
        module = sys.modules.setdefault(full_path, ModuleType(full_path))
        setattr(module, name, replacement)
