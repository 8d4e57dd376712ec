"""Other models on the same rows: checking them before any long work, and comparing scores."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ..._data import Table, labels_of, select_columns, take_columns, take_rows
from ..._evaluation import Evaluation, intact_predictions
from ..._libraries import Predictor, match_fitted_input, stated_columns
from ..._model import ModelView, as_model, check_has_log_link
from ..._scores import decisions_for
from ..._support.errors import Skipped
from ..._support.messages import listed, warn
from ..._task import Predictions, Task, take_predictions, task_of
from ..spec import Comparisons, Computed, Output, Request
from ._outputs import shared_scores
from ._performance import Performance

CHALLENGER_COLUMNS = [
    *("challenger", "metric", "champion_score", "challenger_score", "difference"),
    *("ci_low", "ci_high", "p_value", "flip_rate", "to_positive_rate", "to_negative_rate"),
]


def read_comparisons(
    evaluation: Evaluation, favourable: object, challengers: Mapping[str, Predictor] | None
) -> Comparisons:
    position = None
    if favourable is not None:
        position = _position_of_favourable(favourable, evaluation.task)
    if challengers is None:
        return Comparisons(position)
    if not isinstance(challengers, Mapping):
        raise TypeError("challengers must be a dict from names to fitted models.")
    if challengers and evaluation.sample.y is None:
        raise ValueError("Comparing with challengers needs labels. Pass y with X.")
    rivals = {str(name): _predict(evaluation, name, each) for name, each in challengers.items()}
    return Comparisons(position, rivals)


def _position_of_favourable(label: object, task: Task) -> int:
    if task.classes is None:
        raise ValueError(f"favourable= is for classifiers, and this is {_describe(task)}.")
    if label not in task.classes.tolist():
        raise ValueError(
            f"favourable={label!r} is not a class. Use one of {listed(task.classes.tolist())}."
        )
    return task.classes.tolist().index(label)


def _predict(evaluation: Evaluation, name: str, challenger: Predictor) -> tuple[Task, Predictions]:
    own, sample, settings = evaluation.task, evaluation.sample, evaluation.state.settings
    model = as_model(challenger)
    if not hasattr(model, "predict"):
        raise TypeError(
            f"The challenger {name!r} must be a fitted model; got {type(challenger).__name__}. "
            "Pass a function or a saved model's path through as_estimator."
        )
    try:
        X = match_fitted_input(model, _columns_for(model, evaluation))
        labelled = X if sample.has_label is None else take_rows(X, sample.labelled_rows())
        task = task_of(model, labelled, evaluation.labelled.y, output=settings.output)
        if not _are_comparable(task, own):
            raise ValueError(f"it is {_describe(task)}, but the champion is {_describe(own)}.")
        task = replace(task, positive=own.positive, row_argument=own.row_argument)
        if sample.offset is not None and evaluation.view().output.scale == "log":
            check_has_log_link(ModelView.inspect(model, task, X))  # the offset is a log exposure
        return task, intact_predictions(model, task, replace(sample, X=X), replaces_start=True)
    except ValueError as error:
        raise ValueError(f"The challenger {name!r} cannot score these rows: {error}") from error


def _columns_for(model: Predictor, evaluation: Evaluation) -> Table:
    """A challenger may use fewer columns than the champion, or others of the same table."""
    X, table = evaluation.sample.X, evaluation.table
    own = evaluation.state.schema.labels or []
    labels = labels_of(table) or own
    wanted = stated_columns(model, labels) if labels else None
    if wanted is None:
        return X
    if labels_of(X) is not None and set(wanted) <= set(own):
        return select_columns(X, wanted)  # in the forms that they had in fit
    if labels_of(table) is None:
        return take_columns(X, [own.index(label) for label in wanted])
    return take_rows(select_columns(table, wanted), evaluation.counted)


def _are_comparable(task: Task, champion: Task) -> bool:
    if task.classes is None or champion.classes is None:
        has_same_level = np.isclose(task.quantile or 0, champion.quantile or 0)
        return task.kind == champion.kind and bool(has_same_level)
    return task.classes.tolist() == champion.classes.tolist()


def _describe(task: Task) -> str:
    if task.classes is not None:
        return f"a classifier of {listed(task.classes.tolist())}"
    return f"a {task.kind} model" + (f" at {task.quantile:g}" if task.quantile else "")


def _compare(request: Request) -> Computed | Skipped:
    scored = shared_scores(request)
    if (champion := scored.performance) is None:
        return Skipped(f"it needs `performance`. {scored.reason}")
    records = []
    for name, (task, predictions) in request.comparisons.challengers.items():
        # Deviances compare only within one family, and against one null model.
        own = champion.task
        task = replace(
            task, tweedie_power=own.tweedie_power, is_in_range=own.is_in_range, link=own.link
        )
        rival = _on_same_rows(champion, task, predictions)
        shared = {metric.name for metric in rival.metrics()}
        swaps = _swaps(scored.of_all_rows, _on_same_rows(scored.of_all_rows, task, predictions))
        for metric in champion.metrics():
            if metric.is_score and metric.name in shared:
                records.append((name, metric.name, *champion.compare(rival, metric), *swaps))
    notes = []
    if request.evaluation.is_cross_fitted:
        notes.append(
            "The champion is cross-fitted, but the challengers are scored as they are. One "
            "that was fitted on these rows is flattered: pass rows that are new to all."
        )
        warn(notes[-1])
    meta = {"challengers": {"rows_are_new": not request.evaluation.has_training_rows()}}
    return Computed(pd.DataFrame(records, columns=CHALLENGER_COLUMNS), meta=meta, notes=notes)


def _on_same_rows(champion: Performance, task: Task, predictions: Predictions) -> Performance:
    own = take_predictions(predictions, champion.held_out.rows)
    return replace(champion, task=task, held_out=replace(champion.held_out, predictions=own))


def _swaps(champion: Performance, rival: Performance) -> tuple[float, float, float]:
    """Return the shares of decisions that change: all, to the positive class, and from it."""
    ours = decisions_for(*champion.whole)
    theirs = decisions_for(*rival.whole)
    shares = champion.whole.targets.shares
    if ours.decisions is None or theirs.decisions is None:
        return np.nan, np.nan, np.nan
    if (ours.decisions.dtype == bool) != (theirs.decisions.dtype == bool):
        return np.nan, np.nan, np.nan  # the threshold applies to only one of them
    flip_rate = float(shares @ (ours.decisions != theirs.decisions))
    if champion.task.positive is None:
        return flip_rate, np.nan, np.nan
    before = ours.is_decided_as(champion.task.positive)
    after = theirs.is_decided_as(champion.task.positive)
    assert before is not None and after is not None
    return flip_rate, float(shares @ (after & ~before)), float(shares @ (before & ~after))


CHALLENGERS = Output(
    name="challengers",
    about="Other models' scores against this one's, on the same rows.",
    method="""
    A challenger is a fitted model of the same task. It takes its own columns from X, including any
    that the champion lacks, and gets the same offset. Challengers are not cross-fitted, so pass
    rows that are new to all the models.
    """,
    is_table=False,
    needs=["challengers"],
    comes_with=lambda other: True,
    compute=_compare,
    columns={
        "challenger": "The other model, scored on the same rows.",
        "champion_score": "The score of the model under review.",
        "challenger_score": "The challenger's score.",
        "difference": "Challenger less champion. For a loss, negative favours the challenger.",
        "ci_low": "The lower end of the difference's paired 95% interval.",
        "ci_high": "The upper end of the difference's paired 95% interval.",
        "p_value": "The two-sided p-value of the difference. It is not adjusted for the number of "
        "comparisons.",
        "flip_rate": "The share of decisions that would change under the challenger.",
        "to_positive_rate": "The share of rows that would swap to the positive class.",
        "to_negative_rate": "The share of rows that would swap away from the positive class.",
    },
)
