"""Error rates of the ablation table on synthetic rows: ``python benchmarks/calibration.py [runs]``.

Each concept is one column.
"""

import itertools
import sys
import warnings
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from lightgbm import LGBMRegressor
from scipy import stats
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from threadpoolctl import threadpool_limits

import concept_sklearn as cs

RUNS, ROWS, GROUP_SIZE = 150, 400, 5
TRAINING_ROWS = 4000  # for a model on new rows: enough for its drop to be close to the true one
SLOPES = {"Strong": 1.0, "Weak": 0.18, "Noise": 0.0}  # a t-test finds Weak in 95% of plain runs
STRATEGIES = [
    cs.PermutationAblation(3),
    cs.ConditionalAblation(3),
    cs.MissingAblation("median"),
    cs.RetrainAblation(),
    cs.ShapMarginalAblation(),
]
GRAPH = {"M": {name: [j] for j, name in enumerate(SLOPES)}}
MSE = "neg_mean_squared_error"
SHAPES = {  # of a column's dependence on three others
    "x1": lambda X: X[:, 0],
    "x1²": lambda X: X[:, 0] ** 2,
    "x1 · x2": lambda X: X[:, 0] * X[:, 1],
    "x1 > 0": lambda X: 1.0 * (X[:, 0] > 0),
    "sin(3 · x1)": lambda X: np.sin(3 * X[:, 0]),
    "sign(x1 · x2 · x3)": lambda X: np.sign(X.prod(axis=1)),
}
MOST_FALSE_ALARMS, LEAST_COVERAGE = 0.09, 0.90


class LeastSquares(RegressorMixin, BaseEstimator):
    """Linear regression without the checks of its input, which would take most of the time."""

    def fit(self, X, y, sample_weight=None):
        roots = np.ones(len(y)) if sample_weight is None else np.sqrt(sample_weight)
        self.n_features_in_ = X.shape[1]
        mean_X, mean_y = (np.average(values, 0, roots**2) for values in (X, y))
        self.coef_ = np.linalg.lstsq((X - mean_X) * roots[:, None], (y - mean_y) * roots)[0]
        self.intercept_ = mean_y - mean_X @ self.coef_
        return self

    def predict(self, X):
        return X @ self.coef_ + self.intercept_


@dataclass(frozen=True)
class Design:
    has_weights: bool
    has_groups: bool

    def __str__(self):
        parts = ["weights"] * self.has_weights + ["groups"] * self.has_groups
        return " and ".join(parts) or "plain"

    def draw(self, rng, n_rows=ROWS):
        """Return X, y and their design. By weight, the columns are independent standard normals."""
        values = rng.normal(size=(n_rows, len(SLOPES) + 1))
        groups = weights = None
        if self.has_groups:  # half of each column's variance, and of the error's, is the group's
            groups = np.arange(n_rows) // GROUP_SIZE
            values = (values + rng.normal(size=values.shape)[groups]) / np.sqrt(2)
        if self.has_weights:
            # Strong is sampled too widely and off centre. The weights are the ratio of densities.
            standard = values[:, 0].copy()
            values[:, 0] = 0.5 + 1.3 * standard
            weights = np.exp((standard**2 - values[:, 0] ** 2) / 2)
        X, error = values[:, :-1], values[:, -1]
        options = {"sample_weight": weights, "groups": groups}
        given = {name: option for name, option in options.items() if option is not None}
        return X, X @ list(SLOPES.values()) + error, given


def explainer_of(model, seed, scoring=MSE, **options):
    return cs.ConceptExplainer(model, GRAPH, scoring=scoring, cv=3, random_state=seed, **options)


def evaluations(explainer, design, seed):
    """Fit the explainer, and yield the arguments that score it on new rows, then cross-fitted."""
    rng = np.random.default_rng(seed)
    X, y, options = design.draw(rng, TRAINING_ROWS)
    explainer.fit(X, y, **options)
    X, y, options = design.draw(rng)
    yield "held out", {"X": X, "y": y, **options}
    explainer.fit(X, y, **options)
    yield "cross-fitted", {}


def covers(row, truth):
    return row.drop_ci_low <= truth <= row.drop_ci_high


def rate(hits, least=0, most=1):
    """A miss of the target is bold."""
    share = np.mean(hits)
    return f"{share:.0%}" if least <= share <= most else f"**{share:.1%}**"


def print_table(header, rows):
    for cells in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(cells) + " |")
    print(flush=True)


