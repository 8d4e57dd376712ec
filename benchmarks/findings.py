"""Error rates of the findings on synthetic rows: ``python benchmarks/findings.py [runs]``.

Every medium or high finding on a clean set is false.
Names after ``runs``, such as ``clean`` or ``adverse``, choose the studies.
"""

import sys
import time
import warnings
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import concept_sklearn as cs

RUNS, TRAINING_ROWS, SCORED_ROWS = 100, 1000, 1000
ROWS = TRAINING_ROWS + SCORED_ROWS
TREE = {"M": {"A": ["a"], "B": ["b"], "C": ["c"], "Weak": ["w"], "Feed": ["f"]}}
GRAPH = cs.ConceptGraph.from_dict(TREE).with_metadata({"A": {"expect": "+"}})
DROPS = ["importance_sum", "ablation", "joint_missing_rate"]


@dataclass
class Study:
    """A clean set, with two decoys: a weak concept, and a feed of noise whose gaps are a signal."""

    seed: int
    slopes: dict = field(default_factory=lambda: {"a": 1, "b": 1, "c": 1, "w": 0.4, "f": 0})
    gap_effect: float = 1.5

    def __post_init__(self):
        self.rng = np.random.default_rng(self.seed)
        self.X = pd.DataFrame(self.rng.normal(size=(ROWS, 5)), columns=list(self.slopes))
        self.is_absent, self.is_minority = self.rng.random((2, ROWS)) < [[0.2], [0.4]]
        self.is_late = np.arange(ROWS) >= ROWS - SCORED_ROWS // 2
        self.is_scored = np.arange(ROWS) >= TRAINING_ROWS
        self.is_old = self.rng.spawn(1)[0].random(ROWS) < 0.5

    def signal(self):
        return self.X @ pd.Series(self.slopes) + self.gap_effect * self.is_absent

    def findings(self, include=None, model=None, signal=None, challenger=None, has_pair=False):
        """``signal`` gives the true log odds, where they do not follow from the columns."""
        if signal is None:
            signal = self.signal()
        y = (signal + self.rng.logistic(size=ROWS) > 0.5).astype(int)
        X = self.X.assign(f=self.X["f"].mask(self.is_absent))
        if model is None:
            model = boosting()
        model.fit(X[:TRAINING_ROWS], y[:TRAINING_ROWS])
        scored = slice(TRAINING_ROWS, None)
        explainer = cs.ConceptExplainer(FrozenEstimator(model), GRAPH).fit(X[scored], y[scored])
        options = {}
        if include != DROPS:
            options["protected"] = {"minority": self.is_minority[scored]}
        if include not in (DROPS, ["performance"]):
            options["periods"] = self.is_late[scored]
        if has_pair:
            options["protected"]["old"] = self.is_old[scored]
        if challenger is not None:
            options["challengers"] = {"other": challenger.fit(X[:TRAINING_ROWS], y[:TRAINING_ROWS])}
        report = explainer.report(include=include, favourable=0, **options)
        found = report.findings().query("severity != 'low'")
        return set(zip(found["code"], found["path"], strict=True))


def boosting(**parameters):
    return LGBMClassifier(
        n_estimators=25, learning_rate=0.25, num_leaves=4, verbose=-1, n_jobs=1, **parameters
    )


def clean(study):
    return study.findings(challenger=boosting(subsample=0.9, subsample_freq=1), has_pair=True)


# Each plants a problem in a clean set, and returns the findings.


def useless(study):
    study.slopes, study.gap_effect = dict.fromkeys(study.slopes, 0), 0
    return study.findings(["performance"])


def dominant(study):
    study.slopes["a"] = 4
    return study.findings(DROPS)


def outage(study):
    study.slopes["f"], study.gap_effect = 1, 0
    return study.findings(DROPS)


def failed_feed(study):
    study.is_absent[TRAINING_ROWS:] = True
    return outage(study)


def fitted_noise(study):
    study.slopes |= {"a": 2, "b": 2, "c": 2, "w": 0}
    study.is_absent[:] = False  # this model takes no gaps
    return study.findings(DROPS, LeansOnNoise())


class LeansOnNoise(LogisticRegression):
    """Gives ``w`` a fiftieth of the weight, whatever the rows say."""

    def fit(self, X, y):
        super().fit(X, y)
        self.coef_[0, X.columns.get_loc("w")] = self.coef_.sum() / 50
        return self


