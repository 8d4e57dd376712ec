"""How the full LightGBM report grows with threads, rows and columns."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import workload
from common import Row, in_new_process, seconds, timed
from peers import report
from workload import N_ROWS

from concept_sklearn import auc_drop

_PAIRS = 31  # shared cores change speed from one run to the next
_MEMORY = """
import workload
from concept_sklearn import ConceptExplainer
explainer = ConceptExplainer(workload.model("LightGBM"), workload.tree())
explainer.fit(*workload.rows(workload.N_TRAIN, 1))
X, y = workload.rows(1_000_000, 2)
sampling = explainer.report(X, y).meta["sampling"]
peak = next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]
print(int(peak) * 1024, X.size * 8, sampling["shap_correlation"]["rows"])
"""


def threads():
    model, (X, y) = workload.model("LightGBM"), workload.rows(N_ROWS, 2)

    def ideal(n):
        with ThreadPoolExecutor(n) as pool:
            list(pool.map(model.predict, [X] * 6))

    works = {
        "full report": lambda n: report(model, X, y, n_jobs=n),
        "`auc_drop`": lambda n: auc_drop(workload.tree(), model, X, y, n_jobs=n),
        "": ideal,
    }
    runs = np.array(
        [
            [[timed(partial(work, n))[0] for n in (1, 2)] for work in works.values()]
            for _ in range(_PAIRS)
        ]
    )
    *gains, ideal_gains = (runs[..., 0] / runs[..., 1]).T
    for name, gain, (one, two) in zip(works, gains, np.median(runs, axis=0), strict=False):
        yield Row(
            f"Two threads, {name}",
            "one",
            seconds(two),
            seconds(one),
            f"{np.median(gain):.2f}× faster",
            "≥ 1.6×",
            f"median of {_PAIRS} pairs, from {gain.min():.2f} to {gain.max():.2f}×; "
            f"independent `predict` calls gain {np.median(ideal_gains):.2f}×",
        )


def rows():
    model = workload.model("LightGBM")
    few, many = (workload.rows(n, 2) for n in (N_ROWS, 10 * N_ROWS))
    small, large = timed(lambda: report(model, *few), 2)[0], timed(lambda: report(model, *many))[0]
    cost = f"{large / small:.1f}× the time"
    yield Row("200,000 rows", "20,000", seconds(large), seconds(small), cost, "≤ 12×")


def columns():
    def took(n_top):
        model, data = workload.model("LightGBM", n_top), workload.rows(N_ROWS, 2, n_top)
        return timed(lambda: report(model, *data, n_top))[0]

    wide, narrow = took(100), took(10)
    cost = f"{wide / narrow:.1f}× the time"
    yield Row(
        "2,000 columns, 500 concepts",
        "200 columns",
        seconds(wide),
        seconds(narrow),
        cost,
        "not quadratic",
    )


def memory():
    peak, size, sampled = in_new_process(_MEMORY)
    work = "Peak memory of the process, 1,000,000 × 100"
    check = f"X and the interpreter included; `shap_correlation` on {sampled:,.0f} rows"
    yield Row(
        work,
        "the size of X",
        f"{peak / 1e9:.2f} GB",
        f"{size / 1e9:.2f} GB",
        f"{peak / size:.2f}×",
        "< 3×",
        check,
    )
