"""The public report class."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import pandas as pd

from .._support.cache import Cache
from .._support.files import PathLike, write_atomically
from .._support.messages import unknown
from ..graph import ConceptGraph
from ..plotting import Figure, tag_map
from . import html, night, storage
from .contents import Contents
from .findings import LIMITS, Verdict, judge, signed_limits
from .performance import CHALLENGER_COLUMNS, LIFT_COLUMNS, PERFORMANCE_COLUMNS
from .skill import SCORE_DRIFT_COLUMNS
from .summary import as_text, headline, score_line, summarise, with_largest_drift
from .tables import OUTPUTS

_Method = TypeVar("_Method", bound=Callable[..., Any])


def _with_limits_listed(method: _Method) -> _Method:
    """Write the rules' limits into a docstring, for ``help``."""
    entries = [
        f"{limit.name} : float, default={limit.default}\n    {limit.meaning}"
        for limit in LIMITS.values()
    ]
    start, returns, end = (inspect.getdoc(method) or "").partition("\n\nReturns")
    method.__doc__ = "\n".join([start, *entries]) + returns + end
    return method


class _Frames(Mapping[str, pd.DataFrame]):
    """A mapping that hands out copies, so that no reader changes what the next one sees."""

    def __init__(self, frames: Mapping[str, pd.DataFrame], reasons: Mapping[str, str]) -> None:
        self._frames, self._reasons = dict(frames), reasons

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name in self._frames:
            return self._frames[name].copy()
        if name in self._reasons:
            raise KeyError(f"This report has no {name!r} table: {self._reasons[name]}")
        raise KeyError(unknown("table", name, self._frames))

    def __contains__(self, name: object) -> bool:
        return name in self._frames

    def __iter__(self) -> Iterator[str]:
        return iter(self._frames)

    def __len__(self) -> int:
        return len(self._frames)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, _Frames)
            and list(self) == list(other)
            and all(frame.equals(other[name]) for name, frame in self._frames.items())
        )

    def __repr__(self) -> str:
        return f"<frames: {', '.join(self)}>"


