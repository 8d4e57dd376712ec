"""Copies of a row, values that a fold lacks, and folds that fail."""

import numpy as np
import pandas as pd
import pytest
from helpers import GRAPH, real_data, toy
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from concept_sklearn import ConceptExplainer, ConceptSelector, PermutationAblation

X, AMOUNT = toy("regression")
COIN = np.random.default_rng(1).integers(2, size=300)
TWICE = np.tile(np.arange(300), 2)
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def explainer_of(model, graph=GRAPH, **options):
    return ConceptExplainer(model, graph, ablation=PermutationAblation(2), **options)


def drops(explainer, *data, **options):
    return explainer.report(*data, include=["ablation"], **options).ablation


@pytest.mark.parametrize(
    ("cv", "groups", "container"),
    [(3, None, pd.DataFrame), (0.5, None, sparse.csr_array), (3, np.arange(600), np.asarray)],
)
def test_a_model_that_memorises_gains_nothing_from_copies(cv, groups, container):
    explainer = explainer_of(KNeighborsClassifier(1), None, cv=cv)
    explainer.fit(container(X.iloc[TWICE]), COIN[TWICE], groups=groups)
    with pytest.warns(UserWarning, match="300 of 600 rows are identical copies"):
        assert drops(explainer).baseline_score.iloc[0] == pytest.approx(0.5, abs=0.1)


def test_the_copies_of_a_rare_class_count_though_they_are_few():
    rows, _ = toy(n=2000)
    chosen = np.r_[0:2000, 0:10, 0:10]
    explainer = explainer_of(KNeighborsClassifier(1), cv=2).fit(rows.iloc[chosen], chosen < 10)
    with pytest.warns(UserWarning, match="20 of 2,020 rows"):
        assert drops(explainer, concepts=["A"]).baseline_score.iloc[0] < 0.6


def test_the_selector_keeps_copies_together():
    selector = ConceptSelector(KNeighborsClassifier(1), GRAPH, concepts=["A"], cv=3)
    with pytest.warns(UserWarning, match="identical copies"):
        selector.fit(X.iloc[TWICE], COIN[TWICE])
    assert selector.frontier_.score.max() < 0.6


def test_copies_narrow_no_interval():
    explainer = explainer_of(FrozenEstimator(Ridge().fit(X, AMOUNT))).fit(X, AMOUNT)
    once = explainer.report(X, AMOUNT, include=["importance_sum"])
    with pytest.warns(UserWarning, match="identical copies"):
        twice = explainer.report(X.iloc[TWICE], AMOUNT[TWICE], include=["importance_sum"])
    np.testing.assert_allclose(*(r["importance_sum"].importance_se for r in (once, twice)))
    np.testing.assert_allclose(*(r.performance.ci_low for r in (once, twice)), rtol=1e-3)


def test_a_users_own_splits_stay_as_they_are():
    explainer = explainer_of(KNeighborsClassifier(1), cv=KFold(2)).fit(X.iloc[TWICE], COIN[TWICE])
    with pytest.warns(UserWarning, match="100% of the scored rows have identical copies"):
        assert drops(explainer, concepts="A").baseline_score.iloc[0] == 1


SIGNS = (X > 0).astype(int)
NO_COPIES = {
    "continuous": X,
    "binary": SIGNS,
    "few twins": X.round().clip(-2, 2),
    "redundant": SIGNS.assign(c=SIGNS.a, d=SIGNS.a, e=SIGNS.b),
    "a common state": X.mul(np.arange(300) % 3 > 0, axis=0).abs(),
}


@pytest.mark.parametrize("rows", NO_COPIES.values(), ids=NO_COPIES)
def test_rows_that_are_equal_by_chance_get_plain_folds(rows):
    y = rows.a * rows.b + rows.c  # which equal rows share, as copies would
    explainer = explainer_of(Ridge(), scoring="r2").fit(rows, y)
    report = explainer.report(include=["ablation"], concepts="A")
    expected = cross_val_score(Ridge(), rows, y, cv=KFold(5, shuffle=True, random_state=0))
    assert report.ablation.baseline_score.iloc[0] == pytest.approx(expected.mean())
    assert report.meta["n_groups"] is None


def encoding(encoder, columns=("e",)):
    first = make_column_transformer((encoder, list(columns)), remainder="passthrough")
    return make_pipeline(first, Ridge())


@pytest.mark.parametrize("cv", [KFold(3, shuffle=True, random_state=0), TimeSeriesSplit(2)])
@pytest.mark.parametrize(("encoder", "rare"), [(OrdinalEncoder(), "Roe"), (OneHotEncoder(), None)])
def test_a_level_that_a_fold_lacks_costs_only_its_row(cv, encoder, rare):
    rows = X.assign(e=np.where(np.arange(300) == 250, rare, np.where(X.e > 0, "up", "down")))
    model = encoding(encoder)
    explainer = explainer_of(model, cv=cv, scoring="r2").fit(rows, AMOUNT)
    with pytest.warns(UserWarning, match="In 1 of .* rows, 'e' has a value"):
        report = explainer.report(segments=COIN)
    scores = []
    for train, test in cv.split(rows):
        test = test[test != 250]
        model.fit(rows.iloc[train], AMOUNT[train])
        scores.append(r2_score(AMOUNT[test], model.predict(rows.iloc[test])))
    assert report.ablation.baseline_score.iloc[0] == pytest.approx(np.mean(scores))
    assert np.isfinite(report.ablation.drop_ci_low.iloc[1:]).all()
    assert report["segment_importance"].loc["M"].n_rows.sum() == 300
    assert "Roe" not in str(report.meta)


class NeedsAllRows(Ridge):
    n_fits = 0

    def fit(self, X, y):
        NeedsAllRows.n_fits += 1
        if len(X) < 300:
            raise RuntimeError("too few")
        return super().fit(X, y)


@pytest.mark.parametrize(
    ("model", "reason"),
    [(NeedsAllRows(), "raised RuntimeError"), (encoding(OneHotEncoder()), "In 300 of 300 rows")],
)
def test_folds_that_fail_cost_no_other_table(model, reason):
    explainer = explainer_of(model).fit(X, AMOUNT)
    NeedsAllRows.n_fits = 0
    with pytest.warns(UserWarning, match=reason) as caught:
        report = explainer.report()
    assert ("too few" in str(caught[0].message)) == isinstance(model, NeedsAllRows)
    assert "too few" not in str(report.meta)
    assert report.ablation.drop_mean.isna().all()
    assert report["importance_sum"].importance_sum.gt(0).all()
    assert NeedsAllRows.n_fits <= 1


def test_adult_with_a_default_encoder():
    rows, y, graph = real_data("adult", 3000)
    text = rows.select_dtypes("category").columns
    model = make_pipeline(
        make_column_transformer((OneHotEncoder(), text)), LogisticRegression(max_iter=300)
    )
    with pytest.warns(UserWarning, match="'native-country' has a value"):
        table = drops(explainer_of(model, graph, cv=3).fit(rows, y), max_depth=1)
    assert table.baseline_score.iloc[0] > 0.85
