"""What the wrapper costs around the model's own work."""

from common import Row, real_data, seconds, timed
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from concept_sklearn import ConceptExplainer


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
