"""Timing, and the data that the benchmarks share."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

DATA = Path(os.environ.get("CONCEPT_SKLEARN_DATA", Path(__file__).parents[2] / "shared" / "data"))


@dataclass
class Row:
    work: str
    against: str
    ours: str
    theirs: str
    result: str
    target: str
    check: str = ""

    def __str__(self):
        return "| " + " | ".join(vars(self).values()) + " |"


def timed(function, repeats=1):
    """Return the shortest time in seconds, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def seconds(value):
    return f"{value:.3g} s" if value < 100 else f"{value:.0f} s"


def real_data(name, target):
    if not (DATA / f"{name}.csv.gz").exists():
        raise FileNotFoundError(f"{name}.csv.gz is absent; set CONCEPT_SKLEARN_DATA to its folder")
    X = pd.read_csv(DATA / f"{name}.csv.gz", keep_default_na=False, na_values=["", "?"])
    y = X.pop(target)
    return X, y, DATA / f"{name}.yaml"
