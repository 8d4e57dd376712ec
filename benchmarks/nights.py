"""How often a nightly check fails, on real flights: ``python benchmarks/nights.py --help``.

It prints a table, and on stderr each night that was not as expected.
"""

import argparse
import sys
from collections import Counter

import numpy as np
import pandas as pd
from common import real_data
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.frozen import FrozenEstimator
from threadpoolctl import threadpool_limits

import concept_sklearn as cs

NO_FEATURES = ["date", "late", "share_late"]
TEXT = ["carrier", "origin", "dest", "engine"]
SCHEDULE = ["sched_dep_time", "sched_arr_time", "weekday"]
WEATHER = ["temp", "dewp", "humid", "pressure", "wind_speed", "wind_gust", "precip", "visib"]
TWO_WEEKS = 14


def sentinel(value, every):
    return lambda column: column.mask(np.arange(len(column)) % every == 0, value)


def recoded(rename):
    return lambda column: column.cat.rename_categories(rename)


def dark(column):
    return column.mask(np.ones(len(column), bool))


def stuck(column):
    """The feed repeats the first value of the day."""
    return column.dropna().iloc[[0] * len(column)].set_axis(column.index)


def wrongly_joined(column):
    order = np.random.default_rng(0).permutation(len(column))  # the same for each column
    return column.iloc[order].set_axis(column.index)


# The nights of a fault take turns among its forms: the columns, and what happens to each.
FAULTS = {
    "A sentinel": [
        (["pressure"], sentinel(9999, every=3)),
        (["humid"], sentinel(-999, every=10)),
        (["sched_dep_time"], sentinel(9999, every=20)),
    ],
    "A change of units": [
        (["temp"], lambda fahrenheit: (fahrenheit - 32) / 1.8),
        (["distance"], lambda miles: miles * 1.609),
        (["humid"], lambda percent: percent / 100),
    ],
    "Recoded levels": [
        (["carrier"], recoded(str.lower)),
        (["dest"], recoded("K{}".format)),
    ],
    "A dark feed": [(WEATHER, dark), (["carrier"], dark), (["sched_dep_time"], dark)],
    "A stuck value": [(["sched_dep_time"], stuck), (["carrier"], stuck), (["humid"], stuck)],
}


class Study:
    """A model that is fitted on some days, and reviewed by day on others."""

    def __init__(self, flights, graph, target, fitted_days, reviewed_days):
        self.flights, self.target = flights, target
        X, y = flights.drop(columns=NO_FEATURES), flights[target]
        is_fitted = flights["date"].isin(fitted_days)
        is_reviewed = flights["date"].isin(reviewed_days)
        kind = LGBMClassifier if target == "late" else LGBMRegressor
        model = kind(n_estimators=100, num_leaves=15, verbose=-1, n_jobs=1)
        model.fit(X[is_fitted], y[is_fitted])
        self.explainer = cs.ConceptExplainer(FrozenEstimator(model), graph)
        self.explainer.fit(X[is_reviewed], y[is_reviewed])
        tables = ["importance_sum", "concept_skill", "attribution_drift", "calibration"]
        self.review = self.explainer.report(
            X[is_reviewed], y[is_reviewed], periods=flights["date"][is_reviewed], include=tables
        )

    def trial(self, title, batches, forms=(([], None),), *, has_labels=False):
        """Check each batch of days, broken in one of these forms, and print a row of counts."""
        counts = Counter()
        for number, days in enumerate(batches):
            broken, change = forms[number % len(forms)]
            rows = self.flights[self.flights["date"].isin(days)]
            rows = rows.assign(**{column: change(rows[column]) for column in broken})
            y = rows[self.target] if has_labels else None
            night = self.explainer.check(rows.drop(columns=NO_FEATURES), y, against=self.review)
            status, findings = night.status, night.findings()
            failing = findings["path"][findings["status"] == "fail"]
            named = {column for path in failing for column in night.graph.descendant_features(path)}
            is_right = not named.isdisjoint(broken)
            counts.update([status] + ["right"] * is_right)
            is_as_expected = is_right if broken else status == "pass"
            if not is_as_expected:
                print(f"{title} {broken}, {days[0]:%d %b}: {night}\n", file=sys.stderr)
        right = counts["right"] if broken else ""
        cells = [title, len(batches), counts["pass"], counts["warn"], counts["fail"], right]
        print(f"| {self.target} |", " | ".join(map(str, cells)), "|", flush=True)


def spaced(days, n_nights):
    """Return that many single days, from the first to the last."""
    positions = np.linspace(0, len(days) - 1, min(n_nights, len(days))).round().astype(int)
    return [[days[position]] for position in positions]


def whole_year(flights, graph, target, n_clean, n_broken, n_joins):
    days = list(flights["date"].unique())
    study = Study(flights, graph, target, days[0::3], days[1::3])
    nights = days[2::3]
    study.trial("Clean", spaced(nights, n_clean))
    study.trial("Clean, with labels", spaced(nights, n_clean), has_labels=True)
    for title, forms in FAULTS.items():
        study.trial(title, spaced(nights, n_broken), forms)
    starts = range(0, len(nights) - TWO_WEEKS, TWO_WEEKS)[:n_joins]
    batches = [nights[start : start + TWO_WEEKS] for start in starts]
    study.trial("14 nights, clean", batches, has_labels=True)
    study.trial("14 nights, wrong join", batches, [(SCHEDULE, wrongly_joined)], has_labels=True)


def second_half(flights, graph, target, n_nights):
    days = flights["date"].drop_duplicates()
    early = list(days[days.dt.month <= 6])
    study = Study(flights, graph, target, early[0::3], early[1::3])
    nights = spaced(list(days[days.dt.month > 6]), n_nights)
    study.trial("July to December, with labels", nights, has_labels=True)


def short_reviews(flights, graph, target):
    """As in production: fit on 40 days, review the next few, and check the 20 after those."""
    days = list(flights["date"].unique())
    for n_reviewed in (14, 40):
        for first in range(40, 300, 30):
            last = first + n_reviewed
            study = Study(flights, graph, target, days[first - 40 : first], days[first:last])
            title = f"Clean, after {n_reviewed} reviewed days from {days[first]:%d %b}"
            study.trial(title, spaced(days[last : last + 20], 20))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", nargs="+", default=["late", "share_late"])
    parser.add_argument("--clean", type=int, default=60, help="clean nights, at most 121")
    parser.add_argument("--broken", type=int, default=15, help="nights per fault")
    parser.add_argument("--joins", type=int, default=8, help="batches of 14 nights, at most 8")
    parser.add_argument("--later", type=int, default=40, help="nights of July to December")
    options = parser.parse_args()
    try:
        flights, late, graph = real_data("flights", "late")
    except FileNotFoundError as reason:
        print(f"Skipped: {reason}")
        return
    flights = flights.astype(dict.fromkeys(TEXT, "category"))
    flights["date"] = pd.to_datetime(flights["date"])
    # The regression's target is the share of late flights among its airline's in those four hours.
    block = [flights["date"], flights["carrier"], flights["sched_dep_time"] // 400]
    flights = flights.assign(
        late=late, share_late=late.groupby(block, observed=True).transform("mean")
    )
    graph = cs.ConceptGraph.from_file(graph)

    print("| Target | Rows | Checks | Pass | Warn | Fail | Names a broken column |")
    for target in options.targets:
        whole_year(flights, graph, target, options.clean, options.broken, options.joins)
        second_half(flights, graph, target, options.later)
        short_reviews(flights, graph, target)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
