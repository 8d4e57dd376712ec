"""What each column of the workbook means. docs/metrics.md has the details."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd

_DROP = "The score with the node less the score without it. Positive is worse without it."
_DROP_SPREAD = "The standard deviation of the drop over repeats: shuffle noise only."

# A column means this on every sheet, unless _ON_SHEET says otherwise.
_ANYWHERE = {
    "path": "The names from the root down to the node, joined by /.",
    "name": "The node's own name.",
    "kind": "'concept', or 'feature' for a leaf that stands for columns of the data.",
    "depth": "The number of steps below the root.",
    "parent": "The name of the concept above.",
    "note": "Why a number is blank, or a caveat.",
    "n_rows": "The number of rows behind the figure.",
    "n_groups": "The number of independent groups of rows, such as customers.",
    "is_small": "Whether there are too few rows or groups to rely on.",
    "class": "The class to whose output the contributions go.",
    "ci_low": "The lower end of the 95% interval.",
    "ci_high": "The upper end of the 95% interval.",
    "p_adjusted": "p_value, adjusted by Holm's method for testing many nodes.",
    "metric": "The score or rate. The rows for this sheet, below, define each.",
    # Importance and use
    "count": "The distinct columns that the graph lists below the node.",
    "feature_count": "The distinct columns of the data below the node.",
    "importance_sum": "The sum, over the node's columns, of their mean absolute contributions.",
    "importance_se": "The standard error of importance_sum, for this fitted model.",
    "importance_share": "importance_sum over the root's.",
    "importance_net": "The mean absolute sum of the node's contributions, so opposites cancel.",
    "importance_net_share": "The parent's share, split among its children by importance_net.",
    "used_feature_count": "The node's columns that have any effect on the output.",
    "is_used": "Whether any of the node's columns has an effect on the output.",
    "direction": "The rank correlation of a column's values with its contributions, from -1 to 1.",
    "expect": "The direction that the graph expects: + or -.",
    # What is lost
    "strategy": "How the node was taken away.",
    "scoring": "The score. Greater is always better, so losses are negated.",
    "baseline_score": "The score of the intact rows. Cross-fitted, the mean over folds.",
    "ablated_score_mean": "The score without the node, averaged over repeats.",
    "drop_mean": _DROP,
    "drop_std": _DROP_SPREAD,
    "auc_drop_mean": f"{_DROP} The score is ROC AUC.",
    "auc_drop_std": _DROP_SPREAD,
    "drop_ci_low": "The lower end of the drop's 95% interval.",
    "drop_ci_high": "The upper end of the drop's 95% interval.",
    "values_drop_mean": "The drop when values are shuffled only among rows that have the concept.",
    "values_drop_ci_low": "The lower end of the 95% interval of values_drop_mean.",
    "values_drop_ci_high": "The upper end of the 95% interval of values_drop_mean.",
    "prediction_shift": "The mean change in the prediction, or the positive class's probability.",
    "flip_rate": "The share of rows whose decision changes.",
    "positive_rate": "The share of rows decided as the positive class, without the node.",
    "baseline_positive_rate": "The share of intact rows decided as the positive class.",
    # Missing data
    "column_missing_rate": "The share of the node's cells that are missing.",
    "any_missing_rate": "The share of rows in which any of the node's columns is missing.",
    "joint_missing_rate": "The share of rows in which all of the node's columns are missing.",
    # Correlations
    "size": "The number of columns in the node.",
    "mean_abs": "The mean absolute correlation over pairs of columns inside the node.",
    "median_abs": "The median absolute correlation over pairs of columns inside the node.",
    "min": "The lowest correlation of a pair inside the node.",
    "max": "The highest correlation of a pair inside the node.",
    "mean_abs_outside": "The mean absolute correlation of a column inside with one outside.",
    "closest": "The node in another line of the tree that correlates most with this one.",
    "closest_mean_abs": "The mean absolute correlation with that node.",
    "coherence": "The mean absolute correlation of the values of the node's columns.",
    "coherence_threshold": "The coherence from which a node counts as coherent.",
    "importance_threshold": "The importance_sum from which a node counts as important.",
    "quadrant": "Against the thresholds: 'well_designed' is coherent and important, "
    "'kitchen_sink' only important, 'redundant' only coherent, and 'noise' neither. The labels "
    "are relative to this tree, and are no test.",
    # Segments, groups and periods
    "attribute": "The attribute by which rows are compared.",
    "segment": "The attribute's label for these rows.",
    "group": "The protected attribute's label for these rows.",
    "period": "The period of these rows.",
    "reference": "The group with which this one is compared.",
    "n_reference": "The number of rows in the reference group.",
    "baseline": "The period with which this one is compared.",
    "overall_share": "The node's share of importance over all segments.",
    "mean_contribution": "The node's mean contribution in these rows, with its sign.",
    "gap": "The group's mean contribution less the reference group's.",
    "gap_ci_low": "The lower end of the gap's 95% interval.",
    "gap_ci_high": "The upper end of the gap's 95% interval.",
    "relative_gap": "The gap in standard deviations of the model's output.",
    "proxy_strength": "The cross-validated ROC AUC of predicting the attribute from the node "
    "alone. 0.5 is chance.",
    "holds_attribute": "Whether the attribute is itself among the node's columns.",
    "psi": "The population stability index of the node's contributions, against the baseline.",
    "input_psi": "The largest stability index among the node's columns, over the values present.",
    "missing_rate": "The share of the node's cells that are missing.",
    "missing_p_adjusted": "The chance of so large a rise in missing cells since the baseline "
    "without a change, adjusted by Holm's method.",
    "relative_shift": "How far the contributions' mean and spread have moved, in standard "
    "deviations of the baseline's output.",
}

_P_OF_DROP = {"p_value": "One-sided, for 'the drop is above zero'."}
_ON_SHEET = {
    "overview": {"item": "What the line is about.", "statement": "What the report says of it."},
    "findings": {
        "code": "The check that made the finding.",
        "severity": "High, medium or low.",
        "message": "The finding in a sentence.",
        "value": "The figure that passed the limit.",
        "limit": "The limit that it passed.",
        "drop": "The node's drop in score, where the finding rests on one.",
        "related": "The other node or the label that the finding is about.",
    },
    "checks": {
        "code": "The check's name on the sheet 'findings'.",
        "title": "What the check looks for.",
        "ran": "Whether the report holds what the check needs.",
        "reason": "Why the check did not run, or ran on only a part of the tree.",
        "limit": "The limits that were in force.",
        "n_found": "The number of findings, including any left out of a long list.",
    },
    "summary": _P_OF_DROP,
    "ablation": _P_OF_DROP,
    "auc_drop": _P_OF_DROP,
    "segment_importance": {"p_value": "For importance_share against overall_share."},
    "concept_disparity": {"p_value": "Two-sided, for 'there is a gap'."},
    "attribution_drift": {"p_value": "The chance of so large a change without drift."},
    "performance": {
        "breakdown": "'all', or the attribute by which rows are split.",
        "label": "The attribute's label for these rows.",
        "value": "The metric on these rows. Losses are positive.",
    },
    "challengers": {
        "challenger": "The other model, scored on the same rows.",
        "champion_score": "The score of the model under review.",
        "challenger_score": "The challenger's score.",
        "difference": "Challenger less champion. For a loss, negative favours the challenger.",
        "ci_low": "The lower end of the difference's paired 95% interval.",
        "ci_high": "The upper end of the difference's paired 95% interval.",
        "p_value": "Two-sided, and not adjusted for the number of comparisons.",
        "flip_rate": "The share of decisions that would change under the challenger.",
        "to_positive_rate": "The share of rows that would swap to the positive class.",
        "to_negative_rate": "The share of rows that would swap away from the positive class.",
    },
    "calibration": {
        "decile": "The tenth of the predictions, from the lowest. Equal ones stay together.",
        "mean_prediction": "The mean probability of the positive class.",
        "event_rate": "The observed share of the positive class.",
        "ci_low": "The lower end of the event rate's 95% interval.",
        "ci_high": "The upper end of the event rate's 95% interval.",
    },
    "dependence": {
        "bin": "The bin's position within its column, from 0.",
        "value": "The column's mean value in the bin. Blank for categories, dates and gaps.",
        "label": "The bin in words.",
        "contribution": "The column's mean contribution in the bin.",
        "low": "The 10th percentile of its contributions in the bin.",
        "high": "The 90th percentile of its contributions in the bin.",
    },
}

_METRICS = {
    "roc_auc": "The chance that a positive row is ranked above a negative one. 0.5 is chance.",
    "roc_auc_ovr": "The mean ROC AUC of each class against the rest.",
    "gini": "Twice the ROC AUC, less 1.",
    "ks": "The largest gap between the two classes' cumulative distributions of the score.",
    "log_loss": "The mean negative log of the true class's probability. Lower is better.",
    "brier": "The mean squared error of the probability. Lower is better.",
    "accuracy": "The share of correct decisions.",
    "balanced_accuracy": "The mean, over classes, of the share of correct decisions.",
    "event_rate": "The observed share of the positive class.",
    "mean_prediction": "The mean prediction, or probability of the positive class.",
    "positive_rate": "The share of rows decided as the positive class.",
    "tpr": "The share of positive rows that are decided as positive.",
    "fpr": "The share of the other rows that are decided as positive.",
    "impact_ratio": "The group's rate of the favourable decision over the reference group's.",
    "r2": "The share of the target's variance that the model explains.",
    "rmse": "The root of the mean squared error. Lower is better.",
    "mae": "The mean absolute error. Lower is better.",
    "mean_target": "The mean of the target.",
    "pinball_loss": "The mean loss of a predicted quantile. Lower is better.",
    "share_below": "The share of targets at or under the prediction.",
    "ndcg": "The normalised discounted cumulative gain, averaged over queries.",
    "concordance": "The share of comparable pairs whose events come in the predicted order.",
}

_CELLS = {
    "feature_correlation_concepts": "The mean absolute correlation of the two concepts' values.",
    "nullity_correlation_concepts": "The mean absolute correlation of where their columns are "
    "missing.",
    "shap_correlation_concepts": "The correlation of the two concepts' summed contributions.",
}
_LAST_SHEETS = [
    ("definitions", "sheet", "The sheet that has the column."),
    ("definitions", "column", "The column's title, or one of the values of 'metric'."),
    ("definitions", "definition", "What it means. A blank cell on any sheet is undefined."),
    ("meta", "key", "A fact on how the report was made. Dots join nested keys."),
    ("meta", "value", "That fact. Semicolons join the items of a list."),
]


def definitions(
    sheets: Mapping[str, pd.DataFrame], matrices: Mapping[str, pd.DataFrame]
) -> pd.DataFrame:
    """List every sheet's columns. One that a later release added to a saved report is blank."""
    rows = []
    for name, frame in sheets.items():
        known = _ANYWHERE | _ON_SHEET.get(name, {})
        titles = [*filter(None, frame.index.names), *frame.columns]
        rows += [(name, title, known.get(title, "")) for title in titles]
        if "metric" in frame:
            for metric in frame["metric"].unique():
                rows.append((name, f"metric: {metric}", _METRICS.get(metric, "")))
    for name, matrix in matrices.items():
        rows.append((name, matrix.index.name, "The top-level concept of the row."))
        rows.append((name, "(each concept's path)", _CELLS.get(name, "")))
    return pd.DataFrame(rows + _LAST_SHEETS, columns=["sheet", "column", "definition"])
