"""Calibrated, log-target and voting models, against the bare boosters inside them."""

import tracemalloc
from functools import partial

import numpy as np
from common import Row, agreement, at_most, real_data, timed
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator

import concept_sklearn as cs

N_ROWS = 5000
OPTIONS = {"n_estimators": 100, "verbose": -1, "n_jobs": 1}


def fitted_models(X, y):
    """Yield a name, a fitted model, its bare members, and the target as that model takes it."""
    booster, first = LGBMClassifier(**OPTIONS), slice(N_ROWS, None)
    for name, options in [
        ("sigmoid calibration", {"ensemble": False}),
        ("isotonic calibration", {"ensemble": False, "method": "isotonic"}),
        ("calibration with three members", {}),
    ]:
        model = CalibratedClassifierCV(booster, cv=3, **options).fit(X[first], y[first])
        yield name, model, [part.estimator for part in model.calibrated_classifiers_], y

    amount = X["BILL_AMT1"].abs() * y + X["LIMIT_BAL"]
    model = TransformedTargetRegressor(LGBMRegressor(**OPTIONS), func=np.log, inverse_func=np.exp)
    yield "a log target", model.fit(X[first], amount[first]), [model.regressor_], amount

    other = LGBMClassifier(**OPTIONS, colsample_bytree=0.5, random_state=1)
    model = VotingClassifier([("a", booster), ("b", other)], voting="soft").fit(X[first], y[first])
    yield "soft voting of two", model, model.estimators_, y


def report(model, graph, X, y, include=None, **options):
    explainer = cs.ConceptExplainer(FrozenEstimator(model), graph, **options)
    return explainer.fit(X, y).report(include=include)


def members_and_head():
    X, y, graph = real_data("taiwan_credit", "default_payment_next_month")
    for name, model, members, target in fitted_models(X, y):
        rows = (graph, X[:N_ROWS], target[:N_ROWS])
        ours, tables = timed(partial(report, model, *rows), repeats=3)
        bare = sum(timed(partial(report, member, *rows), repeats=3)[0] for member in members)
        assert "importance_sum" not in tables.meta["sampling"], "not every row was explained"

        drops = [
            report(model, *rows, ["ablation"], engine=engine)["ablation"]["drop_mean"][1:]
            for engine in ("auto", "native")
        ]
        check = f"every row; drops {agreement(*drops, 1e-9)}"
        yield at_most(f"Report with {name}, 5,000 Taiwan rows", "its members", ours, bare, 4, check)


def memory_of_members():
    X, y, graph = real_data("taiwan_credit", "default_payment_next_month")
    model = CalibratedClassifierCV(LGBMClassifier(**OPTIONS), cv=3).fit(X, y)
    report(model, graph, X[:500], y[:500])  # compiling is not counted
    peaks = []
    for n_rows in (30_000, 3000):
        tracemalloc.start()
        report(model, graph, X[:n_rows], y[:n_rows])
        peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
    work = "Peak memory of a calibrated model's report, 30,000 Taiwan rows"
    sizes = [f"{peak:.0f} MB" for peak in peaks]
    yield Row(work, "3,000 rows", *sizes, f"{peaks[0] / peaks[1]:.2f}×", "far under 10×")
