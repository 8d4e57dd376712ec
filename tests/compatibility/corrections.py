"""The only ways in which a result may differ from the first release's.

To change a released number, add a `Correction` that covers as little as it can, and a row to the
table in docs/compatibility.md. A failing test prints the entries and columns that differ.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any


def anything(released: Any, current: Any) -> bool:
    return True


def keeps_the_text(released: str | list[str], current: str | list[str]) -> bool:
    """A note, or a list of notes, may grow but loses nothing."""
    if isinstance(released, str):
        return released in current
    return all(note in current for note in released)


def adds_the_note_on_dominance(released: str, current: str) -> bool:
    before, _, added = current.partition("3 or fewer ")
    return before.removesuffix("; ") == released and "carry most of the variance" in added


@dataclass(frozen=True)
class Correction:
    name: str
    """As in the table of docs/compatibility.md."""
    reason: str
    covers: dict[str, list[str | None] | None]
    """Patterns of entries, each with its columns. None is for no table, or one with other rows."""
    allows: Callable[[Any, Any], bool] = anything
    """What must still hold between a released cell or value and the current one."""

    def applies_to(self, entry: str, column: str | None) -> bool:
        return any(
            fnmatchcase(entry, pattern) and column in (columns or [None])
            for pattern, columns in self.covers.items()
        )


# What follows from the ablated predictions. The baseline columns are not among them.
ABLATED = [
    *("ablated_score_mean", "drop_mean", "drop_ci_low", "drop_ci_high", "p_value", "p_adjusted"),
    *("prediction_shift", "flip_rate", "positive_rate"),
]

# The summaries of feature_correlation, and the columns of its two matrices.
ASSOCIATIONS = [
    *("mean_abs", "median_abs", "min", "max", "mean_abs_outside", "closest", "closest_mean_abs"),
    *("age", "housing", "late_payments", "card_utilization", "vendor_score", "vendor_cash_flow"),
    *("Risk/Applicant", "Risk/Bureau", "Risk/Vendor"),
]
INTERVAL = ["drop_ci_low", "drop_ci_high", "p_value", "p_adjusted"]
REDRAWN = [*ABLATED, "drop_std", "auc_drop_mean", "auc_drop_std"]
FINDING_COLUMNS = ["code", "severity", "path", "message", "value", "limit", "drop", "related"]

CORRECTIONS = [
    Correction(
        name="The model's own float width",
        reason="Predictions derived from a float32 model's raw output were float64, so they were "
        "rounded, tied and clipped elsewhere than its own.",
        covers={
            "xgboost/given/ablation": ABLATED,
            "xgboost/cross_fitted": ABLATED,
            "tree_xgboost.pickle/ablation": ["prediction_shift"],
            "tree_xgboost.pickle/outage": ["prediction_shift"],
            "tree_xgboost.pickle/marginal_outage": ["prediction_shift"],
            "tree_xgboost.pickle/marginal_score": None,
        },
    ),
    Correction(
        name="Scores as in scikit-learn",
        reason="Some scorers and functions were misread. The recorded program uses none of them.",
        covers={},
    ),
    Correction(
        name="One attribution per explainer",
        reason="With shap_marginal, outage and AblatedScore set up a new attribution on the scored "
        "rows, where report used the explainer's own. A tree's does not depend on the rows.",
        covers={
            f"{explainer}.pickle/{entry}": columns
            # Those that lack their training rows. With them, the release was right.
            for explainer in (
                *("linear_memory_*", "linear_False_*", "linear_frozen_*", "linear_pos_label"),
                *("agnostic_memory_*", "agnostic_False_*"),
            )
            for entry, columns in {"marginal_outage": ABLATED, "marginal_score": None}.items()
        },
    ),
    Correction(
        name="A note on a custom perturb",
        reason="Its interval leaves out the variance of the rows that lend their values.",
        covers={
            "strategy_opaque_*/ablation": ["note"],
            "strategy_opaque_*/auc_drop": ["note"],
            "strategy_opaque_*/outage": ["note"],
            "strategy_opaque_*/meta/notes": None,
            "auc_drops/opaque": ["note"],
            "settings.pickle/opaque_*": ["note"],
        },
        allows=keeps_the_text,
    ),
    Correction(
        name="Labels mean nothing",
        reason="ROC AUC under the label 'auc' was taken to have a chance level of 0.",
        covers={"row_designs/weights/findings": None},
    ),
    Correction(
        name="Associations without bias",
        reason="Chance inflated Cramér's V and the correlation ratio. 'housing' is unordered.",
        covers={
            **{
                f"{scenario}/{entry}": columns
                for scenario in ("binary/*", "regression/*", "xgboost/*", "row_designs/*")
                for entry, columns in {
                    "feature_correlation*": ASSOCIATIONS,
                    "coherence_importance": ["coherence", "coherence_threshold"],
                    "summary": ["coherence"],
                }.items()
            },
            "metric_functions/feature_correlation_*": ASSOCIATIONS,
            "metric_functions/pearson": ASSOCIATIONS,
            "metric_functions/coherence_importance": ["coherence", "coherence_threshold"],
        },
    ),
    # The program has no entry that the next five change. tests/metrics and tests/report show them.
    Correction(
        name="Comparisons out of fold",
        reason="Under report(), segments, gaps and drift showed what the model had memorised.",
        covers={},
    ),
    Correction(
        name="Groups and weights in every comparison",
        reason="Rows of one group counted as independent, and bins and proxies ignored weights.",
        covers={},
    ),
    Correction(
        name="Periods in natural order",
        reason="Text was sorted alphabetically, so April was the baseline for January.",
        covers={},
    ),
    Correction(
        name="Labels that disagree",
        reason="Labelled values were matched by position when their labels were not the names.",
        covers={},
    ),
    Correction(
        name="Nothing cut for Excel",
        reason="Long texts and sheet names were cut, and a sheet could be too large to open.",
        covers={},
    ),
    # No entry changes with these two. tests/_engine/test_guards.py shows them.
    Correction(
        name="Shortcuts checked on every row",
        reason="A huge cell, a model's own threshold or a rule for few rows passed the guards.",
        covers={},
    ),
    Correction(
        name="Rows reach the model intact",
        reason="Models overwrote X, and got sparse rows or reordered columns that they misread.",
        covers={},
    ),
    Correction(
        name="Weights as repeated rows",
        reason="Donors, medians and the rows of a partial outage were chosen without the weights.",
        covers={
            **{
                f"row_designs/{design}/*": REDRAWN
                for design in ("weights", "folds", "hold_out", "time_series")
            },
            "auc_drops/weights": REDRAWN,
            "linear_weights.pickle/fit_rows": REDRAWN,
            "scorers/weights": None,
        },
    ),
    Correction(
        name="Intervals of uneven designs",
        reason="Uneven groups and weights counted as even ones, and a partial outage credited "
        "donors that it did not use.",
        covers={
            "row_designs/groups/*": INTERVAL,
            "outages/design": INTERVAL,
            "outages/rate_*": INTERVAL,
        },
    ),
    Correction(
        name="A note on dominant rows",
        reason="An interval that rests on a few rows or groups is rough.",
        covers={"*": ["note"]},
        allows=adds_the_note_on_dominance,
    ),
    Correction(
        name="A better conditional sampler",
        reason="It missed curves and ignored groups, and its interval left out the donors.",
        covers={"strategy_conditional/*": REDRAWN, "settings.pickle/conditional": REDRAWN},
    ),
    Correction(
        name="More power for retrain",
        reason="Its cross-fitted p-value allowed twice for the dependence of folds.",
        covers={"strategy_retrain/cross_fitted/outage": ["p_value", "p_adjusted"]},
    ),
    Correction(
        name="Classes out of order",
        reason="scikit-learn's metrics assume sorted classes. Every recorded model has them so.",
        covers={},
    ),
    Correction(
        name="Reason text is inherited",
        reason="A node without its own was given by name. No recorded reason lies below a text.",
        covers={},
    ),
    Correction(
        name="Exact paths for mixed features",
        reason="Their contributions were sampled. No recorded Pipeline has just a few of them.",
        covers={},
    ),
    Correction(
        name="Levels that nest",
        reason="Row numbers and types were taken for levels. No recorded dictionary has them.",
        covers={},
    ),
    Correction(
        name="Findings that are true",
        reason="Rules drew conclusions that their evidence did not bear.",
        covers={"*/findings": [None, *FINDING_COLUMNS]},
    ),
    Correction(
        name="The root has no quadrant",
        reason="It has all the importance, so it was always in a high one.",
        covers={"*coherence*": ["quadrant"], "*/summary": ["quadrant"]},
        allows=lambda released, current: current == "undefined",
    ),
    Correction(
        name="Attributes under any coding",
        reason="A recoded attribute was its own proxy, and each number was a group.",
        covers={},
    ),
    Correction(
        name="Figures show every class and the whole model",
        reason="They drew only the last class, and no gap or drift of the whole model.",
        covers={},
    ),
    Correction(
        name="No share of nothing",
        reason="Signed values that cancel gave shares of rounding errors.",
        covers={"metric_functions/importance_signed": ["importance_share"]},
    ),
    Correction(
        name="Rounding is no drift",
        reason="Float32 rounding moved the rows that share a contribution to another bin.",
        covers={},
    ),
    Correction(
        name="Bins of drift in bounded memory",
        reason="The contributions of 20,000 wide rows took gigabytes.",
        covers={},
    ),
    Correction(
        name="Intervals for precision and recall",
        reason="They were NaN, or came from a bootstrap that left out the donors.",
        covers={"binary/given/ablation": [*INTERVAL, "note"], "row_designs/bootstrap/*": INTERVAL},
    ),
]
