"""Choosing an attribution method, and holding it to the model's own output."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data import Binding, Schema, Table, take_rows
from .._libraries import Predictor, agrees, has_own_code, typical_size
from .._model import ModelView, has_trees, is_linear
from .._support.errors import Skipped, Unsupported, reason_to_record
from .._support.jit import failure_of
from .._support.messages import listed, unknown
from .._support.numbers import blocks, sample_rows
from .._support.parallel import Workers
from .._support.stored import State
from .._task import Task, predictions_of
from ._agnostic import AgnosticAttribution, SamplingRoute
from ._base import BLOCK_CELLS, BaseAttribution, Reference, Route, Trial
from ._coalitions import CoalitionRoute
from ._concept import ConceptAttribution, ConceptLinearRoute, ConceptTreeRoute
from ._linear import LinearAttribution, LinearRoute
from ._mixed import MixedFeatures
from ._tree import EngineRoute, NativeRoute, TreeAttribution

# In the order in which they are tried: the exact ones first.
_AUTOMATIC = (TreeAttribution, LinearAttribution, AgnosticAttribution)
_METHODS = {cls.name: cls for cls in (*_AUTOMATIC, ConceptAttribution)}
_ROUTES: dict[str, type[Route]] = {
    cls.kind: cls
    for cls in (
        EngineRoute,
        NativeRoute,
        LinearRoute,
        SamplingRoute,
        ConceptLinearRoute,
        ConceptTreeRoute,
        CoalitionRoute,
    )
}
# A few rows are enough to choose a route, because every later block is checked too.
_TRIAL_ROWS = 20
# Of a float's 53 bits, the rest may differ between two routes to the same contribution.
_KEPT_BITS = 41
# A slow route's job is cut into at least this many blocks, so that its progress shows.
_PROGRESS_STEPS = 10
# Starting threads costs more than explaining this many rows.
_MOST_ROWS_FOR_ONE_THREAD = 16
_MISREAD = (
    "These rows cannot be explained: {}, which the rows given to fit did not show. Fit the "
    "explainer on rows that include such cases."
)


def as_attribution(attribution: str | BaseAttribution | None) -> BaseAttribution | None:
    """Return the method that was asked for, or None for the automatic choice."""
    if attribution is None or attribution == "auto":
        return None
    if isinstance(attribution, BaseAttribution):
        return attribution
    if not isinstance(attribution, str) or attribution not in _METHODS:
        raise ValueError(unknown("attribution method", attribution, ["auto", *_METHODS]))
    return _METHODS[attribution]()


def settled(attribution: str | BaseAttribution | None, schema: Schema) -> BaseAttribution | None:
    """As `as_attribution`, checked against X's columns."""
    method = as_attribution(attribution)
    return None if method is None else method._settled(schema)  # noqa: SLF001, hidden from users


def adds_up(values: np.ndarray, base: np.ndarray, raw: np.ndarray) -> bool:
    """Whether contributions (rows, columns, outputs) and the expected value sum to the output."""
    sizes = (np.abs(values).sum(axis=1) + np.abs(base)).max(axis=1)
    return agrees(values.sum(axis=1) + base, raw, size=np.maximum(sizes, typical_size(sizes)))


