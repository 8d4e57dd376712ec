"""What a strategy works with: one fitted model and the rows that it is scored on."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .._data import Sample, Table, as_target
from .._engine import Additive, Choice, PredictionEngine
from .._libraries import Predictor
from .._model import ModelView, Trainer, TrainFunction, is_frozen
from .._support.cache import Cache
from .._task import Predictions, task_of
from ..attribution import Attributor, Reference
from ._weights import shuffled_rows, uneven_shares

T = TypeVar("T")
FROZEN_MODEL = (
    "A frozen model cannot be refitted: it would silently stay as it is. Pass the estimator "
    "without FrozenEstimator, or choose a strategy that does not retrain."
)


@dataclass(frozen=True)
class Training:
    """The rows that a model was fitted on, and how to fit another like it."""

    sample: Sample
    fit: TrainFunction


class AblationContext:
    """The model and rows that a strategy is given, and its ways to get `Predictions`.

    The library passes one to `BaseAblation.ablate`. The built-in strategies use nothing else, so
    yours can have the same speed and intervals. Treat every attribute as read-only.

    Attributes
    ----------
    model
        The fitted model. Under cross-fitting, that of one fold.
    X, y
        The rows that are scored, and their targets.
    weights : ndarray or None
        Their sample weights.
    donor_rows
        The rows that can lend values: X's first, then those that the other folds score. A shuffle
        within one fold would hardly move a concept that is constant per group or period.
    donor_weights, donor_groups : ndarray or None
        Their sample weights, and their groups, numbered from 0.
    feature_names : list of str
        The name of each column position.

    Examples
    --------
    To try a strategy by hand, build a context from a model, X, y and the columns' names.

    >>> from concept_sklearn import AblationContext
    >>> import numpy as np
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = np.array([[1.0, 1], [2, 1], [1, 2]]), np.array([11.0, 21, 12])
    >>> context = AblationContext(LinearRegression().fit(X, y), X, y, ["tens", "ones"])
    >>> context.fill([0], [0])["predict"].round()
    array([1., 1., 2.])
    """

    def __init__(
        self,
        model: Predictor,
        X: Table,
        y: np.ndarray,
        feature_names: list[str],
        *,
        engine: PredictionEngine | None = None,
        find_training: Callable[[], Training | None] = lambda: None,
        find_additive: Callable[[], Additive] | None = None,
    ) -> None:
        """The first four arguments alone give a context that serves to try a strategy by hand."""
        if engine is None:
            sample = Sample(X, y)
            task = task_of(model, X, y)
            engine = PredictionEngine(
                model,
                task,
                sample,
                sample,
                choose=lambda: Choice(None, []),
                view=lambda: ModelView.inspect(model, task, X),
            )
        self.model, self.X, self.y, self.feature_names = model, X, y, feature_names
        self.weights: np.ndarray | None = engine.test.weights
        self.donor_rows: Table = engine.donors.X
        self.donor_weights: np.ndarray | None = engine.donors.weights
        self.donor_groups: np.ndarray | None = engine.donors.group_codes()
        self._engine = engine
        self._find_training, self._find_additive = find_training, find_additive
        self._cache = Cache()

    def baseline(self) -> Predictions:
        """Return the predictions for the unchanged rows."""
        return self._cache.get("baseline", self._engine.baseline)

    def draw_donors(self, rng: np.random.Generator, n_repeats: int = 1) -> np.ndarray:
        """Draw a random donor for each row of X, as (repeats, rows) positions in ``donor_rows``.

        A row's chance to be drawn is in proportion to its weight.
        """
        n_rows, n_donors = len(self.y), self.donor_rows.shape[0]

        def draw() -> np.ndarray:
            shares = uneven_shares(self.donor_weights)
            donors = np.array(
                [shuffled_rows(n_donors, shares, rng)[:n_rows] for _ in range(n_repeats)]
            )
            donors.setflags(write=False)
            return donors

        # Every concept gets the same stream, so one draw serves them all.
        key = ("donors", n_repeats, str(rng.bit_generator.state))
        donors, state_after = self._cache.get(key, lambda: (draw(), rng.bit_generator.state))
        rng.bit_generator.state = state_after  # as if this call had drawn them
        return donors

    def redraw(
        self, columns: ArrayLike, donors: ArrayLike, *, lenders: ArrayLike | None = None
    ) -> Iterator[Predictions]:
        """Yield the predictions with these columns taken from donor rows, once per repeat.

        This runs on the fastest engine, and the interval allows for the sampling of the donors.

        Parameters
        ----------
        columns : array of int
            Column positions.
        donors : array of int, of shape (rows,), (repeats, rows) or (repeats, columns, rows)
            For each row of X, the position in ``donor_rows`` from which it takes its values. With
            three axes, each column has donors of its own.
        lenders : array of int, of shape (rows,) or (repeats, rows)
            With donors per column, the one row that each draw rests on, such as the row whose
            residual was borrowed. The interval allows for the sampling of these.
        """
        columns, donors = self._as_columns(columns), np.atleast_2d(donors)
        if donors.ndim != 3:
            if lenders is not None:
                raise ValueError("lenders needs donors of shape (repeats, columns, rows).")
            donors = self._as_donors("donors", donors, (len(donors),))
            return self._engine.redraw(columns, donors, donors)
        if lenders is None:
            raise ValueError(
                "With donors per column, pass lenders: the one row that each draw rests on."
            )
        return self._engine.redraw(
            columns,
            self._as_donors("donors", donors, (len(donors), len(columns))),
            self._as_donors("lenders", np.atleast_2d(lenders), (len(donors),)),
        )

    def _as_donors(self, name: str, rows: np.ndarray, leading: tuple[int, ...]) -> np.ndarray:
        n_rows, n_donors = len(self.y), self.donor_rows.shape[0]
        shape = (*leading, n_rows)
        # The compiled kernels do not check their indices.
        is_valid = rows.dtype.kind in "iu" and rows.shape == shape and rows.size > 0
        if not is_valid or rows.min() < 0 or rows.max() >= n_donors:
            raise ValueError(
                f"{name} must hold, in shape {shape}, a position from 0 to {n_donors - 1} for each "
                f"of the {n_rows} rows of context.X; got {rows.dtype} of shape {rows.shape}."
            )
        return rows.astype(np.intp, copy=False)

    def fill(self, columns: ArrayLike, values: Sequence[object]) -> Predictions:
        """Return the predictions with each of these columns set to its one value."""
        columns = self._as_columns(columns)
        if not hasattr(values, "__len__") or len(values) != len(columns):
            raise ValueError(f"fill needs a list of {len(columns)} values, one per column.")
        return self._engine.fill(columns, list(values))

    def subtract(self, columns: ArrayLike) -> Predictions:
        """Return the predictions with these columns' contributions taken out, before the link.

        A strategy that uses this should return ``subtract([])`` from its ``baseline`` method.
        """
        additive = self._cache.get("additive", self._find_additive or self._attribute_here)
        return additive.without(self._as_columns(columns))

    def predict(self, X: Table, model: Predictor | None = None) -> Predictions:
        """Return the predictions for rows that you changed, by the fitted model or another.

        Give one row for each row of ``context.X``, in the same order.
        """
        return replace(self._engine.predict(X, model), n_rows=np.shape(X)[0])

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return ``compute()``, worked out once per fold and shared by all concepts.

        Strategies share the keys, so put in your class and the parameters that matter.
        """
        return self._cache.get(("strategy", key), compute)

    @property
    def has_training_rows(self) -> bool:
        """Whether `X_train` is available."""
        return self._cache.get("training", self._find_training) is not None

    @property
    def X_train(self) -> Table:
        """The model's training rows. Raises if they are not available."""
        return self._training().sample.X

    @property
    def y_train(self) -> np.ndarray:
        """The model's training targets. Raises if they are not available."""
        sample = self._training().sample
        return as_target(self._engine.task.targets(sample.y), sample.X.shape[0])

    @property
    def weights_train(self) -> np.ndarray | None:
        """The sample weights of `X_train`. Raises if those rows are not available."""
        return self._training().sample.weights

    def refit(self, X_train: Table) -> Predictor:
        """Return a new model, fitted on changed training rows. A frozen model is refused."""
        training = self._training()
        if isinstance(training.fit, Trainer) and is_frozen(training.fit.estimator):
            raise ValueError(FROZEN_MODEL)
        return training.fit(X_train, training.sample.y)

    def _training(self) -> Training:
        training = self._cache.get("training", self._find_training)
        if training is not None:
            return training
        if is_frozen(self.model):
            raise ValueError(f"This strategy needs the training rows. {FROZEN_MODEL}")
        raise ValueError(
            "This strategy needs the training rows. With auc_drop, pass X_train and y_train. "
            "With an explainer, call fit again with keep_rows='memory' or 'pickle'."
        )

    def _attribute_here(self) -> Additive:
        view = ModelView.inspect(self.model, self._engine.task, self.X)
        return Additive.of_rows(view, Attributor(view, None, Reference(self.X)), self.X)

    def _as_columns(self, columns: ArrayLike) -> np.ndarray:
        positions, n_columns = np.atleast_1d(columns), self.X.shape[1]
        if not positions.size:
            return np.zeros(0, dtype=np.intp)
        is_valid = positions.dtype.kind in "iu" and positions.ndim == 1
        if not is_valid or positions.min() < 0 or positions.max() >= n_columns:
            raise ValueError(
                f"columns must be positions from 0 to {n_columns - 1}; got {positions}."
            )
        return positions
