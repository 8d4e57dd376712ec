"""What the wrapper costs around the model's own work."""

import tempfile

import workload
from common import Row, at_most, in_new_process, real_data, seconds, timed
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from concept_sklearn import ConceptExplainer
from concept_sklearn.datasets import make_credit


def fit():
    X, y, graph = real_data("taiwan_credit", "default_payment_next_month")
    model = LGBMClassifier(verbose=-1, n_jobs=1)
    explainer = ConceptExplainer(model, graph)
    pairs = [[timed(lambda e=e: e.fit(X, y))[0] for e in (explainer, model)] for _ in range(9)]
    ours, theirs = map(min, zip(*pairs, strict=True))
    cost = f"{ours / theirs:.2f}× the time"
    yield Row("`fit`, Taiwan", "bare LightGBM", seconds(ours), seconds(theirs), cost, "≤ 1.1×")


def agnostic_report():
    X, y, graph = real_data("adult", "income")
    encoder = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    model = make_pipeline(encoder, MLPClassifier(early_stopping=True, random_state=0))
    explainer = ConceptExplainer(FrozenEstimator(model.fit(X[5000:], y[5000:])), graph)
    took, report = timed(lambda: explainer.fit(X[:5000], y[:5000]).report())
    check = f"attribution on {report.meta['sampling']['attribution']['rows']:,} sampled rows"
    work = "Full report, one-hot + MLP, 5,000 Adult rows"
    yield Row(work, "", seconds(took), "", seconds(took), "< 60 s", check)


_FIRST_RUN = """
import time, workload
from lightgbm import LGBMClassifier
from concept_sklearn import ConceptExplainer
X, y = workload.rows(4000, 0)
explainer = ConceptExplainer(LGBMClassifier(verbose=-1, num_leaves={}), workload.tree())
for _ in range(2):
    explainer.fit(X, y)
    start = time.perf_counter()
    assert explainer.report(X, y).meta["engine"]["path"] == "tree engine"
    print(time.perf_counter() - start)
"""


def start_up():
    for kind, leaves in (("small", 31), ("large", 100)):
        with tempfile.TemporaryDirectory() as empty:
            first, second = in_new_process(_FIRST_RUN.format(leaves), NUMBA_CACHE_DIR=empty)
        took = seconds(first - second)
        yield Row(f"Compiling on a first-ever run, {kind} trees", "", took, "", took, "< 15 s")
    code = "import time; t = time.perf_counter(); import {}; print(time.perf_counter() - t)"
    modules = ("concept_sklearn", "pandas, sklearn.ensemble")
    pairs = [[in_new_process(code.format(names))[0] for names in modules] for _ in range(5)]
    ours, theirs = map(min, zip(*pairs, strict=True))
    cost = f"{ours / theirs:.2f}× the time"
    yield Row(
        "Import", "pandas and `sklearn.ensemble`", seconds(ours), seconds(theirs), cost, "≤ 1.3×"
    )


def reasons():
    X, y, graph = make_credit(100_000)
    explainer = ConceptExplainer(LGBMClassifier(verbose=-1, n_jobs=1), graph).fit(X, y)
    ours, theirs = (timed(lambda f=f: f(X), 3)[0] for f in (explainer.reasons, explainer.transform))
    cost = f"{ours / theirs:.2f}× the time"
    yield Row(
        "`reasons`, LightGBM, 100,000 rows",
        "`transform`",
        seconds(ours),
        seconds(theirs),
        cost,
        "≤ 1.5×",
    )


def wide_workbook():
    def took(n_top, repeats):
        X, y = workload.rows(1000, 0, n_top)
        model = LGBMClassifier(n_estimators=30, verbose=-1, n_jobs=1)
        report = ConceptExplainer(model).fit(X[:500], y[:500]).report(X[500:], y[500:])
        with tempfile.TemporaryDirectory() as folder:
            return timed(lambda: report.to_excel(f"{folder}/review.xlsx"), repeats)[0]

    narrow, wide = took(5, 3), took(50, 2)
    yield at_most("`to_excel`, 1,000 columns without a graph", "100 columns", wide, narrow, 12)
