"""The table ``concept_skill``."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from ..._support.errors import Skipped
from ..._support.numbers import UPPER, holm, ratio
from ..spec import WEIGHTS, Chart, Computed, Output, Request
from ._figure import skill_bars
from ._measure import loss_name, measure_skill, skill_accumulators, slope_row_limit


def _with_interval(measured: pd.DataFrame, name: str) -> dict[str, np.ndarray]:
    value = measured[name].to_numpy()
    error = np.sqrt(measured[f"{name}_variance"].to_numpy())
    margin = stdtrit(measured[f"{name}_dof"].to_numpy(), UPPER) * error
    return {name: value, f"{name}_ci_low": value - margin, f"{name}_ci_high": value + margin}


def _compute(request: Request) -> Computed | Skipped:
    evaluation = request.evaluation
    frames = measure_skill(request)
    if isinstance(frames, Skipped):
        return frames
    (measured,) = frames
    statistic = ratio(measured["gain"], np.sqrt(measured["gain_variance"]))
    p_value = 2 * stdtr(measured["gain_dof"].to_numpy(), -np.abs(statistic))
    note = measured["note"]
    if measured["n_groups"].iloc[0] < 2:
        note = note.mask(note == "", "no intervals: the rows come from one group")
    table = evaluation.binding.frame(
        **_with_interval(measured, "gain"),
        **_with_interval(measured, "slope"),
        p_value=p_value,
        p_adjusted=holm(p_value),
        note=note.tolist(),
    )
    root = measured.iloc[0]
    meta = {
        "loss": loss_name(evaluation),
        "model_loss": float(root["loss"]),
        "n_rows": int(root["n_rows"]),
        "n_slope_rows": int(root["n_slope_rows"]),
    }
    return Computed(
        table,
        meta={"concept_skill": meta},
        sampled=["slope"],
        row_limit=slope_row_limit(evaluation),
    )


CONCEPT_SKILL = Output(
    name="concept_skill",
    about="What each concept earns, and whether the outcomes bear out its effect.",
    method="""
    **Gain.** A row's output is m = b + Σφ, where b is the expected output plus any offset, and φ is
    a column's contribution. For the loss L, that column earns φ · (L(b) − L(m)) / (m − b), and its
    gain is the mean of that. With several classes, the gradient of L is integrated along the line
    from b to m. `meta["concept_skill"]` names the `loss`, and has the `model_loss`.

    | The model is explained on | Loss | The slope's regression |
    |---|---|---|
    | Log-odds, or a classifier's margins | Log loss | Logistic, or with the model's own link |
    | The link of a Poisson, gamma or Tweedie model | Its deviance | That GLM, with the offset |
    | Its predictions, or another regressor's link | Squared error | Least squares |

    **Slope.** y is regressed on the top-level concepts' contributions and an intercept, on at most
    100,000 rows. For a deeper node, its top-level concept is split into the node and the rest. The
    root's slope is that of the whole output. A slope is NaN if the contribution is constant, is
    collinear with others, or separates the outcomes.

    - A negative gain alone does not condemn a concept. One that rightly corrects a correlated
      concept has a negative gain and a slope of 1.
    - b is the model's own mean output, and not the best constant. So two models' gains start from
      different losses.
    - The intervals are for this fitted model. Under cross-fitting, the variances are doubled.
    - The table is skipped for quantile, ranking, survival and anomaly models, and for a classifier
      without probabilities.
    """,
    needs=["labels", "contributions"],
    accumulators=skill_accumulators,
    reads_sample=False,
    compute=_compute,
    columns={
        "gain": "The node's part of the fall in the mean loss, from the expected output to the "
        "model's. Children add up to their parent.",
        "gain_ci_low": "The lower end of the gain's 95% interval.",
        "gain_ci_high": "The upper end of the gain's 95% interval.",
        "slope": "How strongly the outcome follows the node's contribution, given the others: 1 "
        "is as the model believes, 0.5 half as strongly, and 0 not at all.",
        "slope_ci_low": "The lower end of the slope's 95% interval.",
        "slope_ci_high": "The upper end of the slope's 95% interval.",
        "p_value": "The chance of a gain so far from zero, if the true one is zero.",
    },
    headline=["gain"],
    chart=Chart(
        skill_bars,
        WEIGHTS,
        "The gain is a concept's part of the fall in loss, and the parts add up. A slope of 1 "
        "means that the outcome follows the concept as strongly as the model believes, and 0 that "
        "it does not follow at all.",
        rank=-3,
    ),
)
