"""Short names of strategies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from .._support.messages import unknown
from ._base import BaseAblation
from ._conditional import ConditionalAblation
from ._missing import MissingAblation
from ._permutation import PermutationAblation
from ._retrain import RetrainAblation
from ._shap_marginal import ShapMarginalAblation

_BUILT_IN: list[type[BaseAblation]] = [
    PermutationAblation,
    RetrainAblation,
    ShapMarginalAblation,
    MissingAblation,
    ConditionalAblation,
]
_STRATEGIES = {cls.name: cls for cls in _BUILT_IN}

StrategyLike: TypeAlias = str | BaseAblation | None
Ablation: TypeAlias = StrategyLike | Sequence[StrategyLike]


def as_strategies(ablation: Ablation) -> dict[str, BaseAblation]:
    """Return strategies by label, from None, a short name, an object, or a list of those."""
    items = ablation if isinstance(ablation, list | tuple) else [ablation]
    if not items:
        raise ValueError("The list of ablation strategies is empty. Name at least one.")
    strategies: dict[str, BaseAblation] = {}
    for strategy in map(_as_strategy, items):
        label, number = strategy.name, 1
        while label in strategies:
            number += 1
            label = f"{strategy.name}_{number}"
        strategies[label] = strategy
    return strategies


def _as_strategy(item: object) -> BaseAblation:
    if item is None:
        return PermutationAblation()
    if isinstance(item, str):
        if item not in _STRATEGIES:
            raise ValueError(unknown("ablation strategy", item, _STRATEGIES))
        return _STRATEGIES[item]()
    if not isinstance(item, BaseAblation):
        raise TypeError(
            f"An ablation strategy must be one of {list(_STRATEGIES)} or an instance of a "
            f"BaseAblation subclass; got {item!r}."
        )
    return item
