"""What a pickle or a skops file of a public object holds, and that it opens whole."""

import copy
import io
import pickle
import warnings

import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, PolynomialFeatures
from sklearn.tree import DecisionTreeClassifier

import concept_sklearn as cs

RNG = np.random.default_rng(0)
NUMBERS = pd.DataFrame(RNG.normal(size=(400, 3)), columns=list("abc"))
Y = (NUMBERS.a + NUMBERS.b + RNG.normal(size=400) > 0).astype(int)
MIXED = NUMBERS.assign(kind=pd.Categorical(RNG.choice(["x", "y"], 400)))
GRAPH = cs.ConceptGraph.from_dict({"M": {"A": ["a", "b"], "C": ["c"]}})
WIDER = cs.ConceptGraph.from_dict({"M": {"A": ["a", "b"], "C": ["c"], "K": ["kind"]}})
ADDRESSES = [f"person{i}@example.org" for i in range(400)]


def encoded(model):
    encoder = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    return make_pipeline(encoder, model)


def first_column(X):
    return X["a"]


def by_code(X):
    return X["a"] + X["kind"].cat.codes


def without_kind(X):
    return X.drop(columns="kind")


def explainer(model, **options):
    return cs.ConceptExplainer(model, GRAPH, **options).fit(NUMBERS, Y)


def search():
    scoring = {"left": cs.AblatedScore("C"), "share": cs.ImportanceShare("C")}
    refit = cs.best_within("left", 0.1, "share")
    model = cs.ConceptExplainer(LogisticRegression(), GRAPH)
    return GridSearchCV(model, {"level": [1]}, scoring=scoring, refit=refit, cv=2).fit(NUMBERS, Y)


def tree():
    return DecisionTreeClassifier(max_depth=3, random_state=0)


OBJECTS = {
    "unfitted": lambda: cs.ConceptExplainer(tree(), GRAPH, ablation=cs.MissingAblation()),
    "linear": lambda: explainer(LogisticRegression(), pos_label=0),
    "with rows": lambda: explainer(tree(), keep_rows="pickle"),
    "without rows": lambda: explainer(tree(), keep_rows=False),
    "sampled": lambda: explainer(GaussianNB()),
    "mixed": lambda: explainer(
        make_pipeline(
            make_column_transformer((PolynomialFeatures(), ["a", "b"]), remainder="passthrough"),
            LogisticRegression(),
        )
    ),
    "concept, linear": lambda: explainer(LogisticRegression(), attribution="concept"),
    "concept, trees": lambda: explainer(tree(), attribution="concept"),
    "concept, probability": lambda: explainer(
        LogisticRegression(), attribution=cs.ConceptAttribution(NUMBERS[:9], scale="probability")
    ),
    "selector": lambda: cs.ConceptSelector(LogisticRegression(), GRAPH, cv=2).fit(NUMBERS, Y),
    "filter": lambda: cs.ConceptFilter(GRAPH, "C").fit(NUMBERS),
    "dropout": lambda: cs.ConceptDropout(tree(), GRAPH).fit(NUMBERS, Y),
    "search": search,
    "rule": lambda: cs.best_subject_to("auc", {"left": 0.5}),
    "function": lambda: explainer(cs.as_estimator(first_column, task="regression")),
    "statsmodels": lambda: explainer(cs.as_estimator(sm.OLS(Y, NUMBERS).fit())),
    "lightgbm": lambda: cs.as_estimator(
        lightgbm.train({"verbose": -1}, lightgbm.Dataset(NUMBERS, Y), 2)
    ),
    "xgboost": lambda: cs.as_estimator(xgboost.train({}, xgboost.DMatrix(NUMBERS, Y), 2)),
}


class PublicOnly(pickle.Unpickler):
    def find_class(self, module, name):
        if module.startswith("concept_sklearn"):
            assert module == "concept_sklearn" and name in cs.__all__, f"{module}.{name}"
        return super().find_class(module, name)


def reopened(value):
    return PublicOnly(io.BytesIO(pickle.dumps(value))).load()


@pytest.mark.parametrize("name", OBJECTS)
def test_a_pickle_names_only_public_classes_and_gives_the_same_answers(name):
    original = OBJECTS[name]()
    opened = reopened(reopened(original))
    assert type(opened) is type(original)
    for method in ("transform", "predict"):
        if name != "unfitted" and hasattr(original, method):
            ours, theirs = getattr(opened, method)(NUMBERS), getattr(original, method)(NUMBERS)
            np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    "model",
    [
        cs.ConceptExplainer(encoded(LogisticRegression()), WIDER),
        cs.ConceptExplainer(encoded(GaussianNB()), WIDER),
        cs.ConceptExplainer(encoded(LogisticRegression()), WIDER, keep_rows="pickle"),
        cs.ConceptSelector(encoded(LogisticRegression()), WIDER, cv=2),
    ],
)
def test_skops_round_trip(model):
    skops = pytest.importorskip("skops.io")
    content = skops.dumps(model.fit(MIXED, Y))
    named = skops.get_untrusted_types(data=content)
    assert [name for name in named if name.startswith(("pandas", "concept_sklearn._"))] == []
    opened = skops.loads(content, trusted=named)
    np.testing.assert_array_equal(opened.transform(MIXED), model.transform(MIXED))
    np.testing.assert_array_equal(opened.predict_proba(MIXED), model.predict_proba(MIXED))
    if hasattr(model, "frontier_"):
        pd.testing.assert_frame_equal(opened.frontier_, model.frontier_)
        pd.testing.assert_series_equal(opened.worth_, model.worth_)


