"""Pipelines that make a feature from several columns, against their plain neighbours."""

import numpy as np
import pandas as pd
import workload
from common import agreement, at_most, timed
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from concept_sklearn import ConceptExplainer, PermutationAblation

N_ROWS, EMBEDDING = 5000, [f"e{j}" for j in range(384)]


def booster():
    return LGBMClassifier(n_estimators=300, learning_rate=0.05, n_jobs=1, verbose=-1)


def with_ratio(X):
    return X.assign(ratio=X["x0_0_0"] / (1 + X["x1_1_0"].abs()))


def ratio_column():
    X_train, y_train = workload.rows(N_ROWS, 1)
    X, y = workload.rows(N_ROWS, 2)
    pipeline = make_pipeline(FunctionTransformer(with_ratio), booster()).fit(X_train, y_train)
    graph = workload.tree()
    wider_graph = {"Model": graph["Model"] | {"Ratio": ["ratio"]}}

    def report(model, tree, rows):
        return ConceptExplainer(FrozenEstimator(model), tree).fit(rows, y).report()

    ours, _ = timed(lambda: report(pipeline, graph, X), 3)
    theirs, _ = timed(lambda: report(pipeline[-1], wider_graph, with_ratio(X)), 3)
    explainer = ConceptExplainer(FrozenEstimator(pipeline), graph, ablation=PermutationAblation(1))
    explainer.fit(X[:2000], y[:2000])
    drops = [
        explainer.set_params(engine=engine).report(include=["ablation"]).ablation.drop_mean
        for engine in ("auto", "native")
    ]
    work = "Report with a ratio made in the Pipeline, 5,000 rows"
    yield at_most(work, "the column precomputed", ours, theirs, 2, agreement(*drops, 1e-9))


def with_embedding(seed):
    X, y = workload.rows(N_ROWS, seed)
    rng, loadings = np.random.default_rng(seed), np.random.default_rng(0).normal(size=(16, 384))
    topics = rng.normal(size=(N_ROWS, 16)) + 0.3 * y[:, None]
    embedding = topics @ loadings + rng.normal(size=(N_ROWS, 384))
    return pd.DataFrame(np.hstack([X, embedding]), columns=[*X, *EMBEDDING]), y


def pca_in_a_concept():
    encoder = make_column_transformer((PCA(16), EMBEDDING), remainder="passthrough")
    pipeline = make_pipeline(encoder, booster()).fit(*with_embedding(1))
    X, y = with_embedding(2)
    graph = {"Model": workload.tree()["Model"] | {"Text": ["e*"]}}
    whole = ConceptExplainer(FrozenEstimator(pipeline), graph).fit(X, y)
    bare = ConceptExplainer(FrozenEstimator(pipeline[-1])).fit(encoder.transform(X), y)
    ours, values = timed(lambda: whole.transform(X), 4)
    theirs, _ = timed(lambda: bare.transform(encoder.transform(X)), 4)
    native = pipeline[-1].predict(encoder.transform(X[:200]), pred_contrib=True)
    check = agreement(values[:200, -1], native[:, :16].sum(axis=1), 1e-9)
    work = "`transform` with a PCA of 384 columns in one concept, 5,000 rows"
    yield at_most(work, "encoding, then the bare model's `transform`", ours, theirs, 2, check)
