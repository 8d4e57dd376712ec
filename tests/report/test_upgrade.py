"""A report's pickle is its archive, and reports of earlier formats are brought up to today's."""

import json
import pickle
import pickletools
import zipfile

import numpy as np
import pandas as pd
import pytest
import skops.io
from helpers import ROOT
from sklearn.linear_model import LogisticRegression

import concept_sklearn as cs
from concept_sklearn.report._report import contents_of

RELEASED = ROOT / "tests" / "files" / "format_1.report"


@pytest.fixture(scope="module")
def report():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(800, 3)), columns=["a", "b", "c"])
    X.loc[600:, "a"] += 2
    y = np.where(X["a"] + X["c"] + rng.normal(size=800) > 0, "bad", "good")
    graph = cs.ConceptGraph.from_dict({"M": {"A": ["a", "b"], "C": ["c"]}})
    explainer = cs.ConceptExplainer(LogisticRegression(), graph, random_state=0)
    return explainer.fit(X[:400], y[:400]).report(
        X[400:],
        y[400:],
        periods=pd.to_datetime(np.repeat(["2024-01-01", "2024-02-01"], 200)),
        segments=(X["b"][400:] > 0).to_numpy(),
        protected=pd.cut(X["c"][400:], [-9, 0, 9]),
    )


def assert_same(back, report):
    ours, theirs = contents_of(back), contents_of(report)
    assert (ours.graph, ours.meta) == (theirs.graph, theirs.meta)
    for kind in ("tables", "matrices", "details"):
        assert list(getattr(ours, kind)) == list(getattr(theirs, kind))
        for name, frame in getattr(theirs, kind).items():
            pd.testing.assert_frame_equal(getattr(ours, kind)[name], frame, check_exact=True)
    pd.testing.assert_frame_equal(back.findings(), report.findings())


def test_a_pickle_names_the_report_and_no_other_class(report):
    content = pickle.dumps(report)
    assert [op.name for op, *_ in pickletools.genops(content)].count("STACK_GLOBAL") == 1
    assert_same(pickle.loads(content), report)


def test_skops_needs_to_trust_only_the_report(report):
    content = skops.io.dumps(report)
    assert_same(skops.io.loads(content, trusted=[cs.ConceptReport]), report)


def test_a_pickle_of_a_later_release_says_to_upgrade(report):
    state = {"version": 99, "members": {}}
    with pytest.raises(ValueError, match="Upgrade concept_sklearn"):
        cs.ConceptReport.__new__(cs.ConceptReport).__setstate__(state)


def test_what_version_1_lacks_is_derived_or_has_a_reason():
    old = cs.ConceptReport.load(RELEASED)
    branches = old.importance_sum.query("depth == 1")
    shares = branches["importance_net"] / branches["importance_net"].sum()
    np.testing.assert_allclose(branches["importance_net_share"], shares)
    assert old.meta["ablation"]["constant_scores"] == {"roc_auc": 0.5}
    with pytest.raises(KeyError, match="earlier release"):
        old["effect_direction"]
    assert_same(pickle.loads(pickle.dumps(old)), old)


def test_a_file_of_version_2_opens():
    stored = cs.ConceptReport.load(RELEASED.with_stem("format_2"))
    assert {"frequent_outage", "group_gap", "proxy", "drift"} <= set(stored.findings()["code"])
    assert stored.performance["n_rows"].iloc[0] == 1200


def test_drift_without_the_inputs_makes_no_claim_about_them(report, tmp_path):
    report.save(tmp_path / "new")
    with zipfile.ZipFile(tmp_path / "new") as archive:
        manifest = json.loads(archive.read("report.json"))
    later = {"relative_shift", "input_psi", "missing_rate", "missing_p_adjusted", "overall_share"}
    for vectors in manifest["tables"].values():
        vectors[:] = [vector for vector in vectors if vector["name"] not in later]
    for name in ("feature_correlation", "shap_correlation", "nullity_correlation"):
        del manifest["tables"][name]
    with zipfile.ZipFile(tmp_path / "old", "w") as archive:
        archive.writestr("report.json", json.dumps(manifest | {"version": 1, "matrices": {}}))
    old = cs.ConceptReport.load(tmp_path / "old")
    drift = old.findings().query("code == 'drift'").set_index("path")["message"]
    assert "M/A" in drift
    assert "column" not in drift["M/A"]
    np.testing.assert_allclose(
        old.segment_importance["overall_share"], report.segment_importance["overall_share"]
    )
