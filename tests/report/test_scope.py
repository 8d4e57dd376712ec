import re

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import concept_sklearn as cs

GRAPH = {
    "M": {
        "A": {"A1": ["a", "b"], "A2": ["c", "d"]},
        "B": {"B1": ["e", "f"], "B2": ["g", "absent"]},
        "C": ["h", "i"],
    }
}
DROPS = ["drop_mean", "drop_std", "drop_ci_low", "drop_ci_high", "p_value", "flip_rate"]
TABLES = ["ablation", "auc_drop", "importance_sum", "joint_missing_rate"]
pytestmark = pytest.mark.filterwarnings("ignore:.*absent")


def rows(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(400, 9)), columns=list("abcdefghi"))
    y = (0.5 * X["a"] + 0.3 * X["e"] + 3 * X["h"] + rng.normal(size=400) > 0).astype(int)
    X.loc[rng.random(400) < 0.2, ["h", "i"]] = np.nan
    return X, y


@pytest.fixture(scope="module")
def explainer():
    model = make_pipeline(SimpleImputer(), LogisticRegression()).fit(*rows(0))
    return cs.ConceptExplainer(FrozenEstimator(model), GRAPH).fit(*rows(1))


@pytest.fixture(scope="module")
def full(explainer):
    return explainer.report(include=TABLES)


@pytest.fixture(scope="module")
def part(explainer):
    return explainer.report(include=TABLES, concepts=["A", "B1", "g"])


@pytest.fixture
def fits(monkeypatch):
    calls, fit = [], LogisticRegression.fit
    monkeypatch.setattr(LogisticRegression, "fit", lambda *args: calls.append(1) or fit(*args))
    return calls


@pytest.mark.parametrize(
    ("scope", "names"),
    [
        ({"concepts": "A"}, "A"),
        ({"concepts": ["C", "M/A/A1", "g", "C"]}, "A1 g C"),
        ({"max_depth": 1}, "A B C"),
        ({"max_depth": np.int64(2)}, "A A1 A2 B B1 B2 C h i"),
        ({"concepts": ["A", "e"], "max_depth": 2}, "A A1 A2 e"),
    ],
)
def test_only_the_scope_is_ablated_and_as_in_the_full_report(explainer, full, scope, names):
    report = explainer.report(include=TABLES, **scope)
    table = report.ablation
    inside = table["name"].isin(names.split())
    pd.testing.assert_frame_equal(table.loc[inside, DROPS], full.ablation.loc[inside, DROPS])
    assert report.auc_drop["auc_drop_mean"].notna().equals(inside)
    numbers = table.filter(regex="drop|^p_|flip")
    assert numbers[~inside].isna().all(axis=None)
    for notes in (table["note"], report.auc_drop["note"]):
        assert set(notes[~inside]) == {"outside the scope", "the root is skipped", "not in X"}
    assert report.meta["ablation"]["scope"]["ablated"] == list(table.index[inside])
    pd.testing.assert_frame_equal(report.importance_sum, full.importance_sum)


def test_holm_counts_the_tested_nodes(part):
    table = part.ablation.dropna(subset="p_value").sort_values("p_value")
    expected = np.minimum(1, np.maximum.accumulate(table["p_value"] * [3, 2, 1]))
    np.testing.assert_allclose(table["p_adjusted"], expected)


def test_retraining_three_concepts_costs_13_fits(fits):
    model = make_pipeline(SimpleImputer(), LogisticRegression())
    explainer = cs.ConceptExplainer(model, GRAPH, ablation="retrain", cv=3).fit(*rows(0))
    explainer.report(concepts=["A", "B", "C"])
    assert len(fits) == 13  # one on all rows; then per fold, one whole and one per concept


@pytest.mark.parametrize(
    ("scope", "message"),
    [
        ({"concepts": ["A", "A3"]}, "Unknown concept or column 'A3'"),
        ({"concepts": []}, "Name at least one"),
        ({"concepts": "absent"}, "No column of"),
        ({"concepts": "M"}, "the root, which is never ablated"),
        *[({"max_depth": bad}, "max_depth must be a whole") for bad in (0, -1, 1.5, True, "1")],
    ],
)
def test_a_bad_scope_is_refused_before_any_fit(fits, scope, message):
    X, y = rows(0)
    explainer = cs.ConceptExplainer(LogisticRegression(), GRAPH).fit(X.fillna(0), y)
    with pytest.raises(ValueError, match=message):
        explainer.report(**scope)
    assert len(fits) == 1


def result_of(page, code):
    return re.search(f'<tr data-code="{code}">(.*?)</tr>', page, re.DOTALL)[1]


def test_nodes_that_were_left_out_are_not_cleared(full, part, tmp_path):
    note = "Ablation covers only 3 of 16 nodes."
    assert "dominant_concept" in set(full.findings()["code"])
    assert "dominant_concept" not in set(part.findings()["code"])
    assert part.findings().attrs["notes"] == [note]
    assert note in part._repr_html_()

    part.to_html(tmp_path / "review.html")
    page = (tmp_path / "review.html").read_text()
    assert f"<li>{note}" in page
    assert f"Run in part.</b> {note}" in result_of(page, "dominant_concept")
    assert note not in result_of(page, "no_skill")
    assert len(part.plot("ablation").data[0].x) == 2  # concepts, and none as an empty bar

    part.to_excel(tmp_path / "review.xlsx")
    checks = pd.read_excel(tmp_path / "review.xlsx", "checks", index_col="code")
    assert checks.loc["frequent_outage", "reason"] == note


def test_checks_of_concepts_do_not_run_on_columns_alone(explainer, tmp_path):
    explainer.report(include=TABLES, concepts="a").to_html(tmp_path / "review.html")
    assert "Not run." in result_of((tmp_path / "review.html").read_text(), "dominant_concept")


def test_a_limit_that_leaves_nothing_out_gives_no_caveat(explainer, full):
    report = explainer.report(include=TABLES, max_depth=9)
    pd.testing.assert_frame_equal(report.ablation, full.ablation)
    assert report.meta["notes"] == full.meta["notes"]
    assert full.meta["ablation"]["scope"] is None


def test_a_saved_scope_is_compared_on_its_own_nodes(full, part, tmp_path):
    part.save(tmp_path / "part.zip")
    loaded = cs.ConceptReport.load(tmp_path / "part.zip")
    assert loaded.meta["ablation"]["scope"] == part.meta["ablation"]["scope"]
    frame = cs.compare_reports({"full": full, "part": loaded})
    assert frame["drop_mean_change[part]"].dropna().tolist() == [0, 0, 0]
    assert frame.attrs["notes"] == [
        "Some drops of 'part' are NaN. Ablation covers only 3 of 16 nodes."
    ]