class Attributor:
    """The first method that adds up to the model's output, ready to explain any rows.

    The method and its expected value are then fixed. Every later block of rows is checked too,
    and passes to the method's next route if the first disagrees. ``view`` has the output that is
    explained, which is that of ``model_view`` unless another scale was asked for.
    """

    routes: list[Route]
    mixed: MixedFeatures | None

    def __init__(
        self, view: ModelView, attribution: str | BaseAttribution | None, reference: Reference
    ) -> None:
        asked_for = as_attribution(attribution)
        explained = view if asked_for is None else asked_for._explained(view)  # noqa: SLF001
        self._adopt(view, explained, _choose(explained, asked_for, reference))
        if self.routes[0].explains_features and len(explained.traced_sources().mixed):
            self.mixed = MixedFeatures.measured(explained, self.routes[0], reference)

    def _adopt(self, model_view: ModelView, view: ModelView, choice: _Choice) -> None:
        self.model_view = model_view
        self.view = view
        self.mixed = None
        self.scale = view.output.scale
        self.method = choice.method
        self.routes = choice.routes
        self.rejected = choice.rejected
        self.step = choice.step
        self.base = np.array(choice.expected_value, dtype=float)
        # Routes and ``base`` point toward class 1. Class 0's output is its mirror image.
        if view.task.is_binary and view.task.positive == 0:
            self.sign = -1
            both_classes = 1 if self.scale == "probability" else 0
            self.expected_value = both_classes - self.base
        else:
            self.sign = 1
            self.expected_value = self.base

    def to_stored(self) -> State:
        return {
            "view": self.model_view.to_stored(),
            "explains_probability": self.view is not self.model_view,
            "method": self.method,
            "routes": [route.to_stored() for route in self.routes],
            "base": self.base,
            "step": self.step,
            "rejected": self.rejected,
            "mixed": self.mixed and dict(vars(self.mixed)),
        }

    @classmethod
    def from_stored(
        cls, state: State, model: Predictor, task: Task, binding: Binding
    ) -> Attributor:
        """Put it together again, without any call to the model."""
        view = model_view = ModelView.from_stored(state["view"], model, task)
        if state["explains_probability"]:
            view = model_view.of_probabilities()
        routes = []
        for stored in state["routes"]:
            measures = {name: value for name, value in stored.items() if name != "kind"}
            routes.append(_ROUTES[stored["kind"]](view, binding, **measures))
        choice = _Choice(state["method"], routes, state["base"], state["step"], state["rejected"])
        attributor = cls.__new__(cls)
        attributor._adopt(model_view, view, choice)  # noqa: SLF001, its own class
        attributor.mixed = state["mixed"] and MixedFeatures(**state["mixed"])
        return attributor

    def check_can_be_stored(self) -> None:
        route = self.routes[0]
        if isinstance(route, SamplingRoute | CoalitionRoute) and route.private:
            assert route.binding is not None
            raise ValueError(
                "This explainer cannot be stored without people's data: the model needs real "
                f"text in {listed(route.binding.names[j] for j in route.private)}, which few rows "
                "share. Pass made-up rows as ConceptAttribution(background=...), or store all "
                "rows with keep_rows='pickle'."
            )

    def why_a_pipeline_is_sampled(self) -> str:
        """Name the step that keeps an exact method from the final estimator. Empty if none does."""
        if self.method != AgnosticAttribution.name or not self.rejected or not self.view.steps:
            return ""
        if not (is_linear(self.view) or has_trees(self.view)):
            return ""
        own_method = LinearAttribution.name if is_linear(self.view) else TreeAttribution.name
        prefix = f"{own_method}: "
        return next(each.removeprefix(prefix) for each in self.rejected if each.startswith(prefix))

    def output_names(self) -> list[Hashable] | None:
        """Return the classes, if each has an output of its own."""
        classes = self.view.task.classes
        if classes is None or len(self.base) == 1:
            return None
        return classes.tolist()

    def row_blocks(self, n_rows: int, level: int | None = None) -> list[slice]:
        size = BLOCK_CELLS // (self.view.width * len(self.base))
        if limit := self.routes[0].row_limit(level):
            size = min(size, limit // _PROGRESS_STEPS)
        return blocks(n_rows, size)

    def values(
        self,
        X: Table,
        raw: np.ndarray | None,
        workers: Workers,
        n_rows: int,
        used: set[str],
        level: int | None = None,
    ) -> np.ndarray:
        """Return (rows, columns, outputs) for one block, and note the route in ``used``.

        ``raw`` is that of ``model_view``. With ``level``, only sums down to that depth are right.
        """
        if self.view is not self.model_view:
            raw = None

        def explain(rows: slice) -> np.ndarray:
            own, own_raw = take_rows(X, rows), take_rows(raw, rows)
            return self._checked_values(own, own_raw, n_rows, used, level)

        if reason := self.view.why_sources_fail(X):
            raise ValueError(_MISREAD.format(reason))
        rows_per_thread = X.shape[0]
        if X.shape[0] > _MOST_ROWS_FOR_ONE_THREAD:
            rows_per_thread = math.ceil(X.shape[0] / workers.count)
        parts = workers.threads(explain, blocks(X.shape[0], rows_per_thread))
        if len(parts) == 1:
            return parts[0]  # without a copy
        return np.concatenate(parts)

    def _checked_values(
        self, X: Table, raw: np.ndarray | None, n_rows: int, used: set[str], level: int | None
    ) -> np.ndarray:
        Z = self.view.encode(X)
        if raw is None:  # first, so that the model itself refuses what it cannot take
            raw = self.view.final_raw(Z)
        if has_own_code(self.view.model):
            real = predictions_of(self.view.model, self.view.task, X)
            if self.view.task.response in self.view.departures(raw, real):
                raise ValueError(_MISREAD.format("the model has a rule of its own for some rows"))
        refusal = None
        for route in self.routes:
            try:
                values = route.values_at(level, X, Z, n_rows)
            except Unsupported as reason:
                refusal = reason
                continue
            if adds_up(values, self.base, raw):
                used.add(route.name)
                values = self._rounded_and_signed(values)
                return values if self.mixed is None else self.mixed.divide(values)
        if not np.isfinite(raw).all():
            raise ValueError("The model's output is NaN or infinite for some rows. Remove them.")
        raise ValueError(
            f"The {self.method} contributions do not add up to the model's output on these rows. "
            "If the model changed after fit, fit again. If not, pass attribution='agnostic'."
        ) from refusal

    def _rounded_and_signed(self, values: np.ndarray) -> np.ndarray:
        if self.step:
            values = np.rint(values / self.step) * self.step
        if self.sign == -1:
            values = -values
        return values

    def describe(self) -> dict[str, Any]:
        described = {
            "method": self.method,
            "scale": self.scale,
            "output_of": type(self.view.final).__name__,
            "expected_value": self.expected_value.tolist(),
            "rejected": [*self.rejected, *failure_of("SHAP"), *failure_of("mixture")],
        }
        if self.mixed is not None:
            described |= self.mixed.describe()
        return described | self.routes[0].details()


@dataclass(frozen=True)
class _Choice:
    method: str
    routes: list[Route]
    """The route that passed its trial, then the method's later ones as reserves."""
    expected_value: np.ndarray
    step: float
    """What contributions are rounded to. Zero for not at all."""
    rejected: list[str]
    """Why each earlier route was passed over."""


def _choose(view: ModelView, asked_for: BaseAttribution | None, reference: Reference) -> _Choice:
    methods = [cls() for cls in _AUTOMATIC] if asked_for is None else [asked_for]
    tried = sample_rows(reference.X.shape[0], _TRIAL_ROWS, reference.seed)
    X = take_rows(reference.X, np.union1d(tried, view.overruled_rows(reference.X)[:_TRIAL_ROWS]))
    rejected = []
    for method in methods:
        routes = method._routes(view, reference)  # noqa: SLF001, hidden from users
        for route in routes:
            if isinstance(route, Skipped):
                rejected.append(f"{method.name}: {route.reason}")
                continue
            if route.always_adds_up:
                expected_value, step = route.origin(), 0.0
            else:
                try:
                    trial = _passed_trial(route, view, X)
                except Unsupported as problem:
                    rejected.append(f"{method.name}: {problem}")
                    continue
                expected_value, step = trial.expected_value, _rounding_step(route, trial)
            reserves = []
            if method.has_equivalent_routes:
                reserves = [later for later in routes if isinstance(later, Route)]
            return _Choice(method.name, [route, *reserves], expected_value, step, rejected)
    raise ValueError(
        f"Cannot attribute this model's output ({'; '.join(rejected)}). "
        "Leave attribution at its default to fall back on a method for any model."
    )


def _passed_trial(route: Route, view: ModelView, X: Table) -> Trial:
    """Try the route on these rows. Raise `Unsupported` unless it adds up."""
    try:
        trial = route.trial(X, view.encode(X))
        passes = adds_up(trial.values, trial.expected_value, view.raw(X))
    except Exception as error:  # each library refuses a model with exceptions of its own
        raise Unsupported(f"the {route.name} route fails: {reason_to_record(error)}") from error
    if not passes:
        raise Unsupported(f"the {route.name} route does not add up to the model's output")
    return trial


def _rounding_step(route: Route, trial: Trial) -> float:
    """Values that differ only by rounding must tie, or ranks would depend on the route."""
    largest = np.abs(trial.values).max()
    if not route.needs_rounding or largest == 0:
        return 0.0
    _, exponent = np.frexp(largest)
    return 2.0 ** (exponent - _KEPT_BITS)