def every_strategy(runs):
    results = defaultdict(list)
    for flags, seed in itertools.product(itertools.product([False, True], repeat=2), range(runs)):
        design = Design(*flags)
        explainer = explainer_of(LeastSquares(), seed, ablation=STRATEGIES)
        for how, arguments in evaluations(explainer, design, seed):
            table = explainer.report(include="ablation", **arguments).ablation
            rows = {(row.name, row.strategy): row for row in table.itertuples()}
            for strategy in STRATEGIES:
                strong, weak, noise = (rows[name, strategy.name] for name in SLOPES)
                # A redrawn column loses its signal, and also adds as much noise.
                is_redrawn = strategy.family in ("permutation", "conditional")
                truth = SLOPES["Strong"] ** 2 * (2 if is_redrawn else 1)
                outcome = noise.p_value < 0.05, covers(strong, truth), weak.p_value < 0.05
                results[strategy.name, str(design), how].append(outcome)

    lines = []
    for name, design in sorted(dict.fromkeys(key[:2] for key in results), key=lambda key: key[0]):
        both = [np.array(results[name, design, how]).T for how in ("held out", "cross-fitted")]
        alarms = " / ".join(rate(each[0], most=MOST_FALSE_ALARMS) for each in both)
        coverage = " / ".join(rate(each[1], least=LEAST_COVERAGE) for each in both)
        power = " / ".join(rate(each[2]) for each in both)
        lines.append([f"`{name}`", design, alarms, coverage, power])
    print_table(["Strategy", "Design", "False alarms", "Coverage", "Power"], lines)


def dependent_columns(runs):
    """The model leans on a column that adds nothing to the others."""
    lines = []
    for name, shape in SHAPES.items():
        p_values = []
        for seed in range(runs):
            rng = np.random.default_rng(seed)
            X = rng.normal(size=(2 * ROWS, 4))
            signal = shape(X[:, :3])
            X[:, 3] = signal + 0.3 * X[:, 3]
            y = signal + rng.normal(size=len(X))
            model = FrozenEstimator(LeastSquares().fit(X[ROWS:], y[ROWS:]))
            graph = {"M": {"Others": [0, 1, 2], "Derived": [3]}}
            explainer = cs.ConceptExplainer(model, graph, scoring=MSE, random_state=seed)
            table = explainer.fit(X[:ROWS], y[:ROWS]).outage("Derived", ablation="conditional")
            p_values.append(table.p_value.item())
        alarms = rate(np.array(p_values) < 0.05, most=MOST_FALSE_ALARMS)
        lines.append([name, alarms, rate(np.isnan(p_values))])
    print_table(["The column is noise plus", "False alarms", "p-value withheld"], lines)


def t_test(runs):
    """The power of the classical test, which knows that the model is linear."""
    for seed in range(runs):
        X, y, _ = Design(False, False).draw(np.random.default_rng(seed))
        rest = y - LeastSquares().fit(X[:, [0, 2]], y).predict(X[:, [0, 2]])
        yield stats.linregress(X[:, 1], rest).pvalue < 0.05


def retrained_trees(runs):
    model = LGBMRegressor(n_estimators=10, learning_rate=0.3, num_leaves=8, verbose=-1, n_jobs=1)
    for seed in range(runs):
        X, y, _ = Design(False, False).draw(np.random.default_rng(seed))
        table = explainer_of(model, seed).fit(X, y).outage("Noise", ablation="retrain")
        yield table.p_value.item() < 0.05


def partial_outage(runs):
    design, share = Design(True, True), 0.3
    X, y, options = design.draw(np.random.default_rng(runs), 25 * TRAINING_ROWS)
    model = FrozenEstimator(LeastSquares().fit(X, y, options["sample_weight"]))
    for seed in range(runs):
        X, y, options = design.draw(np.random.default_rng(seed))
        explainer = explainer_of(model, seed).fit(X, y, **options)
        table = explainer.outage("Strong", rate=share, ablation="permutation")
        yield covers(table.iloc[0], share * 2 * SLOPES["Strong"] ** 2)


def classifier(runs, scoring):
    """The true drop is measured on many more rows, by scikit-learn's scorer."""
    design, rng, scorer = Design(False, False), np.random.default_rng(runs), get_scorer(scoring)
    X, y, _ = design.draw(rng, 100 * TRAINING_ROWS)
    model = LogisticRegression().fit(X, y > 0)
    shuffled = np.column_stack([rng.permutation(X[:, 0]), X[:, 1:]])
    truth = scorer(model, X, y > 0) - scorer(model, shuffled, y > 0)
    for seed in range(runs):
        X, y, _ = design.draw(np.random.default_rng(seed))
        explainer = explainer_of(FrozenEstimator(model), seed, scoring).fit(X, y > 0)
        table = explainer.outage("Strong", ablation="permutation")
        yield covers(table.iloc[0], truth)


def other_cases(runs):
    coverages = {
        "a shuffle of 30% of the rows, with weights and groups": partial_outage(runs),
        "a shuffle, by ROC AUC": classifier(runs, "roc_auc"),
        "a shuffle, by average precision": classifier(runs, "average_precision"),
        "a shuffle, by F1": classifier(runs, "f1"),
    }
    alarms = rate(list(retrained_trees(runs)), most=MOST_FALSE_ALARMS)
    lines = [
        ["Power of a two-sided t-test of the slope, plain design", rate(list(t_test(runs)))],
        ["False alarms of cross-fitted `retrain`, LightGBM", alarms],
    ]
    for name, hits in coverages.items():
        lines.append([f"Coverage for {name}", rate(list(hits), least=LEAST_COVERAGE)])
    print_table(["Other cases", "Result"], lines)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    with threadpool_limits(1):
        for benchmark in (every_strategy, dependent_columns, other_cases):
            benchmark(int(sys.argv[1]) if sys.argv[1:] else RUNS)
