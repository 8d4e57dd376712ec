import datetime
import hashlib
from decimal import Decimal

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import PoissonRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from concept_sklearn import ConceptExplainer, ConceptReport, as_estimator
from concept_sklearn.cli import _handover, _main, main
from concept_sklearn.cli._rows import Format, check_cells, read_rows

COLUMNS = ["age", "net pay", "job"]


def make_rows(seed, n=400):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "id": [f"person-{seed}-{i}" for i in range(n)],
            "job": rng.choice(["None", "café", "NA"], n),
            "net pay": rng.normal(size=n),
            "age": rng.integers(18, 70, n),
            "years": rng.uniform(0.5, 1, n),
            "day": rng.choice(["2024-01-05", "2024-02-07"], n),
        }
    )
    risk = (rows["age"] - 44) / 12 + rows["net pay"] + (rows["job"] == "None")
    return rows.assign(y=(risk + rng.logistic(size=n) > 0).astype(int))


def run(command):
    return main(command.split())


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    lightgbm = pytest.importorskip("lightgbm")
    folder, train = tmp_path_factory.mktemp("reviewed"), make_rows(0, 2000)
    data = lightgbm.Dataset(train[COLUMNS].astype({"job": "category"}), train["y"])
    options = {"objective": "binary", "verbose": -1, "num_leaves": 4, "num_threads": 1}
    lightgbm.train(options, data, 30).save_model(folder / "model.txt")
    make_rows(1).to_csv(folder / "rows.csv", sep=";", index=False, encoding="utf-8-sig")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        flags = "--target y --protected job --favourable 0 --periods day --freq month"
        assert run(f"review model.txt rows.csv {flags} --out out") == 0
    return folder


def test_a_review_has_the_figures_of_the_library(reviewed):
    rows = make_rows(1)
    explainer = ConceptExplainer(as_estimator(reviewed / "model.txt")).fit(rows[COLUMNS])
    expected = explainer.report(rows[COLUMNS], rows["y"], include=["importance_sum", "ablation"])
    saved = ConceptReport.load(reviewed / "out/review.report")
    for name in expected:
        pd.testing.assert_frame_equal(saved[name], expected[name])
    assert set(saved["attribution_drift"]["period"]) == {"2024-01", "2024-02"}
    digest = hashlib.sha256((reviewed / "rows.csv").read_bytes()).hexdigest()
    assert saved.meta["files"][1] == {"role": "rows", "name": "rows.csv", "sha256": digest}


