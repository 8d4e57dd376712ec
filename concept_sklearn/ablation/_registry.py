"""Short names of strategies."""

from __future__ import annotations

from typing import Any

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


def as_strategies(ablation: Any) -> dict[str, BaseAblation]:
    """Return strategies by label, from None, a short name, an object, or a list of those."""
    items = ablation if isinstance(ablation, list | tuple) else [ablation]
    if not items:
        raise ValueError("The list of ablation strategies is empty. Name at least one.")
    strategies: dict[str, BaseAblation] = {}
    for item in items:
        item = "permutation" if item is None else item
        if isinstance(item, str):
            if item not in _STRATEGIES:
                raise ValueError(unknown("ablation strategy", item, _STRATEGIES))
            item = _STRATEGIES[item]()
        if not isinstance(item, BaseAblation):
            raise TypeError(
                f"An ablation strategy must be one of {list(_STRATEGIES)} or an instance of a "
                f"BaseAblation subclass; got {item!r}."
            )
        label, number = item.name, 1
        while label in strategies:
            label = f"{item.name}_{(number := number + 1)}"
        strategies[label] = item
    return strategies
