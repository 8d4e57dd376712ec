"""Timing, and the data that the benchmarks share."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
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


def faster(work, against, ours, theirs, target, check):
    result = f"{theirs / ours:.1f}× faster"
    return Row(work, against, seconds(ours), seconds(theirs), result, f"≥ {target}×", check)


def at_most(work, against, ours, theirs, target, check=""):
    result = f"{ours / theirs:.2f}× the time"
    return Row(work, against, seconds(ours), seconds(theirs), result, f"≤ {target}×", check)


def agreement(ours, theirs, tolerance):
    """Stop if the outputs differ: a speed without agreement means nothing."""
    np.testing.assert_allclose(ours, theirs, atol=tolerance, rtol=0)
    return f"equal to {np.nanmax(np.abs(np.asarray(ours) - np.asarray(theirs))):.0e}"


def in_new_process(code, **variables):
    """Run Python code afresh, and return the numbers that it prints."""
    output = subprocess.check_output(
        [sys.executable, "-c", code], cwd=Path(__file__).parent, env=os.environ | variables
    )
    return [float(word) for word in output.split()]


def real_data(name, target):
    if not (DATA / f"{name}.csv.gz").exists():
        raise FileNotFoundError(f"{name}.csv.gz is absent; set CONCEPT_SKLEARN_DATA to its folder")
    X = pd.read_csv(DATA / f"{name}.csv.gz", keep_default_na=False, na_values=["", "?"])
    y = X.pop(target)
    return X, y, DATA / f"{name}.yaml"