def test_a_check_passes_clean_rows_and_fails_ages_in_months(reviewed, monkeypatch, capsys):
    monkeypatch.chdir(reviewed)
    rows, command = make_rows(2), "check model.txt new.csv --against out/review.report"
    rows.to_csv("new.csv", index=False)
    assert run(command) == 0
    assert "ROC AUC" in capsys.readouterr().out  # it found the labels
    rows.assign(age=rows["age"] * 12).drop(columns="y").to_csv("new.csv", index=False)
    assert run(command) == 1
    assert "age" in capsys.readouterr().out.splitlines()[0]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("review model.txt rows.csv --out out", "--overwrite"),
        ("review model.txt rows.csv --out new --target yy", "Did you mean 'y'"),
        ("review model.txt absent.csv --out new", "no rows file"),
        ("review out/review.html rows.csv --out new", "--trust-pickle"),
        ("review rows.csv model.txt --out new", "Name the model, then the rows"),
        ("review model.txt rows.csv --out new --target id", "Check --target"),
        ("review model.txt out/review.xlsx --out out --overwrite", "is an input"),
        ("review model.txt rows.csv --out new --target day", "--classes 2024-01-05 2024-02-07"),
        ("review model.txt rows.csv --out new --periods job --freq M", "--date-format"),
        ("review model.txt rows.csv --out new --limit nothing=1", "Unknown limit"),
        ("check rows.csv rows.csv --against out/review.report", "another model"),
        ("check model.txt rows.csv --against rows.csv", "Cannot load the report"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(reviewed, monkeypatch, capsys, command, cause):
    monkeypatch.chdir(reviewed)
    before = {path: path.stat().st_mtime_ns for path in reviewed.rglob("*")}
    assert run(command) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert before == {path: path.stat().st_mtime_ns for path in reviewed.rglob("*")}


def test_a_crash_is_no_failed_check(monkeypatch):
    monkeypatch.setattr(_main, "check", lambda args: 1 / 0)
    assert run("check model rows --against review") == 3


def make_pipeline_of(final):
    encode = make_column_transformer((OneHotEncoder(), ["job"]), remainder=StandardScaler())
    train = make_rows(0)
    return make_pipeline(encode, final).fit(train[COLUMNS], train["y"])


def test_a_pickle_needs_trust_and_a_check_keeps_the_exposure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, new = make_pipeline_of(PoissonRegressor(alpha=0.01)), make_rows(2)
    joblib.dump(model, "model", compress=3)
    make_rows(1).to_parquet("rows.parquet")
    new.to_excel("new.xlsx", index=False)
    command = "review model rows.parquet --target y --exposure years --out ."
    assert run(command) == 2
    assert run(f"{command} --trust-pickle") == 0
    assert run("check model new.xlsx --against review.report --trust-pickle --out .") == 0
    scores = ConceptReport.load("check.report").performance.set_index("metric")["value"]
    expected = new["y"].sum() / (model.predict(new[COLUMNS]) @ new["years"])
    assert scores["actual_to_expected"] == pytest.approx(expected)


def test_unknown_types_of_a_skops_file_are_named(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pytest.importorskip("skops.io").dump(make_rows, "model.skops")
    make_rows(0).to_csv("rows.csv")
    assert run("review model.skops rows.csv --out new") == 2
    assert "make_rows" in capsys.readouterr().err


def test_codes_that_lost_their_zeros_are_refused(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = pd.DataFrame({"code": ["01", "02"] * 10, "y": [0, 1] * 10})
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), PoissonRegressor())
    joblib.dump(model.fit(rows[["code"]], rows["y"]), "model")
    rows.to_csv("rows.csv", index=False)
    assert run("review model rows.csv --trust-pickle --out new") == 2
    assert "--text" in capsys.readouterr().err


@pytest.mark.parametrize("attribution", [None, "concept"])
def test_the_stored_explainer_gives_the_same_values_and_holds_no_person(attribution):
    model, rows = as_estimator(make_pipeline_of(KNeighborsRegressor())), make_rows(1)
    explainer = ConceptExplainer(model, attribution=attribution).fit(rows)
    stored = _handover._encode(explainer)
    assert "person-" not in str(stored)
    new = make_rows(2, 3)
    again = _handover._decode(stored, model)
    pd.testing.assert_frame_equal(again.explain(new), explainer.explain(new))


def test_stored_cells_keep_their_types():
    cells = [datetime.date(2024, 1, 2), Decimal("1.10"), None, np.float32(0.1), (1, "a"), {2: True}]
    cells += [np.array(["2024-01-02", "NaT"], "M8[ns]"), np.array([["a", None]]), pd.NA]
    assert repr(_handover._decode(_handover._encode(cells), None)) == repr(cells)


@pytest.mark.parametrize(
    ("written", "form", "hint"),
    [
        ({"sep": ";", "decimal": ","}, Format(decimal=","), "--decimal"),
        ({"sep": "\t", "encoding": "utf-16"}, Format(encoding="utf-16"), "--encoding"),
        ({"encoding": "cp1252"}, Format(encoding="cp1252"), "--encoding"),
        ({"na_rep": "?"}, Format(missing=["?"]), "--missing"),
    ],
)
def test_another_format_is_named_and_then_read(tmp_path, written, form, hint):
    rows = pd.DataFrame({"pay": [1.5, np.nan, 2.25], "job": ["None", "café", "None"]})
    rows.to_csv(tmp_path / "rows.csv", index=False, **written)
    with pytest.raises(ValueError, match=hint):
        check_cells(read_rows(tmp_path / "rows.csv", Format()), rows, Format())
    pd.testing.assert_frame_equal(read_rows(tmp_path / "rows.csv", form), rows)


def test_a_last_row_of_totals_is_refused(tmp_path):
    rows, path = make_rows(0), tmp_path / "rows.csv"
    totals = pd.DataFrame({"id": ["Total"], "age": rows["age"].mean(), "y": rows["y"].sum()})
    pd.concat([rows, totals]).to_csv(path, index=False)
    with pytest.raises(ValueError, match="holds totals: its 'y' is the sum"):
        read_rows(path, Format())

    # In each of these columns, the last cell is the sum of the others by chance.
    by_chance = {"none": [0] * 12, "few": [0] * 9 + [1, 1, 2], "signs": [1, -1] * 5 + [1, 1]}
    pd.DataFrame(by_chance).to_csv(path, index=False)
    assert len(read_rows(path, Format())) == 12
