"""Error rates on real data: ``python benchmarks/stopped_working.py [draws]``.

It skips a set whose file is absent.
"""

import sys

import numpy as np
from common import real_data
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.stats import rankdata
from sklearn.frozen import FrozenEstimator
from threadpoolctl import threadpool_limits

import concept_sklearn as cs

DRAWS = 20
# Each set's target, the rows to fit on, and the rows of a review and of a later batch.
SETS = {
    "taiwan_credit": ("default_payment_next_month", 8000, 3000),
    "adult": ("income", 8000, 3000),
    "nhanes_diabetes": ("Diabetes", 7000, 3000),
    "ames_housing": ("SalePrice", 1200, 600),
}


class Study:
    def __init__(self, name):
        target, n_fitted, self.n_rows = SETS[name]
        X, y, graph = real_data(name, target)
        text = X.columns.difference(X.select_dtypes("number").columns)
        X = X.astype(dict.fromkeys(text, "category")).sample(frac=1, random_state=0)
        y = y[X.index]
        kind = LGBMClassifier if y.nunique() == 2 else LGBMRegressor
        model = kind(n_estimators=60, learning_rate=0.08, num_leaves=12, verbose=-1, n_jobs=1)
        model.fit(X[:n_fitted], y[:n_fitted])
        self.X, self.y = X[n_fitted:], y[n_fitted:]
        self.graph = cs.ConceptGraph.from_file(graph)
        self.explainer = cs.ConceptExplainer(FrozenEstimator(model), self.graph).fit(self.X, self.y)
        self.risk = rankdata(model.predict(self.X, raw_score=True)) / len(self.X)
        gains = self.explainer.report(include=["concept_skill"])["concept_skill"]
        self.strongest = gains.query("depth == 1")["gain"].nlargest(2).index

    def reports(self, seed):
        """Yield each kind of new rows, the concept that is broken in them, and their report."""
        rng = np.random.default_rng(seed)
        reviewed, rest = np.split(rng.permutation(len(self.X)), [self.n_rows])
        review = self._report(reviewed)
        new = rest[: self.n_rows]
        yield "Unchanged", None, self._report(new, review)
        for label, chances in ("Riskier", self.risk[rest]), ("Safer", 1.001 - self.risk[rest]):
            drawn = rng.choice(rest, self.n_rows, replace=False, p=chances**2 / sum(chances**2))
            yield label, None, self._report(drawn, review)
        for label, path in zip(("Strongest", "Second"), self.strongest, strict=True):
            columns = self.graph.descendant_features(path)
            yield label, path, self._report(new, review, columns)

    def _report(self, rows, review=None, wrongly_joined=()):
        X = self.X.iloc[rows].copy()
        for column in wrongly_joined:
            X[column] = X[column].array[::-1]
        y = self.y.iloc[rows]
        return self.explainer.report(X, y, baseline=review, include=["concept_skill"])


def main(n_draws):
    print("| Data | New rows | Names a concept | It, or a part of it, alone | It exactly | Score |")
    for name in SETS:
        try:
            study = Study(name)
        except FileNotFoundError as reason:
            print(f"Skipped: {reason}")
            continue
        counts = {}
        for seed in range(n_draws):
            for label, broken, report in study.reports(seed):
                found = report.findings()
                named = found["path"][found["code"] == "stopped_working"].tolist()
                is_alone = len(named) == 1 and f"{named[0]}/".startswith(f"{broken}/")
                has_fallen = (found["code"] == "performance_fall").any()
                outcome = np.array([bool(named), is_alone, named == [broken], has_fallen], int)
                counts[label] = counts.get(label, 0) + outcome
        for label, row in counts.items():
            print(f"| {name} | {label} | {' | '.join(map(str, row))} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(int(sys.argv[1]) if len(sys.argv) > 1 else DRAWS)
