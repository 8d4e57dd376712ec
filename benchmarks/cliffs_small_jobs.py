"""Small batches and single rows, as a service gets them."""

from functools import cache

from common import agreement, at_most, real_data, timed
from lightgbm import LGBMClassifier
from sklearn.frozen import FrozenEstimator

from concept_sklearn import ConceptExplainer


@cache
def taiwan():
    X, y, graph = real_data("taiwan_credit", "default_payment_next_month")
    model = LGBMClassifier(n_estimators=300, n_jobs=1, verbose=-1).fit(X[4000:], y[4000:])
    explainer = ConceptExplainer(FrozenEstimator(model), graph).fit(X[:4000], y[:4000])
    explainer.report()  # loads the kernels
    return explainer, model, X[:4000], y[:4000]


def small_batches():
    explainer, model, X, y = taiwan()
    ours, values = timed(lambda: explainer.transform(X[:300]), 5)
    theirs, _ = timed(lambda: explainer.transform(X[:2000]), 5)
    native = model.predict(X[:300], pred_contrib=True)[:, :-1].sum(axis=1)
    check = agreement(values.sum(axis=1), native, 1e-9)
    yield at_most("`transform` of 300 Taiwan rows", "2,000 rows", ours, theirs, 1, check)
    ours, _ = timed(lambda: explainer.report(X[:300], y[:300]), 3)
    theirs, _ = timed(lambda: explainer.report(X, y), 3)
    yield at_most("`report` of 300 Taiwan rows", "4,000 rows", ours, theirs, 1)


def one_row():
    explainer, model, X, _ = taiwan()
    row = X[:1]
    theirs, native = timed(lambda: model.predict(row, pred_contrib=True), 100)
    ours, values = timed(lambda: explainer.transform(row), 100)
    check = agreement(values.sum(), native[0, :-1].sum(), 1e-9)
    yield at_most("`transform` of one row", "LightGBM's `pred_contrib`", ours, theirs, 2, check)
    ours, _ = timed(lambda: explainer.reasons(row, reference=X), 100)
    theirs, _ = timed(lambda: explainer.reasons(row), 100)
    yield at_most("`reasons` of one row, with 4,000 reference rows", "without", ours, theirs, 2)


def one_night():
    X, y, graph = real_data("flights", "late")
    day = X.pop("date")
    X = X.astype(dict.fromkeys(["carrier", "origin", "dest", "engine"], "category"))
    fitted, reviewed, later = (day.isin(day.unique()[start::3]) for start in range(3))
    model = LGBMClassifier(n_jobs=1, verbose=-1).fit(X[fitted], y[fitted])
    explainer = ConceptExplainer(FrozenEstimator(model), graph).fit(X[reviewed], y[reviewed])
    review = explainer.report(periods=day[reviewed], include=["importance_sum", "concept_skill"])
    yield from _night("flights", explainer, review, X[later][:1000], y[later][:1000])
    explainer, _, X, y = taiwan()
    yield from _night(
        "Taiwan rows", explainer, explainer.report(X[1000:], y[1000:]), X[:1000], y[:1000]
    )


def _night(name, explainer, review, X, y):
    theirs, _ = timed(lambda: explainer.report(X, y), 5)
    ours, status = timed(lambda: explainer.check(X, y, against=review).status, 5)
    yield at_most(f"`check` of 1,000 {name}", "`report`", ours, theirs, 0.5, status)
    ours, status = timed(lambda: explainer.check(X, against=review).status, 5)
    yield at_most("The same without labels", "that `report`", ours, theirs, 0.5, status)
