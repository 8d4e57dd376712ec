"""The reference report against the first release, which is taken from git."""

import io
import pickle
import subprocess
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import workload
from common import agreement, at_most, in_new_process

RELEASE = "3a6234b"
REPOSITORY = Path(__file__).resolve().parents[1]
ROUNDS = 2  # the two take turns, so that a busy spell slows both
RELEASED_TABLES = [
    *("feature_counts", "importance_sum", "utilization", "auc_drop", "coherence_importance"),
    *("feature_correlation", "nullity_correlation", "shap_correlation"),
    *("column_missing_rate", "joint_missing_rate"),
]

# Prints the best CPU time, then some of the report's numbers. The first run loads the kernels.
_REPORT = """
import os, pickle, time, workload
from sklearn.frozen import FrozenEstimator
import concept_sklearn as cs

assert cs.__file__.startswith(os.environ["PYTHONPATH"]), cs.__file__
with open(os.environ["JOB"], "rb") as file:
    model, tables = pickle.load(file)
X, y = workload.rows(workload.N_ROWS, 2)

def report():
    explainer = cs.ConceptExplainer(FrozenEstimator(model), workload.tree())
    return explainer.fit(X, y).report(include=tables)

times = []
for _ in range(3):
    start = time.process_time()
    result = report()
    times.append(time.process_time() - start)
print(min(times), *result.auc_drop.auc_drop_mean, *result.importance_sum.importance_sum)
"""


def unpack_release(folder):
    command = ["git", "archive", RELEASE, "concept_sklearn"]
    archive = subprocess.run(command, cwd=REPOSITORY, capture_output=True, check=False)
    if archive.returncode:
        raise FileNotFoundError(f"git does not have commit {RELEASE} here")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")


def against_release():
    with tempfile.TemporaryDirectory() as folder:
        unpack_release(folder)
        job = Path(folder, "job.pickle")
        job.write_bytes(pickle.dumps((workload.model("LightGBM"), RELEASED_TABLES)))
        runs = [
            [
                in_new_process(_REPORT, PYTHONPATH=path, JOB=str(job))
                for path in (str(REPOSITORY), folder)
            ]
            for _ in range(ROUNDS)
        ]
    ours, theirs = np.min(runs, axis=0)
    check = agreement(ours[1:], theirs[1:], 1e-9)
    work = "Full report, LightGBM, the first release's tables"
    yield at_most(work, f"release {RELEASE}", ours[0], theirs[0], 0.75, check)
