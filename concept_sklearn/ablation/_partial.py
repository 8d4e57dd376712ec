"""An outage that reaches only some of the rows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._data import concat_rows, take_rows
from .._model import Predictions
from ._base import BaseAblation, Caveat
from ._context import AblationContext

_DRAWS = 10


class PartialAblation(BaseAblation):
    """Applies another strategy to a random share of the rows, drawn anew in each repeat."""

    def __init__(self, strategy: BaseAblation, rate: float) -> None:
        self.strategy, self.rate = strategy, rate

    @property
    def n_repeats(self) -> int:
        return getattr(self.strategy, "n_repeats", _DRAWS)

    def baseline(self, context: AblationContext) -> Predictions:
        return self.strategy.baseline(context)

    def _check(self, estimator: Any) -> None:
        self.strategy._check(estimator)

    def _caveats(self, context: AblationContext) -> dict[Caveat, np.ndarray]:
        return self.strategy._caveats(context)

    def ablate(
        self, context: AblationContext, columns: np.ndarray, rng: np.random.Generator
    ) -> Iterable[Predictions]:
        intact, n_rows, own_rng = self.baseline(context), len(context.y), rng.spawn(1)[0]
        for lost in self.strategy.ablate(context, columns, rng):
            for _ in range(1 if hasattr(self.strategy, "n_repeats") else _DRAWS):
                is_hit = own_rng.permutation(n_rows) < int(self.rate * n_rows + own_rng.random())
                yield _blend(intact, lost, np.arange(n_rows) + n_rows * is_hit)


def _blend(intact: Predictions, lost: Predictions, rows: np.ndarray) -> Predictions:
    subject = None
    if intact.subject and lost.subject and intact.subject[0] is lost.subject[0]:
        both = concat_rows([intact.subject[1], lost.subject[1]])
        subject = intact.subject[0], take_rows(both, rows)
    methods = [method for method in intact.methods if method in lost.methods]
    result = Predictions(lambda m: np.concatenate([intact[m], lost[m]])[rows], methods, subject)
    result.donors = lost.donors
    return result
