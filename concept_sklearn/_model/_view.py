"""One view of any fitted model: its encoder, its additive output, and what follows from that."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multioutput import MultiOutputRegressor

from .._data import Table, copy_rows, fingerprint, is_sparse, take_rows
from .._libraries import (
    Link,
    Predictor,
    agrees,
    has_own_code,
    has_plain_decision_rule,
    is_tree_model,
    is_unaltered,
    overruled_rows,
    rounding_of,
    steps_before,
    threshold_wrapper,
    wrappers_of,
)
from .._lineage import Sources, Untraceable, check_sources, steps_to_probe, trace, unread_columns
from .._support.cache import Cache
from .._support.errors import Unsupported
from .._support.numbers import blocks, sample_rows
from .._support.parallel import SERIAL, Workers
from .._support.stored import State
from .._task import Predictions, Task, position_of, predictions_of
from ._outputs import Output, call, find_output, float_type_of

_CHECKED_ROWS = 200
# Rounding decides a label only where classes tie. More such rows than this share show a rule.
_MOST_TIES = 1e-3
_REMEMBERED_BLOCKS = 64  # that passed the check of their sources
_BLOCK_CELLS = 2**22  # 32 MB of floats
_FEWEST_BLOCK_ROWS = 2048  # below this, a model's cost per call outweighs its cost per row


@dataclass(frozen=True, eq=False)
class ModelView:
    """A fitted model, seen as transformers followed by a final estimator."""

    model: Predictor
    task: Task
    steps: Sequence[BaseEstimator]
    final: BaseEstimator
    thresholded: BaseEstimator | None
    """The wrapper that sets the decision threshold, if there is one."""
    output: Output
    n_columns: int
    sources: Sources | None
    """The raw columns behind each encoded one. None if that cannot be told."""
    untraceable: str
    """Why ``sources`` is None."""
    derived_methods: tuple[str, ...]
    """The prediction methods that `from_raw` reproduces."""
    cache: Cache = field(default_factory=Cache)

    @classmethod
    def inspect(cls, model: Predictor, task: Task, X: Table) -> ModelView:
        """Find out how the model works, by trying it on these rows.

        A library's code is tried on some of them. Call `checked_on` before using `from_raw`.
        """
        tried = X
        if not has_own_code(model):
            tried = take_rows(X, sample_rows(X.shape[0], _CHECKED_ROWS, seed=0))
        real = predictions_of(model, task, tried)
        steps, final = _opened(model, task)
        if final is not model and not _only_delegates(steps, final, task, tried, real):
            steps, final = [], model
        output = find_output(final, _encode(steps, tried), task)
        try:
            sources, untraceable = trace(steps, X), ""
        except Untraceable as reason:
            sources, untraceable = None, str(reason)

        derivable = [method for method in task.methods if _can_derive(method, final, task, output)]
        view = cls(
            model=model,
            task=task,
            steps=steps,
            final=final,
            thresholded=threshold_wrapper(model),
            output=output,
            n_columns=X.shape[1],
            sources=sources,
            untraceable=untraceable,
            derived_methods=tuple(derivable),
        )
        return view.narrowed(X, view.departures(view.raw(tried), real), SERIAL)

    def to_stored(self) -> State:
        """Return what was found by trying the model on rows. The rest is read from the model."""
        output, sources = dict(vars(self.output)), self.sources
        output["float_type"] = self.output.float_type.__name__
        output["link"] = self.output.link and dict(vars(self.output.link))
        return {
            "is_opened": self.final is not self.model,
            "output": output,
            "n_columns": self.n_columns,
            "sources": sources and {"reads": sources.reads, "mixing_steps": sources.mixing_steps},
            "untraceable": self.untraceable,
            "derived_methods": self.derived_methods,
        }

    @classmethod
    def from_stored(cls, state: State, model: Predictor, task: Task) -> ModelView:
        steps, final = _opened(model, task) if state["is_opened"] else ([], model)
        output = dict(state["output"])
        output["float_type"] = np.dtype(output["float_type"]).type
        output["link"] = output["link"] and Link(**output["link"])
        return cls(
            model=model,
            task=task,
            steps=steps,
            final=final,
            thresholded=threshold_wrapper(model),
            output=Output(**output),
            n_columns=state["n_columns"],
            sources=state["sources"] and Sources(**state["sources"]),
            untraceable=state["untraceable"],
            derived_methods=state["derived_methods"],
        )

    def unread_columns(self, X: Table) -> list[int]:
        """Return the positions of the columns that never reach the final estimator."""
        return unread_columns(self.steps, X) if self.sources is None else self.sources.unread

    def checked_on(self, X: Table, workers: Workers) -> tuple[ModelView, np.ndarray]:
        """Return the view with only what holds on every one of these rows, and their raw output.

        It is the same object if everything holds.
        """
        # The float type of the rows can set that of the output, whatever it was in fit.
        first_row = predictions_of(self.model, self.task, take_rows(X, slice(0, 1)))
        float_type = float_type_of(first_row[self.task.response])
        if float_type is not self.output.float_type:
            output = replace(self.output, float_type=float_type)
            return replace(self, output=output).checked_on(X, workers)

        only_raw_matters = self._answers_from_raw_alone(X)

        def predict(rows: slice) -> tuple[np.ndarray, list[str]]:
            block = take_rows(X, rows)
            raw = self.raw(block)
            if only_raw_matters and raw.shape[1] == 1:
                few = self._telling_rows(raw)
                real = predictions_of(self.model, self.task, take_rows(block, few))
                if not self.departures(raw[few], real):
                    return raw, []
            return raw, self.departures(raw, predictions_of(self.model, self.task, block))

        parts = workers.threads(predict, self.row_blocks(X.shape[0], workers))
        departures = {method for _, methods in parts for method in methods}
        if self.task.response in departures and has_own_code(self.model):
            # Not only a method is lost: the output that was explained is not the model's.
            view = ModelView.inspect(self.model, self.task, X)
            return view, view.raw_in_blocks(X, workers)
        view = self.narrowed(X, departures, workers)
        return view, np.concatenate([raw for raw, _ in parts])

    def _answers_from_raw_alone(self, X: Table) -> bool:
        """Whether two rows with the same raw output are known to get the same predictions."""
        has_known_steps = self.sources is not None and not self.probed_steps(X)
        # `is_unaltered` does not see the wrappers inside a model that has one per target.
        is_all_seen = self.final is wrappers_of(self.model)[-1]
        is_library_trees = is_tree_model(self.final) and is_all_seen and is_unaltered(self.model)
        return has_known_steps and is_library_trees

    def _telling_rows(self, raw: np.ndarray) -> np.ndarray:
        """Return the rows on which another link or cut-off would show, for a single output.

        They run evenly from the lowest output to the highest, and include those at the cut-off.
        """
        order = np.argsort(raw[:, 0])
        is_telling = np.zeros(len(raw), dtype=bool)
        is_telling[np.linspace(0, len(raw) - 1, _CHECKED_ROWS).astype(int)] = True
        if self.task.is_binary:
            ranked, rounding = raw[order], rounding_of(raw)[order]
            is_telling |= self._decide(ranked - rounding) != self._decide(ranked + rounding)
            last_below = np.flatnonzero(np.diff(self._decide(ranked)))
            is_telling[last_below] = is_telling[last_below + 1] = True
        return order[is_telling]

    def departures(self, raw: np.ndarray, real: Predictions) -> list[str]:
        """Return the methods for which `from_raw` does not give ``real`` in every row."""
        derived = self.from_raw(raw)

        def is_reproduced(method: str) -> bool:
            if method == "predict" and self.task.classes is not None:
                return self.gives_labels(raw, real[method])
            return self._is_the_raw_output(method) or _is_same(derived[method], real[method])

        return [method for method in self.derived_methods if not is_reproduced(method)]

    def _is_the_raw_output(self, method: str) -> bool:
        """Whether a library's method only repeats the raw output, and so needs no second call."""
        if has_own_code(self.model):
            return False
        if method == "decision_function":
            return self.output.is_decision_function
        return method == self.output.source

    def gives_labels(self, raw: np.ndarray, labels: np.ndarray) -> bool:
        """Whether these labels follow from the output, but for rare ties that rounding decides."""
        wrong = np.flatnonzero(self._decide(raw) != labels)
        if not len(wrong):
            return True
        if len(wrong) > _MOST_TIES * len(raw):
            return False
        wanted = labels[wrong, None]
        if self.task.is_binary:
            direction = np.where(wanted == 1, 1, -1)
        else:
            direction = wanted == np.arange(raw.shape[1])
        nudged = raw[wrong] + direction * rounding_of(raw)[wrong]
        return np.array_equal(self._decide(nudged), labels[wrong])

    def narrowed(self, X: Table, departures: Collection[str], workers: Workers) -> ModelView:
        """Return the view without these methods, and without ``sources`` if X disproves them."""
        view = self._with_sources_checked(X, workers)
        if not departures:
            return view
        kept = tuple(method for method in self.derived_methods if method not in departures)
        return replace(view, derived_methods=kept)

    def probed_steps(self, X: Table) -> list[str]:
        """Name the steps whose part of ``sources`` was found by trial, and not read."""
        if self.sources is None:
            return []
        return self.cache.get("probed steps", lambda: steps_to_probe(self.steps, X))

    def is_found_by_trial(self, X: Table) -> bool:
        """Whether some of the view rests on a user's code, so that new rows may disprove it."""
        return has_own_code(self.model) or bool(self.probed_steps(X))

    def explains_as(self, other: ModelView) -> bool:
        """Whether another view of this model has the same output and lineage."""
        is_same_output = self.final is other.final and self.output == other.output
        return is_same_output and self.untraceable == other.untraceable

    def why_sources_fail(self, X: Table) -> str:
        """Return why ``sources`` does not hold on all of these rows. Empty if it does."""
        probed = self.probed_steps(X)
        if not probed or X.shape[0] == 1:  # one row has nothing to be shuffled with
            return ""
        # The rows of one call come here from fit, from the ablation and from the attribution.
        passed: deque[str] = self.cache.get("passed", lambda: deque(maxlen=_REMEMBERED_BLOCKS))
        key = fingerprint(X, None)
        if not passed.count(key):
            try:
                check_sources(self.encode, self.traced_sources(), X)
            except Untraceable as reason:
                return f"{' or '.join(dict.fromkeys(probed))} {reason}"
            passed.append(key)
        return ""

    def _with_sources_checked(self, X: Table, workers: Workers) -> ModelView:
        if not self.probed_steps(X):
            return self
        # Blocks that do not depend on the workers, so that neither do the shuffles.
        parts = self.row_blocks(X.shape[0], SERIAL)
        reasons = workers.threads(lambda rows: self.why_sources_fail(take_rows(X, rows)), parts)
        if not any(reasons):
            return self
        return replace(self, sources=None, untraceable=next(filter(None, reasons)), cache=Cache())

    def overruled_rows(self, X: Table) -> np.ndarray:
        """Return the positions of the rows for which a subclass changes its library's answer."""
        if not has_own_code(self.final):
            return np.zeros(0, dtype=int)
        return overruled_rows(self.final, self.encode(X))

    def encode(self, X: Table) -> Table:
        """Return the rows as the final estimator gets them."""
        return _encode(self.steps, X)

    def final_raw(self, Z: Table) -> np.ndarray:
        """Return the additive output (rows, outputs) for encoded rows."""
        return call(self.final, self.output.source, Z, self.task)

    def raw(self, X: Table) -> np.ndarray:
        return self.final_raw(self.encode(X))

    @property
    def width(self) -> int:
        """The number of raw or encoded columns, whichever is greater."""
        return max(self.n_columns, 0 if self.sources is None else self.sources.n_features)

    def row_blocks(self, n_rows: int, workers: Workers) -> list[slice]:
        per_worker = -(-n_rows // workers.count)
        size = min(_BLOCK_CELLS // self.width, per_worker)
        return blocks(n_rows, max(_FEWEST_BLOCK_ROWS, size))

    def raw_in_blocks(self, X: Table, workers: Workers) -> np.ndarray:
        parts = self.row_blocks(X.shape[0], workers)
        return np.concatenate(workers.threads(lambda rows: self.raw(take_rows(X, rows)), parts))

    def of_probabilities(self) -> ModelView:
        """Return the view whose raw output is the classifier's probability."""
        if self.output.scale == "probability":
            return self
        if self.task.classes is None or not self.task.is_served_by(self.final, "predict_proba"):
            raise ValueError(
                "scale='probability' needs a classifier with predict_proba. Leave scale out."
            )
        output = Output(
            "predict_proba",
            "probability",
            Link(),
            is_decision_function=False,
            float_type=self.output.float_type,
            is_additive=False,
        )
        methods = ["predict_proba"]
        if "predict" in self.derived_methods and self.thresholded is None:
            methods.append("predict")
        return replace(self, output=output, derived_methods=tuple(methods), cache=Cache())

    def traced_sources(self) -> Sources:
        if self.sources is None:
            raise Unsupported(self.untraceable)
        return self.sources

    def from_raw(self, raw: np.ndarray) -> Predictions:
        """Return the predictions that follow from an additive output."""
        link = self.output.link
        # Probabilities must saturate, and be clipped by a score, where the model's own are.
        raw = raw.astype(self.output.float_type, copy=False)

        def compute(method: str) -> np.ndarray:
            if method == "predict" and self.task.classes is not None:
                return self._decide(raw)
            values = raw if method == "decision_function" or link is None else link(raw)
            if method == "predict_proba" and self.task.is_binary:
                return np.array([1 - values[:, 0], values[:, 0]]).T
            return values[:, 0] if values.shape[1] == 1 else values

        return Predictions(compute, self.derived_methods)

    def _decide(self, raw: np.ndarray) -> np.ndarray:
        """Return the position of each row's predicted class."""
        if not self.task.is_binary:
            return raw.argmax(axis=1)
        if self.thresholded is not None:
            return self._decide_by_threshold(raw, self.thresholded)
        boundary = 0.5 if self.output.scale == "probability" else 0
        return (raw[:, 0] > boundary).astype(np.intp)

    def _decide_by_threshold(self, raw: np.ndarray, wrapper: BaseEstimator) -> np.ndarray:
        on_margin = self.output.link is None or wrapper.response_method == "decision_function"
        if isinstance(wrapper, FixedThresholdClassifier):
            threshold = wrapper.threshold
        else:
            threshold = wrapper.best_threshold_
        if threshold == "auto":
            threshold = 0 if on_margin else 0.5
        # The threshold applies to the wrapper's own positive class, which may not be the task's.
        side = position_of(getattr(wrapper, "pos_label", None), np.asarray(self.task.classes))
        assert side is not None
        if on_margin:
            score = raw[:, 0] if side == 1 else -raw[:, 0]
        else:
            score = self.from_raw(raw)["predict_proba"][:, side]
        return np.where(score >= threshold, side, 1 - side)


def _opened(model: Predictor, task: Task) -> tuple[Sequence[BaseEstimator], BaseEstimator]:
    """Return the transformers and the final estimator inside the model's wrappers."""
    chain = wrappers_of(model)
    if task.output is not None and isinstance(chain[-1], MultiOutputRegressor):
        chain += wrappers_of(chain[-1].estimators_[task.output])
    return steps_before(chain), chain[-1]


def _encode(steps: Sequence[BaseEstimator], X: Table) -> Table:
    if steps:
        X = copy_rows(X)  # a step may work in place
    for step in steps:
        X = step.transform(X)
    return X.tocsr() if is_sparse(X) else X


def _only_delegates(
    steps: Sequence[BaseEstimator], final: Predictor, task: Task, X: Table, real: Predictions
) -> bool:
    """Whether the wrappers really do no more than transform the rows and pass them on."""
    # Labels are left out where there are scores: a wrapper may set the threshold.
    methods = [method for method in task.methods if method != "predict"] or ["predict"]
    try:
        inner = predictions_of(final, task, _encode(steps, X))
        outputs = {method: inner[method] for method in methods}
    except Exception:  # whatever the inner model raises, the wrappers did something to prevent it
        return False
    return all(_is_same(outputs[method], real[method]) for method in methods)


def _is_same(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """As `agrees`, but the model's own NaN or infinity is reproduced like any other value."""
    if np.array_equal(ours, theirs, equal_nan=True):
        return True
    return agrees(np.nan_to_num(ours), np.nan_to_num(theirs))


def _can_derive(method: str, final: BaseEstimator, task: Task, output: Output) -> bool:
    if method == "decision_function":
        return output.is_decision_function
    if method == "predict_proba" or task.classes is None:
        return output.link is not None
    # A rule that matches on a sample may still be another rule, so trust known code only.
    if not has_plain_decision_rule(final):
        return False
    # An SVM labels by its margin's sign or by votes, and not by its probabilities.
    is_svm = hasattr(final, "support_")
    return not is_svm or (task.is_binary and output.link is None)
