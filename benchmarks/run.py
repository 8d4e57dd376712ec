"""Run the benchmarks and print one Markdown table: ``python benchmarks/run.py [name ...]``."""

import os
import sys

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[variable] = "1"  # equal threads for us and for every peer

import calibration_groups  # noqa: E402
import cliffs_pipelines  # noqa: E402
import cliffs_scores  # noqa: E402
import cliffs_small_jobs  # noqa: E402
import cliffs_strategies  # noqa: E402
import cliffs_tables  # noqa: E402
import members  # noqa: E402
import overheads  # noqa: E402
import partitions  # noqa: E402
import peers  # noqa: E402
import players  # noqa: E402
import scale  # noqa: E402
import selection  # noqa: E402
import skill  # noqa: E402

BENCHMARKS = [
    peers.full_report,
    peers.permutation,
    peers.tree_shap,
    peers.forest_shap,
    peers.spearman,
    players.against_woodelf,
    players.growth,
    players.any_model,
    members.members_and_head,
    members.memory_of_members,
    cliffs_pipelines.ratio_column,
    cliffs_pipelines.pca_in_a_concept,
    cliffs_scores.catboost,
    cliffs_scores.other_scores,
    cliffs_small_jobs.small_batches,
    cliffs_small_jobs.one_row,
    cliffs_small_jobs.one_night,
    cliffs_strategies.conditional,
    cliffs_tables.scattered_gaps,
    cliffs_tables.protected_attributes,
    cliffs_tables.many_levels,
    skill.cost_of_skill,
    scale.threads,
    scale.rows,
    scale.columns,
    scale.memory,
    partitions.larger_than_memory,
    overheads.fit,
    overheads.agnostic_report,
    overheads.reasons,
    overheads.wide_workbook,
    overheads.start_up,
    selection.overhead,
    selection.greedy_search,
    calibration_groups.gaps_and_drift,
]

if __name__ == "__main__":
    known = {benchmark.__name__: benchmark for benchmark in BENCHMARKS}
    if set(sys.argv[1:]) - set(known):
        sys.exit(f"Choose from: {' '.join(known)}")
    print("| Work | Against | Ours | Theirs | Result | Target | Check |\n" + "|---" * 7 + "|")
    for name in sys.argv[1:] or known:
        try:
            for row in known[name]():
                print(row, flush=True)
        except (FileNotFoundError, ModuleNotFoundError) as error:
            print(f"| {name} | skipped: {error} | | | | | |")
