"""Adding up one concept's repeats on one fold: scores, and the variance of the drop."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from .._model import Predictions
from ._scorers import Judge


@dataclass
class Score:
    baseline: float = np.nan
    ablated: list[float] = field(default_factory=list)
    variance: float = np.nan
    note: str = ""


class Baseline:
    """A judge with its score of the intact rows, or the reason why it has none."""

    def __init__(self, judge: Judge | str, predictions: Predictions) -> None:
        self.judge, self.predictions = judge, predictions
        self.score, self.influence = np.nan, None
        self.problem = judge if isinstance(judge, str) else ""
        if isinstance(judge, Judge):
            try:
                self.score, self.influence = judge(predictions)
            except (ValueError, AttributeError) as error:
                self.problem = str(error).rstrip(".")
        if not self.problem and not np.isfinite(self.score):
            self.problem = "the score of the intact rows is undefined"


class Tally:
    def __init__(self, baseline: Baseline, groups: np.ndarray | None) -> None:
        self.baseline, self.groups = baseline, groups
        self.result = Score(baseline.score, note=baseline.problem)

    def add(self, predictions: Predictions) -> None:
        judge = self.baseline.judge
        if self.baseline.problem or isinstance(judge, str):
            self.result.ablated.append(np.nan)
            return
        score, _ = judge(predictions)
        self.result.ablated.append(score)
        if np.isnan(score):
            self.result.note = "the score without this concept is undefined"

    def finish(self) -> Score:
        return self.result