class ConceptReport(_Frames):
    """The result of an explainer's `report` or `check`: a read-only mapping of tables.

    Each table is a DataFrame with the nodes' paths as its index. ``list(report)`` names them, and
    ``report.ablation`` is short for ``report["ablation"]``. Results that are not by path, such as
    `performance`, are attributes. Start with `findings`, and look up the numbers in `summary`.

    A report holds no rows and no model. The figures of a very small segment or group can still say
    much about its rows.

    Examples
    --------
    >>> from sklearn.ensemble import HistGradientBoostingClassifier
    >>> from concept_sklearn import ConceptExplainer
    >>> from concept_sklearn.datasets import make_credit
    >>> X, y, graph = make_credit(600)  # synthetic
    >>> model = HistGradientBoostingClassifier(max_iter=10, max_depth=2)
    >>> explainer = ConceptExplainer(model, graph).fit(X[:300], y[:300])
    >>> report = explainer.report(X[300:], include=["importance_sum", "joint_missing_rate"])
    >>> list(report)
    ['importance_sum', 'joint_missing_rate']
    >>> report.summary().query("depth == 1")["joint_missing_rate"].idxmax()
    'Credit risk/Vendor'
    >>> report.meta["n_rows"], report.meta["attribution"]["scale"]
    (300, 'log_odds')
    """

    def __init__(
        self,
        graph: ConceptGraph,
        tables: Mapping[str, pd.DataFrame],
        matrices: Mapping[str, pd.DataFrame],
        meta: dict[str, Any],
        details: Mapping[str, pd.DataFrame] | None = None,
    ) -> None:
        super().__init__(tables, meta["skipped"])
        self._graph, self._meta = graph, meta
        self._matrices = _Frames(matrices, meta["skipped"])
        self._details = dict(details or {})
        self._cache = Cache()

    @property
    def graph(self) -> ConceptGraph:
        """The graph, with an ``(unassigned)`` concept if some columns were outside it."""
        return self._graph

    @property
    def matrices(self) -> Mapping[str, pd.DataFrame]:
        """The square correlation matrices, by name.

        ``matrices["shap_correlation"]`` is by column, and ``matrices["shap_correlation_concepts"]``
        is by top-level concept. The other correlation tables have the same pair.
        """
        return self._matrices

    @property
    def meta(self) -> dict[str, Any]:
        """A record of how the numbers were made. Some keys are there only if they apply.

        - ``rows`` is "given", "cross-fitted" or "fit rows, frozen model". ``n_rows``,
          ``n_unlabelled``, ``n_features``, ``n_groups``, ``weighted``, ``has_offset``, ``target``
          and ``periods`` describe them, and ``data_hash`` is their SHA-256 hash.
        - ``model``, ``parameters``, ``task``, ``classes``, ``pos_label``, ``quantile`` and
          ``output`` say what was explained. ``probed_steps`` names the Pipeline steps whose inputs
          were found by trial.
        - ``date``, ``random_state`` and ``versions`` say when, and with what.
        - ``attribution`` has the ``method``, its ``scale`` and ``expected_value``, and why other
          methods were ``rejected``.
        - ``ablation`` has the ``strategies``, the ``scoring``, the splitter (``cv``), the fold
          sizes (``test_rows``) and the ``scope`` of ablated nodes. ``strategy_identities`` and
          ``scorer_identities`` give each label's family and parameters, and a scorer's chance
          level.
        - ``engine`` has the ``path`` that predicted changed rows, and the ``reason`` that no faster
          one did.
        - ``performance`` has the headline ``metric``, the ``threshold`` and the reference groups.
        - ``baseline`` and ``baseline_rows`` say what drift is measured from. ``profile`` is what a
          later check needs of this report.
        - ``limits`` has the limits that were signed, and ``check`` has a check's waivers and what
          the review already knew.
        - ``sampling`` names each result that used fewer than all rows. It is empty if none did.
        - ``skipped`` says why each absent table was left out. ``skipped_details`` does so for
          other results, such as ``calibration``.
        - ``notes`` lists the caveats, and ``absent_leaves`` the leaves that have no column in X.
        """
        return copy.deepcopy(self._meta)

    @property
    def performance(self) -> pd.DataFrame:
        """The model's scores with 95% intervals, overall and per segment, group and period.

        If the scores are absent, ``meta["performance"]["skipped"]`` says why.
        """
        return self._details.get("performance", pd.DataFrame(columns=PERFORMANCE_COLUMNS)).copy()

    @property
    def challengers(self) -> pd.DataFrame:
        """Each challenger's scores minus the model's, with paired tests. Empty without any."""
        return self._details.get("challengers", pd.DataFrame(columns=CHALLENGER_COLUMNS)).copy()

    @property
    def lift(self) -> pd.DataFrame:
        """Actual to expected by decile of the predicted rate. Only counts and costs have it."""
        return self._details.get("lift", pd.DataFrame(columns=LIFT_COLUMNS)).copy()

    @property
    def score_drift(self) -> pd.DataFrame:
        """Each period's headline score against the baseline's. It needs labels in both."""
        return self._details.get("score_drift", pd.DataFrame(columns=SCORE_DRIFT_COLUMNS)).copy()

    def summary(self) -> pd.DataFrame:
        """Return the headline columns of all tables, with one row per node.

        If there are several strategies or scorers, the drops are those of the first.
        """
        return summarise(self._contents())

    @_with_limits_listed
    def findings(self, **limits: float) -> pd.DataFrame:
        """Say in plain sentences what stands out, the most severe first.

        Parameters
        ----------
        **limits : float
            The rules' limits, by name. The manual's page on findings explains each.

        Returns
        -------
        DataFrame
            ``code``, ``severity``, ``path``, ``message``, the ``value`` that passed its ``limit``,
            where they apply the ``drop`` and a ``related`` path or label, and the ``action``.
            Over periods, ``since`` is the start of the finding's run, and ``is_ongoing`` whether
            that reaches the last period. In a check, ``status`` is what each makes of it, and
            ``counts_as`` says why: "new", "worse", "known", "waived" (see ``waiver``) or "over".
        """
        if not limits and (found := self._verdict()):
            return found.findings.copy()
        return judge(self._contents(), limits).findings

    @property
    def status(self) -> str | None:
        """The result of a check: "pass", "warn" or "fail". None if this report is no check."""
        found = self._verdict()
        return None if found is None else found.status

    def raise_for_status(self) -> None:
        """Raise an `AssertionError` that lists what is broken, if `status` is "fail"."""
        found = self._verdict()
        if found is None:
            raise ValueError(
                "This report is no check, so it has no status. Make one with "
                "explainer.check(X, against=review)."
            )
        if found.status == "fail":
            failed = found.findings[found.findings["status"] == "fail"]
            lines = [f"- {row.code} at {row.path}: {row.message}" for row in failed.itertuples()]
            raise AssertionError("\n".join(["The check failed.", *lines]))

    def plot(self, name: str, **options: Any) -> Figure:
        """Draw one of the report's results.

        Parameters
        ----------
        name : str
            A table, one of `matrices`, or "calibration", "lift", "dependence" or "tags".
        **options
            Passed to the figure's function. For example, ``output`` picks one class of several,
            and ``columns`` picks some panels of "dependence".

        Returns
        -------
        Figure
            A Plotly figure, which you can show, change or save.
        """
        if name == "tags":
            return tag_map(self._graph, **options)
        if name not in self and name in self._matrices:
            return self.plot(name.removesuffix("_concepts"), **({"matrix": "concepts"} | options))
        chart = OUTPUTS[name].chart if name in OUTPUTS else None
        if chart is None or OUTPUTS[name].is_table:
            self[name]  # raises with the reason if there is no such table
        elif name not in self._details:
            reason = self._meta["skipped_details"][name]
            raise KeyError(f"This report has no {name!r} figure: {reason}")
        if chart is None:
            raise ValueError(f"The table {name!r} has no figure. Pass its column to sunburst.")
        return chart.draw(self._contents(), name, **options)

    def to_html(
        self,
        path: PathLike,
        *,
        title: str | None = None,
        about: Mapping[str, object] | None = None,
        commentary: str | None = None,
        **limits: float,
    ) -> None:
        """Write the review as one page that works offline, and prints on A4.

        A check gets a short page of its own, with the status first.

        Parameters
        ----------
        path : str or path
            The file to write. An existing one is replaced only once the new one is complete.
        title : str, optional
            The page's heading.
        about : dict, optional
            Lines for the first screen, such as ``{"Model ID": "PD-7"}``.
        commentary : str, optional
            Your own conclusions, as plain text. A blank line starts a paragraph.
        **limits : float
            As for `findings`. The page names those that differ from the defaults.
        """
        page = html.page(self._contents(), limits, title=title, about=about, commentary=commentary)
        write_atomically(path, page.encode())

    def to_excel(self, path: PathLike, **limits: float) -> None:
        """Write a workbook with an overview, a sheet per table, the checks and the definitions.

        It needs the ``excel`` extra. ``limits`` are as for `findings`.
        """
        write_atomically(path, storage.review_workbook(self._contents(), limits))

    def save(self, path: PathLike, **limits: float) -> None:
        """Save the whole report, to open with `load` or to check later rows against.

        The format is versioned, and holds no pickle. ``limits`` are as for `findings`. They become
        the defaults of the saved report, and of each check or report against it.
        """
        contents = self._contents()
        if signed := signed_limits(contents, limits):
            contents = replace(contents, meta={**contents.meta, "limits": signed})
        write_atomically(path, storage.pack(contents))

    @classmethod
    def load(cls, path: PathLike) -> ConceptReport:
        """Read a report that `save` wrote. Nothing in the file is run."""
        return cls(**vars(storage.unpack(path)))

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name in ("summary", "findings"):
            raise KeyError(f"{name!r} is no table. Call report.{name}().")
        if isinstance(vars(ConceptReport).get(name), property):
            raise KeyError(f"{name!r} is no table by path, but an attribute: use report.{name}.")
        return super().__getitem__(name)

    def __getstate__(self) -> dict[str, Any]:
        return storage.to_state(self._contents())

    def __setstate__(self, state: dict[str, Any]) -> None:
        ConceptReport.__init__(self, **vars(storage.from_state(state)))

    def _contents(self) -> Contents:
        matrices = self._matrices._frames  # noqa: SLF001, a class of this module
        return Contents(self._graph, self._frames, matrices, self._meta, self._details)

    def _verdict(self) -> Verdict | None:
        if "check" not in self._meta:
            return None
        return self._cache.get(Verdict, lambda: judge(self._contents(), {}))

    def _repr_html_(self) -> str:
        return html.snippet(self._contents())

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError as error:
            raise AttributeError(error.args[0]) from None

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            raise AttributeError("A ConceptReport is read-only.")
        super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __repr__(self) -> str:
        if found := self._verdict():
            return "\n".join(night.as_lines(found))
        lines = [f"ConceptReport: {headline(self._meta)}", score_line(self._contents())]
        table = as_text(with_largest_drift(self.summary(), self._contents()))
        return "\n".join([*filter(None, lines), "", table])


def report_of_check(contents: Contents, found: Verdict) -> ConceptReport:
    """A check has run its rules already, so its report need not run them again."""
    report = ConceptReport(**vars(contents))
    report._cache.get(Verdict, lambda: found)  # noqa: SLF001, a class of this module
    return report


def contents_of(report: ConceptReport) -> Contents:
    """Return what a report holds, without copies, for the library's own readers."""
    return report._contents()  # noqa: SLF001, a class of this module
