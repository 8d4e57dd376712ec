"""A baseline, and the form in which a report keeps it. See docs/sharing.md."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ... import metrics
from ..._data import Grouping
from ..._evaluation import Evaluation, Population, Totals
from ...attribution import checksum, signature_of
from ..contents import Contents
from ..spec import Output, Request, Stored
from ._measuring import Survey

PROFILE = "profile"
"""The keys in ``meta``: of the profile's sizes and identity, or of why there is none."""
FRAMES = ("profile_contributions", "profile_inputs", "profile_levels", "profile_missing")
"""The names in ``details``."""
_LABEL = "baseline"
_TOLERANCE = 1e-9  # wider than the rounding of sums, and far below the change from any refit
_NEAR_ZERO = 1e-12  # for an expected value of zero, give or take rounding
_PASS_ROWS = "Pass the baseline's rows instead, or make that report again with this explainer."


@dataclass(frozen=True)
class Baseline:
    """The profile of some rows, in bins at their own deciles."""

    profile: metrics.Profile
    bins: metrics.ContributionBins
    input_bins: metrics.InputBins
    is_weighted: bool
    is_training_rows: bool
    data_hash: str
    date: str | None = None
    """That of the report which it comes from, if any."""

    @staticmethod
    def survey(population: Population) -> Survey:
        """The fitted model explains even its training rows, since new rows will meet that one."""
        whole = Grouping.of_one_label("period", _LABEL)
        return Survey.in_own_bins(PROFILE, population, whole, base=0, reads="contributions")

    @classmethod
    def surveyed(cls, survey: Survey, totals: Totals) -> Baseline:
        evaluation = survey.population.evaluation
        return cls(
            survey.profile(survey.stats(totals), totals),
            survey.bins,
            survey.input_bins,
            is_weighted=evaluation.sample.weights is not None,
            is_training_rows=evaluation.has_training_rows(),
            data_hash=evaluation.fingerprint(),
        )

    def meta(self, evaluation: Evaluation) -> dict[str, Any]:
        profile, inputs = self.profile, self._inputs
        n_clusters = profile.groups.n_clusters
        return _identity(evaluation) | {
            "n_rows": int(profile.groups.n_rows[0]),
            "n_groups": None if n_clusters is None else int(n_clusters[0]),
            "effective_rows": float(profile.size[0]),
            "independent_rows": float(profile.n_independent[0]),
            "independent_inputs": float(inputs.n_independent[0]),
            "training_rows": self.is_training_rows,
        }

    def frames(self) -> dict[str, pd.DataFrame]:
        profile, inputs = self.profile, self._inputs
        moments = {
            name: getattr(profile, name).ravel() for name in ("importance", "mean", "spread")
        }
        levels = [(j, text) for j, texts in self.input_bins.levels.items() for text in texts]
        frames = (
            _with_bins(moments, self.bins.edges, profile.shares),
            _with_bins({"size": inputs.sizes[0]}, self.input_bins.edges, inputs.shares),
            pd.DataFrame(levels, columns=["column", "level"]).astype({"column": "int64"}),
            pd.DataFrame({"missing_rate": inputs.missing_rate[0]}),
        )
        return dict(zip(FRAMES, frames, strict=True))

    @property
    def _inputs(self) -> metrics.InputProfile:
        assert self.profile.inputs is not None
        return self.profile.inputs

    @classmethod
    def of_report(cls, report: Contents, evaluation: Evaluation) -> Baseline:
        meta, n_nodes = report.meta[PROFILE], len(evaluation.binding.paths)
        values, columns, levels, missing = (report.details[name] for name in FRAMES)
        input_edges = _array(columns, "edge")
        texts = {
            int(j): levels["level"][levels["column"] == j].tolist()
            for j in np.flatnonzero(np.isnan(input_edges[:, 0]))
        }
        n_clusters = None if meta["n_groups"] is None else np.array([meta["n_groups"]])
        profile = metrics.Profile(
            groups=metrics.Groups("period", [_LABEL], np.array([meta["n_rows"]]), n_clusters),
            importance=values["importance"].to_numpy().reshape(1, n_nodes, -1),
            mean=values["mean"].to_numpy().reshape(1, n_nodes, -1),
            spread=values["spread"].to_numpy().reshape(1, n_nodes, -1),
            shares=sparse.csr_array(_array(values, "share").reshape(1, -1)),
            size=np.array([meta["effective_rows"]]),
            n_independent=np.array([meta["independent_rows"]]),
            inputs=metrics.InputProfile(
                shares=sparse.csr_array(_array(columns, "share").reshape(1, -1)),
                sizes=columns["size"].to_numpy()[None],
                missing_rate=missing["missing_rate"].to_numpy()[None],
                n_independent=np.array([meta["independent_inputs"]]),
            ),
        )
        return cls(
            profile,
            metrics.ContributionBins(_array(values, "edge")),
            metrics.InputBins(input_edges, texts),
            is_weighted=report.meta["weighted"],
            is_training_rows=meta["training_rows"],
            data_hash=report.meta["data_hash"],
            date=report.meta["date"],
        )


def _with_bins(
    columns: Mapping[str, np.ndarray], edges: np.ndarray, shares: sparse.csr_array
) -> pd.DataFrame:
    per_bin = shares.toarray().reshape(len(edges), -1)
    parts = [
        pd.DataFrame(columns),
        pd.DataFrame(edges).add_prefix("edge_"),
        pd.DataFrame(per_bin).add_prefix("share_"),
    ]
    return pd.concat(parts, axis=1)


def _array(frame: pd.DataFrame, prefix: str) -> np.ndarray:
    return frame.filter(regex=f"^{prefix}_").to_numpy(float)


def _identity(evaluation: Evaluation) -> dict[str, Any]:
    shares = evaluation.binding.shares
    return {
        "model_signature": signature_of(evaluation.attributor()),
        "graph_signature": [checksum(shares.indices), checksum(shares.indptr)],
        # A library's own SHAP values are rounded otherwise, and equal values would change bins.
        "engine": evaluation.state.settings.engine,
    }


def check_is_comparable(report: Contents, evaluation: Evaluation) -> None:
    if PROFILE not in report.meta:
        why = report.meta["skipped_details"][PROFILE]
        raise ValueError(f"The baseline report holds no bins. {why} {_PASS_ROWS}")
    stored, own = report.meta[PROFILE], _identity(evaluation)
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
    if not _agree(stored, own, "model_signature"):
        raise ValueError(
            "The baseline report is of another model, or of an explainer that was fitted on other "
            f"rows, so its contributions do not compare. {_PASS_ROWS} To set two models side by "
            "side, use compare_reports."
        )


def _agree(stored: Mapping[str, Any], own: Mapping[str, Any], key: str) -> bool:
    if len(stored[key]) != len(own[key]):
        return False
    return np.allclose(stored[key], own[key], rtol=_TOLERANCE, atol=_NEAR_ZERO)


def _survey(request: Request) -> Survey:
    return request.evaluation.cached(Baseline, lambda: Baseline.survey(request.population))


def _store(request: Request) -> Stored:
    own = Baseline.surveyed(_survey(request), request.totals)
    frames = {name.removeprefix("profile_"): frame for name, frame in own.frames().items()}
    return Stored(frames, own.meta(request.evaluation))


PROFILE_OUTPUT = Output(
    name=PROFILE,
    is_table=False,
    needs=["few_columns", "contributions"],
    comes_with=lambda other: "contributions" in other.needs,
    accumulators=lambda request: _survey(request).accumulators(),
    reads_sample=False,
    store=_store,
)