def thin_gap(study):
    study.X[["a", "b", "c"]] += 0.3 * study.is_minority[:, None]
    return study.findings(["concept_disparity"])


def adverse(study):
    study.X[["a", "b", "c"]] += 0.4 * study.is_minority[:, None]
    return study.findings(["performance"])


def thin_drift(study):
    study.X[["a", "b", "c"]] += 0.45 * study.is_late[:, None]
    return study.findings(["attribution_drift"])


def one_drift(study):
    study.X["b"] += 0.8 * study.is_late
    return study.findings(["attribution_drift"])


def proxy_and_input(study):
    study.X["b"] += 1.5 * study.is_minority
    study.X["c"] = np.where(study.is_minority, 1.0, -1.0)
    return study.findings(["importance_sum", "proxy_strength"])


def reversed_effect(study):
    study.slopes["a"] = -0.5
    return study.findings(["importance_sum", "effect_direction"])


def harmful(study):
    signal = study.signal() - 1.5 * study.X["c"] * study.is_scored
    return study.findings(["concept_skill"], signal=signal)


def too_sure(study):
    signal = study.signal() * np.where(study.is_scored, 0.5, 1)
    return study.findings(["performance"], signal=signal)


def too_low(study):
    return study.findings(["performance"], signal=study.signal() + study.is_scored)


def too_low_for_a_group(study):
    shift = study.is_scored * np.where(study.is_minority, 1.2, -0.8)  # it cancels over all rows
    return study.findings(["performance"], signal=study.signal() + shift)


def noise_for_a_group(study):
    signal = study.signal().mask(study.is_scored & study.is_minority, 0.5)
    return study.findings(["performance"], signal=signal)


def adverse_pair(study):
    sign = np.where(study.is_minority == study.is_old, 1, -1)
    study.X[["a", "b", "c"]] += 0.3 * sign[:, None]
    return study.findings(["performance"], has_pair=True)


def blind_champion(study):
    without_a = boosting(feature_contri=[0, 1, 1, 1, 1])
    return study.findings(["performance"], without_a, challenger=boosting())


def wrong_join(study):
    signal = study.signal()
    study.X.loc[study.is_late, "b"] = study.rng.permutation(study.X["b"][study.is_late])
    return study.findings(["concept_skill"], signal=signal)


def narrower(study):
    study.X.loc[study.is_late, ["a", "b", "c"]] *= 0.3
    return study.findings(["concept_skill"])


PLANTED = {
    useless: [("no_skill", "M")],
    dominant: [("dominant_concept", "M/A")],
    outage: [("frequent_outage", "M/Feed")],
    failed_feed: [("frequent_outage", "M/Feed")],
    fitted_noise: [("no_real_drop", "M/Weak")],
    thin_gap: [("group_gap", "M")],
    adverse: [("adverse_impact", "M")],
    thin_drift: [("drift", "M")],
    one_drift: [("drift", "M/B")],
    proxy_and_input: [("proxy", "M/B"), ("protected_input", "M/C/c")],
    reversed_effect: [("wrong_direction", "M/A/a")],
    harmful: [("harmful_concept", "M/C")],
    too_sure: [("miscalibrated", "M")],
    too_low: [("miscalibrated", "M")],
    too_low_for_a_group: [("miscalibrated", "M")],
    noise_for_a_group: [("weak_segment", "M"), ("error_rate_gap", "M")],
    adverse_pair: [("adverse_impact", "M")],
    blind_champion: [("better_challenger", "M")],
    wrong_join: [("stopped_working", "M/B")],
    narrower: [("performance_fall", "M")],
}


def count_false_alarms(runs):
    alarms = [clean(Study(seed)) for seed in range(runs)]
    causes = Counter(finding for found in alarms for finding in found)
    print(
        f"clean: {sum(map(bool, alarms))} of {runs} have a false finding {dict(causes)}", flush=True
    )


def count_found(plant, runs):
    results = [plant(Study(seed)) for seed in range(runs)]
    for finding in PLANTED[plant]:
        n_found = sum(finding in found for found in results)
        print(f"{plant.__name__}: {finding} in {n_found} of {runs}", flush=True)


def main(runs, names):
    if not names or clean.__name__ in names:
        count_false_alarms(runs)
    for plant in PLANTED:
        if not names or plant.__name__ in names:
            count_found(plant, runs)
    print(f"{time.process_time():.0f} CPU seconds")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main(int(sys.argv[1]) if len(sys.argv) > 1 else RUNS, sys.argv[2:])