def test_every_kind_of_column_comes_back_as_it_was():
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None], dtype="Int64"),
            "text": ["a", None],
            "string": pd.array(["a", None], dtype="string"),
            "objects": pd.Series(["a", None], dtype=object),
            "ordered": pd.Categorical([2, None], [3, 2], ordered=True),
            "band": pd.cut([1, 2], 2),
            "time": pd.to_datetime(["2020-01-01", None], utc=True),
        }
    ).set_axis(pd.Index(["p", "q"], name="who"))
    pd.testing.assert_frame_equal(reopened(cs.ConceptAttribution(frame)).background, frame)


def test_skops_keeps_time_zones_and_an_index_of_several_levels():
    skops = pytest.importorskip("skops.io")
    times = pd.to_datetime(["2020-10-25 00:30", "2020-10-25 01:30", None], utc=True)
    frame = pd.DataFrame({"time": times.tz_convert("Europe/Paris")})  # 02:30 comes twice
    frame.index = pd.MultiIndex.from_arrays([["p", "q", None], times], names=["who", None])
    content = skops.dumps(cs.ConceptAttribution(frame))
    opened = skops.loads(content, trusted=[cs.ConceptAttribution, "numpy.dtype"])
    pd.testing.assert_frame_equal(opened.background, frame)


def test_a_newer_format_is_refused():
    state = GRAPH.__getstate__() | {"concept_sklearn_format": 2}
    with pytest.raises(ValueError, match=r"format 2.*Upgrade"):
        object.__new__(cs.ConceptGraph).__setstate__(state)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_keeps_the_rows(duplicate):
    assert "ablation" in duplicate(explainer(tree(), cv=2)).report(include=["ablation"])


@pytest.mark.parametrize("dtype", ["category", object])
@pytest.mark.parametrize(
    "step",
    [
        make_column_transformer(("drop", ["kind"]), remainder="passthrough"),
        FunctionTransformer(without_kind),
    ],
)
def test_nothing_is_stored_of_a_column_that_the_model_drops(step, dtype):
    X = NUMBERS.assign(kind=pd.Series(ADDRESSES[:4] * 100, dtype=dtype))
    fitted = cs.ConceptExplainer(make_pipeline(step, GaussianNB()), WIDER).fit(X, Y)
    assert b"@example.org" not in pickle.dumps(fitted)
    np.testing.assert_array_equal(reopened(fitted).transform(X[:5]), fitted.transform(X[:5]))
    dropout = cs.ConceptDropout(make_pipeline(step, tree()), WIDER, "C").fit(X, Y)
    assert b"@example.org" not in pickle.dumps(dropout)


def test_rare_levels_are_not_stored_but_keep_their_codes():
    X = NUMBERS.assign(kind=pd.Categorical(ADDRESSES[:100] + ["usual"] * 300))
    fitted = cs.ConceptExplainer(cs.as_estimator(by_code, task="regression"), WIDER).fit(X)
    assert b"@example.org" not in pickle.dumps(fitted)
    opened, as_text = reopened(fitted), X[95:105].astype({"kind": object})
    np.testing.assert_array_equal(opened.predict(as_text), by_code(X[95:105]))
    # The model is a sum, and the background has only the usual level, whose code is 100.
    for rows in (as_text, X[95:105]):
        np.testing.assert_allclose(opened.transform(rows)[:, 2], X.kind.cat.codes[95:105] - 100)


@pytest.mark.parametrize("attribution", ["agnostic", "concept"])
@pytest.mark.parametrize("n_rows", [5, 400])
def test_no_row_of_a_default_background_is_a_real_one(attribution, n_rows):
    X = NUMBERS[["a", "b"]][:n_rows]
    fitted = cs.ConceptExplainer(GaussianNB(), attribution=attribution).fit(
        X, np.arange(n_rows) % 2
    )
    background = reopened(fitted)._fitted.attributor().routes[0].background
    assert background.merge(X).empty
    assert background.a.isin(X.a).all() and background.b.isin(X.b).all()


def test_training_rows_are_known_in_any_order_and_in_part():
    opened = reopened(explainer(LogisticRegression()))
    for rows in (slice(None, None, -1), slice(100, 300)):
        with pytest.warns(UserWarning, match="training rows"):
            opened.report(NUMBERS[rows], Y[rows], include=["ablation"])
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*training rows")
        opened.report(NUMBERS + 0.001, Y, include=["ablation"])


def test_a_failure_of_the_model_is_raised_while_pickling(monkeypatch):
    def fail(self, X):
        raise ValueError("service down")

    fitted = explainer(GaussianNB())
    with monkeypatch.context() as patch:
        patch.setattr(GaussianNB, "predict_proba", fail)
        with pytest.raises(ValueError, match="service down"):
            pickle.dumps(fitted)
    assert reopened(fitted).transform(NUMBERS[:2]).shape == (2, 2)


@pytest.mark.parametrize("attribution", ["agnostic", "concept"])
def test_a_default_background_is_drawn_by_weight(attribution):
    X, weights = NUMBERS.assign(a=np.arange(400) % 2), np.tile([1, 999], 200)
    model = cs.as_estimator(first_column, task="regression")
    fitted = cs.ConceptExplainer(model, GRAPH, attribution=attribution).fit(
        X, sample_weight=weights
    )
    assert fitted.expected_value_ == pytest.approx(0.999, abs=0.03)
