"""Findings point at the cause, and not at its echoes."""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

import concept_sklearn as cs

GRAPH = {"M": {"Conduct": {"Arrears": ["a"], "Payments": ["p"]}, "Income": ["i"]}}
SLOPES = [3.0, 0.7, 2.0]


def rows(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(3000, 3)), columns=["a", "p", "i"])
    return X, (rng.random(3000) < expit(X @ SLOPES)).astype(int)


def explainer():
    X, y = rows(0)
    return cs.ConceptExplainer(FrozenEstimator(LogisticRegression().fit(X, y)), GRAPH).fit(*rows(1))


def wrongly_joined():
    X, y = rows(2)
    return X.assign(a=X.a.to_numpy()[::-1]), y


def test_harm_is_laid_on_the_part_that_does_it():
    report = explainer().report(*wrongly_joined(), include=["concept_skill"])
    assert report["concept_skill"].gain_ci_high["M/Conduct"] < 0
    found = report.findings().query("code == 'harmful_concept'")
    assert found.path.tolist() == ["M/Conduct/Arrears"]


def test_a_broken_feed_is_to_be_repaired_and_not_dropped_or_recalibrated():
    fitted, include = explainer(), ["concept_skill", "performance"]
    review = fitted.report(include=include)
    report = fitted.report(*wrongly_joined(), baseline=review, include=include)
    found = report.findings().set_index("code")
    assert found.path["stopped_working"] == "M/Conduct/Arrears"
    assert "harmful_concept" not in found.index
    assert "First repair what has stopped working: “Arrears”" in found.message["miscalibrated"]


def test_a_segment_does_not_lean_on_the_column_that_defines_it():
    X, y = rows(3)
    X["i"] = np.where(np.arange(3000) < 200, 5.0, 0.0)

    def leaning(segments):
        report = explainer().report(X, y, segments=segments, include=["segment_importance"])
        return report.findings().query("code == 'segment_reliance'").path.tolist()

    assert "M/Income" not in leaning("i")
    assert "M/Income" in leaning({"channel": X.i})
