"""The form in which a report keeps its profile as a baseline. See docs/reference/files.md."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..._data import Table
from ..._evaluation import Evaluation
from ...attribution import checksum, signature_of
from ..contents import Contents
from ..spec import Stored
from ._bins import ContributionBins, InputBins
from ._edges import N_BINS
from ._probes import answer_probes, are_same_answers, draw_probes, probe_cells
from ._products import GroupProducts
from ._profile import InputProfile, Profile

BASELINE = "baseline"
"""The label of its rows among the periods."""
NEW_ROWS = "new rows"
"""The label of the rows that are compared with it, if they have no periods."""
_FIRST_BIN, _SECOND_BIN = np.triu_indices(N_BINS)  # the products are symmetric, so half are kept
_TOLERANCE = 1e-9  # wider than the rounding of sums, and far below the change from any refit
_NEAR_ZERO = 1e-12  # for an expected value of zero, give or take rounding
_PASS_ROWS = "Pass the baseline's rows instead, or make that report again with this explainer."


def store_profile(
    profile: Profile, bins: ContributionBins, input_bins: InputBins, evaluation: Evaluation
) -> Stored:
    inputs = profile.inputs
    assert inputs is not None
    numbers = {name: getattr(profile, name).ravel() for name in ("importance", "mean", "spread")}
    arrays = {"edge": bins.edges, "share": profile.shares}
    if profile.products is not None:
        numbers["concentration"] = profile.products.concentration
        arrays["product"] = profile.products.per_series()[:, _FIRST_BIN, _SECOND_BIN]
    levels = pd.DataFrame(
        [(j, *level) for j, own in input_bins.levels.items() for level in own.items()],
        columns=["column", "level", "bin"],
    )
    input_arrays = {"edge": input_bins.edges, "share": inputs.shares}
    probes = draw_probes(input_bins, inputs.shares, evaluation)
    answers = answer_probes(probes, input_bins, evaluation)
    if answers is not None:
        input_arrays["probe"] = probes
    frames = {
        "contributions": _to_frame(numbers, arrays),
        "inputs": _to_frame({"size": inputs.sizes}, input_arrays),
        "levels": levels.astype({"column": "int64", "bin": "int64"}),
        "answers": pd.DataFrame({"answer": [] if answers is None else answers}, dtype=float),
        "missing": pd.DataFrame({"missing_rate": inputs.missing_rate}),
    }
    sizes = {
        "n_rows": profile.n_rows,
        "n_groups": profile.n_groups,
        "has_group_sums": True,
        "effective_rows": profile.size,
        "independent_rows": profile.n_independent,
        "independent_inputs": inputs.n_independent,
        "training_rows": evaluation.has_training_rows(),
    }
    return Stored(frames, _identity(evaluation) | sizes)


def read_bins(stored: Stored) -> tuple[ContributionBins, InputBins]:
    edges = _to_array(stored.frames["contributions"], "edge")
    input_bins = _read_input_bins(stored.frames["inputs"], stored.frames["levels"])
    return ContributionBins(edges), input_bins


def _read_input_bins(inputs: pd.DataFrame, levels: pd.DataFrame) -> InputBins:
    edges = _to_array(inputs, "edge")
    by_column: dict[int, dict[str, int]] = {}
    for j in np.flatnonzero(np.isnan(edges[:, 0])).tolist():
        by_column[j] = {}
    for j, text, position in levels[["column", "level", "bin"]].itertuples(index=False):
        by_column[j][text] = position
    return InputBins(edges, by_column)


def read_profile(stored: Stored) -> Profile:
    meta = stored.meta
    series = stored.frames["contributions"]
    columns = stored.frames["inputs"]
    nodes = stored.frames["missing"]
    products = None
    if meta["n_groups"] is not None:
        square = np.empty((len(series), N_BINS, N_BINS))
        half = _to_array(series, "product")
        square[:, _FIRST_BIN, _SECOND_BIN] = square[:, _SECOND_BIN, _FIRST_BIN] = half
        sums = sparse.csr_array(square.reshape(1, -1))
        products = GroupProducts(sums, series["concentration"].to_numpy())
    return Profile(
        label=BASELINE,
        n_rows=meta["n_rows"],
        n_groups=meta["n_groups"],
        size=meta["effective_rows"],
        n_independent=meta["independent_rows"],
        importance=series["importance"].to_numpy().reshape(len(nodes), -1),
        mean=series["mean"].to_numpy().reshape(len(nodes), -1),
        spread=series["spread"].to_numpy().reshape(len(nodes), -1),
        shares=_to_array(series, "share"),
        products=products,
        inputs=InputProfile(
            shares=_to_array(columns, "share"),
            sizes=columns["size"].to_numpy(),
            missing_rate=nodes["missing_rate"].to_numpy(),
            n_independent=meta["independent_inputs"],
        ),
    )


def _to_frame(columns: Mapping[str, np.ndarray], arrays: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Each array becomes numbered columns, such as ``edge_0``."""
    numbered = [pd.DataFrame(array).add_prefix(f"{name}_") for name, array in arrays.items()]
    return pd.concat([pd.DataFrame(columns), *numbered], axis=1)


