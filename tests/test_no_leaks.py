"""No file that is written by default holds a person or a secret."""

import base64
import binascii
import io
import pickle
import re
import warnings
import zipfile

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GroupKFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import concept_sklearn as cs
from concept_sklearn._support.identity import parameters_text, value_text
from concept_sklearn.report._report import contents_of

MARK = "ZQXMARK"
N_ROWS = 360
RNG = np.random.default_rng(0)
NUMBERS = pd.DataFrame(RNG.normal(size=(N_ROWS, 3)), columns=list("abc"))
Y = NUMBERS.a + NUMBERS.b + RNG.normal(size=N_ROWS)
CUSTOMERS = pd.Series([f"{MARK}{row // 12}@example.org" for row in range(N_ROWS)])


def is_marked(content):
    """Search the bytes, and whatever zip files and base64 they hold."""
    if any(MARK.encode(encoding) in content for encoding in ("utf-8", "utf-32-le")):
        return True
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return any(is_marked(archive.read(name)) for name in archive.namelist())
    for run in re.findall(rb"[A-Za-z0-9+/]{40,}={0,2}", content.replace(rb"\u002f", b"/")):
        try:
            if is_marked(base64.b64decode(run)):
                return True
        except binascii.Error:
            continue
    return False


def marked_files(report, folder):
    report.to_html(folder / "page")
    report.to_excel(folder / "workbook")
    report.save(folder / "saved")
    (folder / "pickle").write_bytes(pickle.dumps(report))
    (folder / "skops").write_bytes(pytest.importorskip("skops.io").dumps(report))
    return [file.name for file in folder.iterdir() if is_marked(file.read_bytes())]


def test_the_search_looks_into_zip_files_and_base64():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("inner", base64.b64encode(MARK.encode() * 9))
    assert is_marked(b'"' + base64.b64encode(file.getvalue()) + b'"')


class ByCodes(RegressorMixin, BaseEstimator):
    """Reads the levels' codes alone, so it holds no text but its parameter."""

    def __init__(self, token=None):
        self.token = token

    def fit(self, X, y):
        self.is_fitted_ = True
        return self

    def predict(self, X):
        return (X.a + X.b + X.branch.cat.codes + X.grade.cat.codes / 9).to_numpy()


def without_contact(X, **_):
    return X.drop(columns="contact")


class Signed(cs.PermutationAblation):
    def __init__(self, n_repeats=2, token=None):
        self.n_repeats, self.token = n_repeats, token


class SignedFolds(GroupKFold):
    def __init__(self, n_splits=2, token=None):
        super().__init__(n_splits)
        self.token = token


def signed_error(y, prediction, token=None):
    return np.mean((y - prediction) ** 2)


