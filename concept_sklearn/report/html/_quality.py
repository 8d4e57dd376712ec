"""The tables on the model as a whole: its scores and rates, by group too, and its lift."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pandas as pd

from ..._scores import metric_named
from ..._support.labels import numbers_like, percent, sentence
from ...metrics import SMALL_GROUP
from ..contents import ALL, OWN_BREAKDOWNS, TRAINING, TRUE_CLASS, Contents
from ..spec import GROUPS, QUALITY, STABILITY
from ..summary import unlabelled_note
from ._grid import (
    UNDEFINED,
    Cell,
    Grid,
    Writer,
    count,
    estimate,
    note_on_sample,
    plain,
    two_decimals,
)

_MOST_SUBGROUPS = 20
_SUBGROUP_RATES = [
    "event_rate",
    "mean_target",
    "mean_prediction",
    "positive_rate",
    "tpr",
    "fpr",
    "impact_ratio",
]
_NAMES = {ALL: "All rows", TRAINING: "Training rows", TRUE_CLASS: "Class {label}"}
_TRAINING_NOTE = (
    "The model has seen the training rows, so a better score there is usual, and no fault."
)


def performance_grids(contents: Contents, question: str) -> Iterator[Grid]:
    """Yield a table of scores and one of rates: of all rows, of the groups or of the periods."""
    table = contents.details.get("performance")
    if table is None:
        return
    table = table[~table["breakdown"].isin(list(contents.meta["performance"]["subgroups"]))]
    questions = dict.fromkeys(OWN_BREAKDOWNS, QUALITY)
    questions[contents.meta["performance"].get("periods")] = STABILITY
    table = table[[questions.get(name, GROUPS) == question for name in table["breakdown"]]]
    if table.empty:
        return
    by = {QUALITY: "", GROUPS: ", by group", STABILITY: ", by period"}[question]
    is_score = table["metric"].map(lambda name: metric_named(name).is_score)
    is_recall = table["breakdown"] == TRUE_CLASS
    scores = table[is_score & ~is_recall]
    # The training scores stand right under the held-out ones.
    order = scores["breakdown"].map({ALL: 0, TRAINING: 1}).fillna(2)
    scores = scores.iloc[order.argsort(kind="stable")]
    on_training = [_TRAINING_NOTE] if (order == 1).any() else []
    rates = table[~is_score & ~is_recall]
    for title, part, notes in [
        ("Scores", scores, on_training),
        ("Recall by class", table[is_recall], [metric_named("recall").definition]),
        ("Outcomes and predictions", rates, _notes_on_rates(contents, rates)),
    ]:
        if not part.empty:
            caption = ["95% intervals are in small print."]
            if (part["n_rows"] < SMALL_GROUP).any():
                caption.append(f"A star marks fewer than {SMALL_GROUP} rows.")
            text = " ".join([*caption, *notes]) + _note_on_sampled_metrics(contents, part)
            yield _by_label(contents, part, title + by, text)


def subgroup_grids(contents: Contents, findings: pd.DataFrame) -> Iterator[Grid]:
    """Yield the rates of each pair of protected attributes, and of the values within bands."""
    table = contents.details.get("performance")
    if table is None:
        return
    table = table[table["metric"].isin(_SUBGROUP_RATES)]
    for name, subgroups in contents.meta["performance"]["subgroups"].items():
        part = table[table["breakdown"] == name]
        caption = f"Subgroups of fewer than {SMALL_GROUP} rows are left out."
        if len(subgroups["labels"]) > _MOST_SUBGROUPS:
            messages = " ".join(findings["message"][findings["code"] == "adverse_impact"])
            named = [label for label in subgroups["labels"] if _is_named(label, messages)]
            if not named:
                continue
            part = part[part["label"].isin([*named, subgroups["reference"]])]
            caption = "Those that findings name, and the reference. The workbook has the others."
        if not part.empty:
            yield _by_label(contents, part, f"Subgroups: {name}", caption)


def names_a_subgroup(contents: Contents, findings: pd.DataFrame) -> bool:
    subgroups = contents.meta["performance"]["subgroups"].values()
    labels = [str(label) for each in subgroups for label in each["labels"]]
    return bool(findings["related"].isin(labels).any())


def _is_named(label: str, messages: str) -> bool:
    return f"= {label} gets" in messages or f"than {label}:" in messages


def _note_on_sampled_metrics(contents: Contents, table: pd.DataFrame) -> str:
    sampling = contents.meta["sampling"]
    sampled = [name for name in table["metric"].unique() if name in sampling]
    if not sampled:
        return ""
    names = ", ".join(metric_named(name).label for name in sampled)
    return f" From a sample of {sampling[sampled[0]]['rows']:,} of all the rows: {names}."


def _notes_on_rates(contents: Contents, rates: pd.DataFrame) -> Iterator[str]:
    if unlabelled_note(contents.meta):
        yield "Figures that need a label are of the rows that have one, as counted with the scores."
    if (rates["metric"] == "calibration_slope").any():
        yield "A calibration slope of 1 is right, and under 1 the predictions are too extreme."
    how = contents.meta["performance"]
    if contents.meta["pos_label"] is not None:
        yield f"Positive means {contents.meta['pos_label']!r}."
        if how["threshold"] is None:
            yield "Decisions are the model's own."
        else:
            yield f"Decisions are positive from {how['threshold']:g} up."
    if (rates["metric"] == "impact_ratio").any():
        references = "; ".join(f"{name} = {label}" for name, label in how["references"].items())
        yield (
            f"The impact ratio compares the shares decided as {how['favourable']!r}, the "
            f"favourable decision, in a group and in the reference group ({references}). It is "
            "the lower share over the higher. A dagger marks where the reference's is the lower. "
            "A finding may compare a group with another that is further ahead."
        )


def _by_label(contents: Contents, table: pd.DataFrame, title: str, caption: str) -> Grid:
    writers = {
        str(metric): _writer(contents, str(metric), part["value"])
        for metric, part in table.groupby("metric", sort=False)
    }
    how = contents.meta["performance"]
    references = how["references"] | {
        name: subgroups["reference"] for name, subgroups in how["subgroups"].items()
    }
    rows = []
    for (breakdown, label), part in table.groupby(["breakdown", "label"], sort=False, dropna=False):
        name = _NAMES.get(breakdown, "{breakdown} = {label}").format(
            breakdown=breakdown, label=label
        )
        n_rows = part["n_rows"].max()
        if n_rows < SMALL_GROUP:
            name += "\N{NO-BREAK SPACE}*"
        cells = dict.fromkeys(writers, Cell(UNDEFINED))
        for row in part.itertuples():
            cells[row.metric] = estimate(row.value, row.ci_low, row.ci_high, writers[row.metric])
            if row.metric == "impact_ratio" and references[breakdown] == label:
                cells[row.metric] = Cell(cells[row.metric].text, "reference")
            elif row.metric == "impact_ratio" and row.value > 1:
                turned = estimate(1 / row.value, 1 / row.ci_high, 1 / row.ci_low, two_decimals)
                cells[row.metric] = Cell(f"{turned.text}\N{NO-BREAK SPACE}†", turned.below)
        rows.append([Cell(name), plain(n_rows, count), *cells.values()])
    headings = ["", "Rows", *(sentence(metric_named(metric).label) for metric in writers)]
    return Grid(title=title, headings=headings, rows=rows, caption=caption)


def _writer(contents: Contents, metric: str, values: Sequence[float]) -> Writer:
    is_probability = metric == "mean_prediction" and contents.meta["pos_label"] is not None
    if metric in ("impact_ratio", "calibration_slope"):
        return two_decimals
    if metric_named(metric).is_share or is_probability:
        return percent
    return numbers_like(values)


def lift_grids(contents: Contents) -> Iterator[Grid]:
    table = contents.details.get("lift")
    if table is None:
        return
    write_rate = numbers_like([*table["predicted_rate"], *table["actual_rate"]])
    write_exposure = numbers_like(table["exposure"])
    rows = [
        [
            Cell(str(row.decile)),
            plain(row.n_rows, count),
            plain(row.exposure, write_exposure),
            plain(row.predicted_rate, write_rate),
            plain(row.actual_rate, write_rate),
            estimate(row.actual_to_expected, row.ci_low, row.ci_high, two_decimals),
        ]
        for row in table.itertuples()
    ]
    yield Grid(
        title="Actual to expected, by decile of the predicted rate",
        headings=["Decile", "Rows", "Exposure", "Predicted", "Actual", "Actual to expected"],
        rows=rows,
        caption="95% intervals are in small print." + note_on_sample(contents, "lift"),
    )
