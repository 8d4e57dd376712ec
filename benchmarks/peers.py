"""The reference workload against other tools. Our times include reading the model."""

import numpy as np
import workload
from common import agreement, faster, timed
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import permutation_importance
from workload import N_ROWS, REPEATS

import concept_sklearn as cs


def report(model, X, y, n_top=5, **options):
    return (
        cs.ConceptExplainer(FrozenEstimator(model), workload.tree(n_top), **options)
        .fit(X, y)
        .report()
    )


def contributions(model, X, y):
    return cs.ConceptExplainer(FrozenEstimator(model)).fit(X, y).transform(X)


def drops_agree(ours, theirs):
    """The shuffles differ, so drops can agree only up to their noise."""
    correlation = np.corrcoef(ours, theirs)[0, 1]
    assert correlation > 0.9, correlation
    return f"drops correlate at {correlation:.3f}"


def full_report():
    import concept_graph_xai as peer
    import shap

    X, y = workload.rows(N_ROWS, 2)
    graph, names = peer.ConceptGraph.from_dict(workload.tree()), list(X)
    for name, target in (("LightGBM", 130), ("XGBoost", 20)):
        model = workload.model(name)
        ours, tables = timed(lambda model=model: report(model, X, y), repeats=3)
        theirs, values = timed(lambda model=model: shap.TreeExplainer(model).shap_values(X))
        arguments = {
            "feature_counts": (),
            "coherence_importance": (X, names, values),
            **dict.fromkeys(("importance_sum", "utilization", "shap_correlation"), (names, values)),
            **dict.fromkeys(("feature_correlation", "nullity_correlation"), (X,)),
            **dict.fromkeys(("column_missing_rate", "joint_missing_rate"), (X,)),
        }
        results = {}
        for table, rest in arguments.items():
            took, results[table] = timed(lambda t=table, rest=rest: getattr(peer, t)(graph, *rest))
            theirs += took
        took, drops = timed(lambda model=model: peer.auc_drop(graph, model, X, y, n_repeats=1))
        for table in ("joint_missing_rate", "column_missing_rate", "importance_sum"):
            check = agreement(tables[table][table], results[table][table], 1e-5)
        check += "; " + drops_agree(tables.auc_drop.auc_drop_mean[1:], drops.auc_drop_mean[1:])
        against = "concept-graph-xai + shap (1 repeat, scaled)"
        yield faster(f"Full report, {name}", against, ours, theirs + took * REPEATS, target, check)


def permutation():
    for name, n_rows, target in [
        ("LightGBM", N_ROWS, 80),
        ("forest", 5000, 5),
        ("logistic", N_ROWS, 2),
        ("MLP", N_ROWS, 1),
    ]:
        model, (X, y) = workload.model(name), workload.rows(n_rows, 2, missing=name != "MLP")
        ours, table = timed(lambda a=(model, X, y): cs.auc_drop(workload.tree(), *a), repeats=2)
        took, theirs = timed(
            lambda a=(model, X, y): permutation_importance(*a, scoring="roc_auc", n_repeats=1)
        )
        took *= (1 + 125 * REPEATS) / (1 + 100)
        check = drops_agree(table.query("kind == 'feature'").auc_drop_mean, theirs.importances_mean)
        work = f"Permutation, {name}, {n_rows:,} rows"
        yield faster(work, "scikit-learn (100 shuffles, scaled)", ours, took, target, check)


def tree_shap():
    model, (X, y) = workload.model("LightGBM"), workload.rows(N_ROWS, 2)
    ours, values = timed(lambda: contributions(model, X, y), repeats=3)
    took, theirs = timed(lambda: model.predict(X, pred_contrib=True))
    check = agreement(values, theirs[:, :-1], 1e-9)
    yield faster("SHAP, LightGBM", "its `pred_contrib`", ours, took, 15, check)
    from woodelf import WoodelfExplainer

    took, theirs = timed(lambda: WoodelfExplainer(model).shap_values(X, verbose=False), repeats=2)
    yield faster(
        "SHAP, LightGBM", "woodelf-explainer", ours, took, 2, agreement(values, theirs, 1e-4)
    )


def forest_shap():
    import shap

    model, (X, y) = workload.model("forest"), workload.rows(2000, 2)
    ours, values = timed(lambda: contributions(model, X, y), repeats=2)
    setup, explainer = timed(lambda: shap.TreeExplainer(model))
    took, theirs = timed(lambda: explainer.shap_values(X[:40]))
    check = agreement(values[:40], theirs[..., 1], 1e-8)
    yield faster(
        "SHAP, forest, 2,000 rows", "shap (40 rows, scaled)", ours, setup + took * 50, 15, check
    )


def spearman():
    X, _ = workload.rows(N_ROWS, 2)
    ours, square = timed(lambda: cs.feature_correlation(workload.tree(), X, matrix="features"), 3)
    took, theirs = timed(lambda: X.corr("spearman"))
    yield faster("Spearman with NaN", "pandas", ours, took, 10, agreement(square, theirs, 1e-12))
