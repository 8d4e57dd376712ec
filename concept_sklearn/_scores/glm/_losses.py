"""The loss of a row as a function of the output that is explained, with its derivatives.

Outputs and targets are (..., outputs, rows), so that many trial outputs are judged at once.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, log_softmax, softmax, xlogy

from ..._libraries import Link
from ..._support.errors import Unsupported
from ..._task import Task
from ._deviance import tweedie_deviance

_SMALLEST_PROBABILITY = 1e-15
_DIFFERENCE_STEP = 1e-6  # relative. A central difference is then right to about ten digits
_LINE_POINTS = 32  # of the integral along a line: right to eight digits for margins up to 20


class Derivatives(NamedTuple):
    """A row's expected Hessian is diagonal, less the outer product of ``coupling``, if any."""

    descent: np.ndarray
    """Minus the gradient."""
    diagonal: np.ndarray
    coupling: np.ndarray | None = None

    def times_hessian(self, moves: np.ndarray) -> np.ndarray:
        product = self.diagonal * moves
        if self.coupling is not None:
            product -= self.coupling * (self.coupling * moves).sum(axis=-2, keepdims=True)
        return product


class Loss(ABC):
    name: str

    @abstractmethod
    def per_row(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        """Return (rows,). It is not finite where the loss is undefined."""

    @abstractmethod
    def derivatives(self, y: np.ndarray, raw: np.ndarray) -> Derivatives: ...

    def mean_descent(self, y: np.ndarray, start: np.ndarray, move: np.ndarray) -> np.ndarray:
        """Return the mean of minus the gradient, along the line from ``start`` by ``move``.

        One output needs only the midpoint, since the caller corrects it to the true fall in loss.
        """
        n_points = 1 if len(y) == 1 else _LINE_POINTS
        points, weights = np.polynomial.legendre.leggauss(n_points)  # from -1 to 1
        total = np.zeros_like(move)
        for point, weight in zip(points, weights, strict=True):
            total += weight / 2 * self.derivatives(y, start + (point + 1) / 2 * move).descent
        return total


class SquaredError(Loss):
    """For probabilities, it is the Brier score."""

    name = "squared error"

    def per_row(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        return np.square(y - raw).sum(axis=-2)

    def derivatives(self, y: np.ndarray, raw: np.ndarray) -> Derivatives:
        return Derivatives(2 * (y - raw), np.full_like(y, 2))


@dataclass
class LogisticLoss(Loss):
    name: str = "log loss"

    def per_row(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        return (np.logaddexp(0, raw) - y * raw).sum(axis=-2)

    def derivatives(self, y: np.ndarray, raw: np.ndarray) -> Derivatives:
        probability = Link("sigmoid")(raw)
        return Derivatives(y - probability, probability * (1 - probability))


@dataclass
class MulticlassLoss(Loss):
    is_one_against_rest: bool
    """Whether the probabilities are normalised sigmoids, and not a softmax."""
    name = "log loss"

    def _logits(self, raw: np.ndarray) -> np.ndarray:
        return log_expit(raw) if self.is_one_against_rest else raw

    def per_row(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        return -(y * log_softmax(self._logits(raw), axis=-2)).sum(axis=-2)

    def derivatives(self, y: np.ndarray, raw: np.ndarray) -> Derivatives:
        probability = softmax(self._logits(raw), axis=-2)
        if not self.is_one_against_rest:
            return Derivatives(y - probability, probability, probability)
        rate = expit(-raw)  # of a logit, per unit of the output
        return Derivatives(rate * (y - probability), rate**2 * probability, rate * probability)


@dataclass
class LinkedLoss(Loss):
    """That of a generalised linear model, under any link."""

    link: Link
    power: float | None
    """Of a Tweedie deviance, in which 0 is the squared error. None for the log loss."""

    def __post_init__(self) -> None:
        if self.power is None:
            self.name = "log loss"
        else:
            self.name = "squared error" if self.power == 0 else "deviance"

    def _mean(self, raw: np.ndarray) -> np.ndarray:
        if self.power is None:
            return np.clip(self.link(raw), _SMALLEST_PROBABILITY, 1 - _SMALLEST_PROBABILITY)
        return self.link(raw)

    def per_row(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        mean = self._mean(raw)
        if self.power is None:
            return -(xlogy(y, mean) + xlogy(1 - y, 1 - mean)).sum(axis=-2)
        return tweedie_deviance(y, mean, self.power).sum(axis=-2)

    def derivatives(self, y: np.ndarray, raw: np.ndarray) -> Derivatives:
        mean = self._mean(raw)
        if self.link == Link("exp"):
            rate = mean
        else:
            step = _DIFFERENCE_STEP * np.where(raw == 0, 1, np.abs(raw))
            rate = (self.link(raw + step) - self.link(raw - step)) / (2 * step)
        if self.power is None:
            precision = 1 / (mean * (1 - mean))
        else:
            precision = 2 / mean**self.power
        return Derivatives(precision * rate * (y - mean), precision * rate**2)


def choose_loss(task: Task, link: Link | None) -> Loss:
    """Return the loss that goes with the link of the explained output, or raise `Unsupported`."""
    if link is None:
        raise Unsupported("the model gives no probabilities, so its rows have no log loss.")
    if link == Link():
        return SquaredError()
    if task.classes is not None and not task.is_binary:
        if link == Link("sigmoid"):  # each class has a probability of its own
            return LogisticLoss("log loss summed over the classes")
        if link not in (Link("softmax"), Link("normalised sigmoid")):
            raise Unsupported("the classes' probabilities are no softmax of the model's output.")
        return MulticlassLoss(is_one_against_rest=link.name != "softmax")
    if link == Link("sigmoid"):
        return LogisticLoss()
    if task.is_binary:
        return LinkedLoss(link, power=None)
    return LinkedLoss(link, power=task.tweedie_power if task.has_deviance else 0)


def encode_targets(task: Task, y: np.ndarray) -> np.ndarray:
    """Return (outputs, rows): the numbers of a regression, or else whether a row has the class."""
    if task.classes is None:
        return y.astype(float)[None]
    classes = [1] if task.is_binary else range(len(task.classes))
    return np.equal.outer(classes, task.positions_of(y)).astype(float)