def _to_array(frame: pd.DataFrame, name: str) -> np.ndarray:
    return frame.filter(regex=f"^{name}_").to_numpy(float)


def _identity(evaluation: Evaluation) -> dict[str, Any]:
    shares = evaluation.binding.shares
    return {
        "model_signature": signature_of(evaluation.attributor()),
        "graph_signature": [checksum(shares.indices), checksum(shares.indptr)],
        # A library's own SHAP values are rounded otherwise, and equal values would change bins.
        "engine": evaluation.state.settings.engine,
    }


def check_is_comparable(report: Contents, evaluation: Evaluation) -> None:
    """Raise unless the report holds a profile of this evaluation's model."""
    if "profile" not in report.meta:
        why = report.meta["skipped_details"]["profile"]
        raise ValueError(f"The baseline report holds no bins ('profile'): {why} {_PASS_ROWS}")
    stored, own = report.meta["profile"], _identity(evaluation)
    attribution, task = evaluation.attributor().describe(), evaluation.task
    pos_label = None
    if task.is_binary and task.classes is not None:
        pos_label = str(task.classes.tolist()[task.positive])
    their_label = str(report.meta["pos_label"]) if len(report.meta["classes"] or ()) == 2 else None
    settings = {
        "scale": (report.meta["attribution"]["scale"], attribution["scale"]),
        "attribution method": (report.meta["attribution"]["method"], attribution["method"]),
        "pos_label": (their_label, pos_label),
        "engine": (stored["engine"], own["engine"]),
    }
    for name, (theirs, ours) in settings.items():
        if theirs != ours:
            raise ValueError(
                f"The baseline report has the {name} {theirs!r}, and this model {ours!r}, so "
                f"their contributions do not compare. {_PASS_ROWS}"
            )
    paths = [node.path for node in report.graph.nodes]
    if paths != evaluation.binding.paths or not _agree(stored, own, "graph_signature"):
        raise ValueError(f"The baseline report has another graph, or other columns. {_PASS_ROWS}")
    if not _agree(stored, own, "model_signature") or _answers_otherwise(report, evaluation):
        raise ValueError(
            "The baseline report is of another model, or of an explainer that was fitted on other "
            f"rows, so its contributions do not compare. {_PASS_ROWS} To set two models side by "
            "side, use compare_reports."
        )


def _answers_otherwise(report: Contents, evaluation: Evaluation) -> bool:
    """Equal leaves or coefficients are not enough: a refit in other units can have those."""
    inputs, answers = report.details["profile_inputs"], report.details["profile_answers"]
    if answers.empty:
        return False
    probes, levels = _to_array(inputs, "probe"), report.details["profile_levels"]
    # Night after night, the same review asks the same questions.
    key = "answers", probes.tobytes(), tuple(levels["column"]), tuple(levels["level"])
    now = evaluation.state.cache.get(
        key, lambda: answer_probes(probes, _read_input_bins(inputs, levels), evaluation)
    )
    return now is not None and not are_same_answers(answers["answer"].to_numpy(), now)


def made_up_cells(report: Contents, unread: Collection[int], X: Table) -> dict[int, Any]:
    """Return, by column, rows that the report's model took. Empty if it stored none."""
    if "profile" not in report.meta or report.details["profile_answers"].empty:
        return {}
    inputs = report.details["profile_inputs"]
    bins = _read_input_bins(inputs, report.details["profile_levels"])
    return probe_cells(_to_array(inputs, "probe"), bins, unread, X)


def _agree(stored: Mapping[str, Any], own: Mapping[str, Any], key: str) -> bool:
    if len(stored[key]) != len(own[key]):
        return False
    return np.allclose(stored[key], own[key], rtol=_TOLERANCE, atol=_NEAR_ZERO)