def test_a_marked_string_reaches_no_file(tmp_path):
    branch = np.tile(["north", "south"], N_ROWS // 2).astype(object)
    branch[:12], branch[100] = f"{MARK} of one customer", f"{MARK} of one row"
    X = NUMBERS.assign(
        contact=np.tile([f"{MARK} by post", f"{MARK} by phone"], N_ROWS // 2),
        branch=pd.Categorical(branch),
        grade=pd.Categorical(CUSTOMERS, ordered=True),
    )

    def explainer(token):
        step = FunctionTransformer(without_contact, kw_args={"login": {token: [token]}})
        return cs.ConceptExplainer(
            make_pipeline(step, ByCodes(token)),
            {"M": {"N": list("abc"), "T": ["contact", "branch", "grade"]}},
            ablation=Signed(token=token),
            scoring=make_scorer(signed_error, greater_is_better=False, token=token),
            cv=SignedFolds(token=token),
            attribution=cs.AgnosticAttribution(8),
        ).fit(X, Y, groups=CUSTOMERS)

    fitted = explainer(MARK)
    with warnings.catch_warnings(action="ignore"):
        report = fitted.report(
            segments={"branch": X.branch, "customer": CUSTOMERS},
            protected="branch",
            periods=np.arange(N_ROWS) % 2,
            challengers={"rival": fitted.estimator_},
        )
    assert {"north", "south"} <= set(contents_of(report).details["dependence"].label)
    labels = report["concept_disparity"].group
    assert set(labels) == {"north", "south", "(rare 1)", "(rare 2)"}
    assert marked_files(report, tmp_path) == []

    # An explainer's file holds its parameters, as the model's own does.
    fitted = explainer("no mark")
    assert not is_marked(pickle.dumps(fitted))
    assert not is_marked(pytest.importorskip("skops.io").dumps(fitted))


def test_labels_that_all_of_a_few_groups_share_are_shown():
    explainer = cs.ConceptExplainer(FrozenEstimator(Ridge().fit(NUMBERS + 1, Y)))
    report = explainer.fit(NUMBERS, groups=np.arange(N_ROWS) // 60).report(
        segments=np.tile(["f", "m"], N_ROWS // 2), include=["segment_importance", "dependence"]
    )
    assert set(report["segment_importance"].segment) == {"f", "m"}
    assert len(contents_of(report).details["dependence"]) > 20


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (LogisticRegression(solver="saga", C=2.0), "LogisticRegression(C=2.0, solver='saga')"),
        (LGBMRegressor(objective="poisson", key=MARK), "(objective='poisson', key=<text>)"),
        (CatBoostRegressor(loss_function="Quantile:alpha=0.9"), "='Quantile:alpha=0.9')"),
        (CatBoostRegressor(train_dir=MARK), "(train_dir=<text>)"),
        (SimpleImputer(strategy="constant", fill_value=MARK), "<text>, strategy='constant')"),
        (ByCodes(MARK.encode()), "ByCodes(token=<bytes>)"),
        (make_column_transformer(("drop", ["a", MARK])), "[('drop', 'drop', ['a', <text>])])"),
    ],
)
def test_options_are_shown_and_other_text_is_masked(value, text):
    assert value_text(value, ["a"], is_key=False).endswith(text)
    assert MARK not in value_text(value)


@pytest.mark.parametrize("is_key", [True, False])
@pytest.mark.parametrize(
    "value",
    [
        ByCodes(987654),
        ByCodes([np.int64(987654)]),
        LGBMRegressor(api_key=987654),
        FunctionTransformer(without_contact, kw_args={"login": {"userPIN": 987654.0}}),
    ],
)
def test_a_number_is_masked_under_the_name_of_a_credential(value, is_key):
    text = value_text(value, is_key=is_key)
    assert "<number>" in text and "987654" not in text


def test_other_numbers_are_shown():
    given = {"max_tokens": 512, "spin": 2, "auth": True, "fill": {"key": 0}}
    texts = {"max_tokens": "512", "spin": "2", "auth": "True", "fill": "{'key': 0}"}
    assert parameters_text(given, ByCodes(), names=["key"]) == texts


def test_masked_keys_still_tell_values_apart():
    assert value_text(ByCodes("one")) != value_text(ByCodes("two"))
    assert parameters_text({"average": "macro"}, f1_score) == {"average": "'macro'"}


def test_an_error_that_quotes_a_cell_reaches_no_file(tmp_path):
    X = NUMBERS.assign(kind=[MARK] + ["usual"] * (N_ROWS - 1))
    encoder = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")

    def picky(model, rows, y):
        if len(rows) < N_ROWS:
            raise ValueError(f"cannot score {X.kind[0]}")
        return 0.0

    explainer = cs.ConceptExplainer(make_pipeline(encoder, Ridge()), scoring=["r2", picky], cv=2)
    with warnings.catch_warnings(action="ignore"):
        report = explainer.fit(X, Y).report(segments=X.a > 0)
    assert report["ablation"].note.str.contains("ValueError").any()
    assert marked_files(report, tmp_path) == []


def checked_and_dropped(X):
    if not X["who"].str.contains("@").all():
        raise ValueError("no address")
    return X.drop(columns="who")


def checked_and_measured(X):
    return checked_and_dropped(X).assign(length=X["who"].str.len() + X["who"].str[-13].map(int))


ADDRESSED = NUMBERS.assign(who=[f"{MARK}{row}@example.org" for row in range(N_ROWS)])


@pytest.mark.parametrize("attribution", ["agnostic", "concept"])
def test_a_dropped_column_that_cannot_be_blank_is_not_stored(attribution):
    model = make_pipeline(FunctionTransformer(checked_and_dropped), KNeighborsRegressor())
    fitted = cs.ConceptExplainer(model, attribution=attribution).fit(ADDRESSED, Y)
    stored = pickle.dumps(fitted)
    assert not is_marked(stored)
    opened, rows = pickle.loads(stored), ADDRESSED[:3]
    values = opened.transform(rows)
    np.testing.assert_allclose(values.sum(axis=1) + opened.expected_value_, fitted.predict(rows))
    assert (values[:, 3] == 0).all()


def test_a_background_that_needs_rare_text_works_but_is_not_stored():
    model = make_pipeline(FunctionTransformer(checked_and_measured), KNeighborsRegressor())
    fitted = cs.ConceptExplainer(model).fit(ADDRESSED, Y)
    assert fitted.transform(ADDRESSED[:2]).shape == (2, 4)
    with pytest.raises(ValueError, match="real text in 'who'"):
        pickle.dumps(fitted)


def test_a_wide_concept_is_no_real_record_but_keeps_its_one_hot_columns():
    wide = pd.DataFrame(RNG.normal(size=(N_ROWS, 7))).add_prefix("x")
    flags = pd.get_dummies(np.arange(N_ROWS) % 7, prefix="is", dtype=float)
    X, graph = wide.join(flags), {"M": {"Wide": list(wide), "Flags": list(flags)}}
    fitted = cs.ConceptExplainer(KNeighborsRegressor(), graph, attribution="concept").fit(X, Y)
    background = fitted._fitted.attributor().routes[0].background
    n_equal = (background[list(wide)].to_numpy()[:, None] == wide.to_numpy()).sum(axis=2)
    assert n_equal.max() <= 3
    assert (background[list(flags)].sum(axis=1) == 1).all()


@pytest.mark.parametrize("dtype", [object, "category"])
@pytest.mark.parametrize("candidates", [["C", "Who"], ["C"]])
def test_a_selector_stores_nothing_of_a_dropped_column(candidates, dtype):
    X = NUMBERS.assign(who=CUSTOMERS.astype(dtype))
    step = make_column_transformer(("drop", ["who"]), remainder="passthrough")
    graph = {"M": {"A": ["a", "b"], "C": ["c"], "Who": ["who"]}}
    selector = cs.ConceptSelector(
        make_pipeline(step, LinearRegression()), graph, concepts=candidates, tolerance=0.1, cv=2
    )
    stored = pickle.dumps(selector.fit(X, Y))
    assert selector.selected_ == [] and not is_marked(stored)
    expected = LinearRegression().fit(X[["a", "b"]], Y).predict(X[["a", "b"]])
    np.testing.assert_allclose(pickle.loads(stored).predict(X), expected)


@pytest.mark.parametrize("use", [lambda fitted: fitted.transform(NUMBERS[:2]), pickle.dumps])
def test_a_frozen_model_that_was_refitted_is_noticed_on_first_use(use):
    model = Ridge().fit(NUMBERS, Y)
    fitted = cs.ConceptExplainer(FrozenEstimator(model)).fit(NUMBERS, Y)
    model.fit(NUMBERS, -Y)
    with pytest.raises(ValueError, match="changed"):
        use(fitted)
