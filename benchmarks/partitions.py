"""A folder of Parquet files that is larger than the memory allowed. It needs 8 GB of disk."""

import tempfile
import time
from pathlib import Path

import numpy as np
import workload
from common import Row, in_new_process

from concept_sklearn import ConceptExplainer

ROWS_PER_FILE, N_FILES = 100_000, 100
TABLES = [
    *("importance_sum", "utilization", "column_missing_rate", "joint_missing_rate"),
    *("concept_disparity", "attribution_drift"),
]


def write_files(folder):
    for number in range(N_FILES):
        X, y = workload.rows(ROWS_PER_FILE, 10 + number)
        frame = X.assign(y=y, group=np.arange(len(X)) % 3)
        frame.to_parquet(Path(folder) / f"{number:03}.parquet", use_dictionary=False)


def run(folder, n_files, in_memory):
    """Print the seconds, the peak of memory, and two figures by which to check the result."""
    import dask
    import dask.dataframe as dd
    import pyarrow
    from lightgbm import LGBMClassifier

    pyarrow.set_cpu_count(1)
    dask.config.set(scheduler="threads", num_workers=1)
    # Smaller than the reference model, so that reading weighs more against explaining.
    model = LGBMClassifier(n_estimators=50, num_leaves=8, n_jobs=1, verbose=-1)
    explainer = ConceptExplainer(model, workload.tree()).fit(*workload.rows(workload.N_TRAIN, 1))
    review = explainer.report(*workload.rows(workload.N_ROWS, 2), include=TABLES[:1])
    frame = dd.read_parquet(sorted(map(str, Path(folder).iterdir()))[:n_files])
    if in_memory:
        frame = frame.compute().reset_index(drop=True)
    X = frame[list(explainer.feature_names_in_)]
    start = time.perf_counter()
    report = explainer.report(
        X, frame["y"], protected=frame["group"], baseline=review, include=TABLES
    )
    took = time.perf_counter() - start
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    importance, psi = report.importance_sum.importance_sum, report.attribution_drift.psi
    print(took, int(peak) * 1024, importance.sum(), psi.sum())


def larger_than_memory():
    with tempfile.TemporaryDirectory() as folder:
        write_files(folder)
        memory, tenth, whole = (
            in_new_process(f"import partitions; partitions.run({folder!r}, {n}, {in_memory})")
            for n, in_memory in [(N_FILES // 10, True), (N_FILES // 10, False), (N_FILES, False)]
        )
    np.testing.assert_allclose(tenth[2:], memory[2:], rtol=1e-6)
    n_rows = ROWS_PER_FILE * N_FILES
    ours, theirs = whole[0] / n_rows, memory[0] / (n_rows / 10)
    work = f"Parquet, {n_rows:,} × 100"
    yield Row(
        f"{work}: time per row",
        "a tenth of the rows, in memory",
        f"{ours * 1e6:.1f} µs",
        f"{theirs * 1e6:.1f} µs",
        f"{ours / theirs:.2f}× the time",
        "≤ 1.5×",
        "on that tenth, equal to 1e-6",
    )
    times = f"{whole[0]:.0f} s", f"{tenth[0]:.0f} s", f"{whole[0] / tenth[0]:.1f}× the time"
    yield Row(f"{work}: time", "a tenth of the files", *times, "about 10×")
    peaks = f"{whole[1] / 1e9:.2f} GB", f"{tenth[1] / 1e9:.2f} GB", f"{whole[1] / tenth[1]:.2f}×"
    yield Row(f"{work}: peak memory", "a tenth of the files", *peaks, "< 3 GB")
