"""The base classes of ablation strategies."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from .._data import copy_rows
from .._model import Predictions
from .._support.numbers import check_count
from ._context import AblationContext


class Caveat(NamedTuple):
    text: str
    warns: bool
    """Whether it is a warning too, and not only a note in the table and in ``meta``."""


class BaseAblation(BaseEstimator, ABC):
    """A way to lose a concept. Subclass this, or `InputAblation` if you only change the rows.

    Follow scikit-learn's conventions: ``__init__`` only stores its arguments. Keep no state
    between calls, which may run at once on several threads or machines.

    Attributes
    ----------
    name : str
        The label in tables. The class name by default.
    """

    name: str = ""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "name" not in vars(cls):
            cls.name = cls.__name__

    @abstractmethod
    def ablate(
        self, context: AblationContext, columns: np.ndarray, rng: np.random.Generator
    ) -> Iterable[Predictions]:
        """Yield the predictions without these column positions, once per repeat."""

    def baseline(self, context: AblationContext) -> Predictions:
        """Return the predictions with nothing lost."""
        return context.baseline()

    def _check(self, estimator: Any) -> None:
        """Refuse bad parameters or a model that cannot be served, before anything is fitted."""
        check_count("n_repeats", getattr(self, "n_repeats", 1))

    def _caveats(self, context: AblationContext) -> dict[Caveat, np.ndarray]:
        """Return caveats, each with the positions of the columns that it is about."""
        return {}


class InputAblation(BaseAblation):
    """A strategy that gives the fitted model changed rows. Subclasses write `perturb`.

    Add an ``n_repeats`` parameter to have `perturb` called that many times.

    Examples
    --------
    >>> class Zero(InputAblation):
    ...     def perturb(self, X, columns, rng):
    ...         X = X.copy()
    ...         X[:, columns] = 0
    ...         return X
    """

    @abstractmethod
    def perturb(self, X: Any, columns: np.ndarray, rng: np.random.Generator) -> Any:
        """Return changed rows, and leave X alone.

        Parameters
        ----------
        X
            The rows, in the user's container.
        columns : ndarray of int
            The positions of the concept's columns.
        rng : numpy.random.Generator
            The only source of randomness to use.
        """

    def ablate(
        self, context: AblationContext, columns: np.ndarray, rng: np.random.Generator
    ) -> Iterable[Predictions]:
        for _ in range(getattr(self, "n_repeats", 1)):
            # The copy keeps a careless perturb from spoiling the caller's rows and later nodes.
            changed = self.perturb(copy_rows(context.X), columns.copy(), rng)
            if getattr(changed, "shape", None) != context.X.shape:
                raise ValueError(
                    f"{type(self).__name__}.perturb must return rows of shape {context.X.shape}; "
                    f"got {getattr(changed, 'shape', type(changed).__name__)}."
                )
            yield context.predict(changed)

    def _overrides_perturb(self, owner: type[InputAblation]) -> bool:
        """Whether a subclass has its own ``perturb``, which rules out the owner's shortcut."""
        return type(self).perturb is not owner.perturb
