"""The base classes of ablation strategies."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator

from .._data import Table, copy_rows
from .._support.identity import parameters_text
from .._support.numbers import check_count
from .._support.stored import Stored
from .._task import Caveat, Predictions
from ._context import AblationContext

_OPAQUE = Caveat(
    "The interval takes the rows from perturb as given, so it is too narrow if they borrow values "
    "from other rows (context.redraw allows for that)",
    about="interval",
)


# The words that a strategy's docstrings quote are not masked among its parameters, and saved
# reports are compared by that text. So quote no new word that a parameter could hold.
class BaseAblation(Stored, BaseEstimator, ABC):
    """The base class of every way to lose a concept. Subclass it and write `ablate`.

    Follow scikit-learn's conventions: ``__init__`` only stores its arguments. Keep no state
    between calls, which may run at once on several threads or machines. A random strategy should
    have an ``n_repeats`` parameter, and yield that many times.

    Attributes
    ----------
    name : str
        The label in tables. The class name by default.
    family : str
        The question that it answers, by which findings and `compare_reports` know it:
        "permutation", "missing", "conditional", "retrain" or "shap_marginal". Subclasses inherit
        it. Findings draw no conclusion from the default, "custom".

    Examples
    --------
    This strategy asks what happens if a feed keeps sending the first row's values.

    >>> import concept_sklearn as cs
    >>> from sklearn.linear_model import RidgeClassifier
    >>> class Stuck(cs.BaseAblation):
    ...     def ablate(self, context, columns, rng):
    ...         yield from context.redraw(columns, [0] * len(context.y))
    >>> X, y, graph = cs.datasets.load_breast_cancer()
    >>> explainer = cs.ConceptExplainer(RidgeClassifier(), graph, cv=0.5).fit(X, y)
    >>> day = explainer.outage(graph.root, ablation=Stuck())
    >>> round(day.ablated_score_mean.item(), 2)  # the AUC of chance
    0.5
    """

    name: str = ""
    family: ClassVar[str] = "custom"

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "name" not in vars(cls):
            cls.name = cls.__name__

    @abstractmethod
    def ablate(
        self, context: AblationContext, columns: np.ndarray, rng: np.random.Generator
    ) -> Iterable[Predictions]:
        """Yield the predictions without the concept, once per repeat.

        Parameters
        ----------
        context : AblationContext
            The model and the rows, and the ways to get `Predictions`.
        columns : ndarray of int
            The positions of the concept's columns.
        rng : numpy.random.Generator
            The only source of randomness to use. Every concept gets the same stream.
        """

    def baseline(self, context: AblationContext) -> Predictions:
        """Return the predictions with nothing lost."""
        return context.baseline()

    def check_estimator(self, estimator: BaseEstimator | None) -> None:
        """Refuse bad parameters, or an estimator that cannot be served, before any long work.

        ``estimator`` may be unfitted. It is None if refits go through a user's function.
        """
        check_count("n_repeats", repeats_of(self))


class InputAblation(BaseAblation):
    """A strategy that gives the fitted model changed rows. Subclass it and write `perturb`.

    Add an ``n_repeats`` parameter to have `perturb` called that many times. The library cannot
    see what `perturb` does. If it only moves values between rows or fills them in, subclass
    `BaseAblation` and use the context, which is faster and gives the right interval.

    Examples
    --------
    This strategy asks what happens if a feed sends cents in place of euros.

    >>> from concept_sklearn import InputAblation
    >>> import numpy as np
    >>> class Cents(InputAblation):
    ...     def perturb(self, X, columns, rng):
    ...         return X * [100 if j in columns else 1 for j in range(X.shape[1])]
    >>> Cents().perturb(np.array([[5, 6, 7]]), columns=[0, 1], rng=None)
    array([[500, 600,   7]])
    """

    @abstractmethod
    def perturb(self, X: Table, columns: np.ndarray, rng: np.random.Generator) -> Table:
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
        for _ in range(repeats_of(self)):
            # The copy keeps a careless perturb from spoiling the caller's rows and later nodes.
            changed = self.perturb(copy_rows(context.X), columns.copy(), rng)
            if getattr(changed, "shape", None) != context.X.shape:
                raise ValueError(
                    f"{type(self).__name__}.perturb must return rows of shape {context.X.shape}; "
                    f"got {getattr(changed, 'shape', type(changed).__name__)}."
                )
            yield context.predict(changed).with_caveat(_OPAQUE)


def overrides_perturb(strategy: InputAblation, parent: type[InputAblation]) -> bool:
    """Whether a subclass has its own ``perturb``, which the parent's ``ablate`` would ignore."""
    return type(strategy).perturb is not parent.perturb


def repeats_of(strategy: BaseAblation) -> int:
    return getattr(strategy, "n_repeats", 1)


def strategy_identity(strategy: BaseAblation, columns: Collection[str]) -> dict[str, Any]:
    """Return what ``meta`` records about a strategy, whatever its label."""
    return {
        "family": str(type(strategy).family),
        "class": type(strategy).__name__,
        "parameters": parameters_text(strategy.get_params(deep=False), strategy, columns),
    }
