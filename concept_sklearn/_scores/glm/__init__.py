"""The losses of generalised linear models, and Newton's method to fit one. Slopes come from it."""

from ._deviance import tweedie_deviance
from ._losses import (
    Derivatives,
    LinkedLoss,
    LogisticLoss,
    Loss,
    SquaredError,
    choose_loss,
    encode_targets,
)
from ._newton import COLLINEAR, Point, Rows, combine, minimise, products, with_intercepts
