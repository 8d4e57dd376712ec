"""The one declaration of a metric, which scorers, tables, the page and the findings all read."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..._task import Predictions, Task
from . import _from_means
from ._targets import Estimate, Targets, bessel_factor

TWO_CLASSES: tuple[str, ...] = ("binary", "anomaly")
CLASSIFIERS = (*TWO_CLASSES, "multiclass")
REGRESSORS = ("regression", "quantile")

Terms = Sequence[np.ndarray]
"""Each holds one number per row."""


def for_kinds(*kinds: str) -> Callable[[Task], bool]:
    return lambda task: task.kind in kinds


@dataclass(frozen=True)
class Metric:
    """Give it ``terms`` if it is a function of means, so that it adds up over partitions.

    Otherwise give it ``compute``. Either raises ValueError, with the reason, where it is undefined.
    """

    name: str
    """Its name in ``report.performance``."""
    label: str
    """Its name in a sentence."""
    definition: str = ""
    """A sentence or two of plain text, for the workbook, the page and the reference."""
    terms: Callable[[Targets, Predictions], Terms] | None = None
    combine: Callable[[np.ndarray], _from_means.Value] = _from_means.mean
    """Takes the terms' weighted means."""
    compute: Callable[[Targets, Predictions], Estimate] | None = None
    sign: Literal[1, -1, 0] = 1
    """1 if greater is better, -1 for a loss, and 0 if it only describes the rows."""
    bounds: tuple[float, float] = (0, np.inf)
    chance: Callable[[int], float] | None = None
    """The null model's score for so many classes, where that does not depend on the rows."""
    allows_for_offset: bool = False
    """Whether ``chance`` also holds for rows with an offset."""
    adapt: Callable[[Metric, Task], Metric] = lambda metric, task: metric
    """Returns the metric as it is for one task, where its formula depends on that."""
    methods: Collection[str] = ("predict",)
    """The prediction methods, of which the model must have one."""
    needs_labels: bool = True
    needs_decisions: bool = False

    is_listed: Callable[[Task], bool] = lambda task: False
    """Whether ``report.performance`` has it for this task."""
    is_pooled: bool = False
    """Whether it judges the model on all folds' rows at once, and is not averaged like a drop."""
    is_share: bool = False
    """Its two terms then say whether a row is counted, and whether it could be."""
    is_ratio: bool = False
    """Whether it is a ratio of two totals, whose interval is symmetric on the log scale."""

    scorer: str = ""
    """What users pass as ``scoring``. Under a name of scikit-learn's, it must equal that scorer."""
    kinds: Collection[str] = ()
    """The kinds of task for which it is a scorer."""
    for_drops: Callable[[Targets, Predictions], Estimate] | None = None
    """What the scorer computes, if ablation needs another way. Greater is better."""
    refuses_regressors: bool = True
    """For a scorer of classifiers. If False, scikit-learn's scorer takes a model without classes,
    which may still predict labels."""

    @property
    def is_score(self) -> bool:
        return self.sign != 0

    @property
    def meaning(self) -> str:
        """The definition, which for a loss also says which way is better."""
        if self.sign < 0:
            return f"{self.definition} Lower is better."
        return self.definition

    def for_task(self, task: Task) -> Metric:
        return self.adapt(self, task)

    def estimate(
        self, targets: Targets, predictions: Predictions, dtype: type | None = float
    ) -> Estimate:
        """Return the value as people read it: a loss is positive."""
        if self.terms is None:
            assert self.compute is not None
            return self.compute(targets, predictions)
        with np.errstate(all="ignore"):  # a prediction outside a loss's domain gives NaN
            terms = [np.asarray(term, dtype) for term in self.terms(targets, predictions)]
            means = [float((targets.shares * term).sum()) for term in terms]
            value, gradient = self.combine(np.array(means))
            if not targets.wants_influence:
                return Estimate(value)
            if not self.is_share:  # Wilson's interval goes by the plain variance
                gradient = gradient * bessel_factor(len(targets.y))
            influence = (terms[0] - means[0]) * gradient[0]  # the delta method
            for k in range(1, len(terms)):
                influence += (terms[k] - means[k]) * gradient[k]
            influence *= targets.shares
        return Estimate(value, influence)

    def score(self, targets: Targets, predictions: Predictions) -> Estimate:
        """Return the value as a scorer gives it: greater is better."""
        if self.for_drops is not None:
            return self.for_drops(targets, predictions)
        # Ablation scores many times, so the terms are not copied into double precision.
        value, influence = self.estimate(targets, predictions, dtype=None)
        if self.sign >= 0:
            return Estimate(value, influence)
        return Estimate(-value, None if influence is None else -influence)
