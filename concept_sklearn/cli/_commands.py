"""The two commands: from files and flags to the library's calls, and back to files."""

from __future__ import annotations

import shlex
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.frozen import FrozenEstimator

from .._explainer import ConceptExplainer
from .._libraries import Adapter, XGBoostBooster, stated_columns, wrappers_of
from .._model import as_estimator
from .._support.messages import listed, unknown, warn
from ..graph import ConceptGraph
from ..report import ConceptReport, contents_of
from ._files import check_can_write, describe_file, load_model, staged
from ._handover import DETAIL, make_handover, read_explainer, read_options
from ._rows import Format, as_periods, check_cells, holds_text, read_rows

_PER_ROW = ("target", "sample_weight", "groups", "offset", "exposure")
_ATTRIBUTES = ("protected", "segments")


def review(args: Namespace) -> ConceptReport:
    inputs = [("model", args.model), ("rows", args.rows), ("graph", args.graph)]
    inputs += [("challenger", path) for path in args.challenger or []]
    files = [describe_file(role, path) for role, path in inputs if path is not None]
    check_can_write(args.out, "review", args.overwrite, [path for _, path in inputs if path])

    _progress(args, "Reading the files")
    loaded = load_model(args.model, args.trust_pickle)
    graph = None if args.graph is None else ConceptGraph.from_file(args.graph)
    rows = _read_rows(args)
    _require_columns(args, rows, args.ignore or [])
    labels = [] if args.target is None else rows[args.target].dropna().unique().tolist()
    classes = args.classes and [_as_label(text, labels) for text in args.classes]
    model = as_estimator(loaded, task=args.task, classes=classes)
    _check_classes(model, labels)
    stated = stated_columns(model, list(rows))
    columns = _unnamed_columns(args, model, rows) if stated is None else list(map(str, stated))
    # Given the whole table, fit knows that a dictionary's rows for the ID or target are no leaves.
    is_wider = stated is not None and len(columns) < rows.shape[1]
    fit_rows = rows if is_wider else rows[columns]
    beside = _beside(args, rows, columns)
    known = [*getattr(model, "classes_", []), *labels]

    _progress(args, f"Reviewing {len(rows):,} rows of {len(columns):,} columns")
    explainer = ConceptExplainer(
        model,
        graph,
        ablation=args.ablation,
        attribution=args.attribution,
        scoring=args.scoring,
        pos_label=_as_label(args.pos_label, known),
        output=args.output,
        n_jobs=args.n_jobs,
        random_state=args.random_state,
        verbose=args.verbose or "auto",
    ).fit(fit_rows, **beside)
    options = {name: getattr(args, name) for name in (*_PER_ROW, *_ATTRIBUTES, "missing", "task")}
    used = [*columns, *_named_columns(args)]
    options |= {"classes": classes, "columns": columns}
    options["text"] = [name for name in dict.fromkeys(used) if holds_text(rows[name])]
    handover = make_handover(explainer, options)
    report = explainer.report(
        rows,
        **beside,
        **_attributes(args, rows),
        include=args.include,
        concepts=args.concepts,
        max_depth=args.max_depth,
        threshold=args.threshold,
        n_bootstrap=args.n_bootstrap,
        reference=_reference(args, rows),
        baseline=args.baseline,
        favourable=_as_label(args.favourable, known),
        challengers=_challengers(args, classes),
    )
    report = _with_records(report, files, {DETAIL: handover})
    limits = dict(args.limit or [])
    _write(args, report, "review", limits)
    print(report, end="\n\n")
    for finding in report.findings(**limits).itertuples():
        print(f"- {finding.severity}, {finding.code}: {finding.message}")
    print(f"\nWrote review.html, review.xlsx and review.report in {args.out}")
    return report


def check(args: Namespace) -> ConceptReport:
    against = args.against / "review.report" if args.against.is_dir() else args.against
    inputs = {"model": args.model, "rows": args.rows, "review": against}
    files = [describe_file(role, path) for role, path in inputs.items()]
    if args.out is not None:
        check_can_write(args.out, "check", args.overwrite, inputs.values())

    _progress(args, "Reading the files")
    signed = ConceptReport.load(against)
    options = read_options(signed)
    reviewed = signed.meta["files"][0]
    if reviewed["sha256"] != files[0]["sha256"]:
        raise ValueError(
            f"The review is of another model: {args.model.name} differs from the "
            f"{reviewed['name']} that was reviewed, whose SHA-256 is {reviewed['sha256']}. Pass "
            "that file, or review this one."
        )
    loaded = load_model(args.model, args.trust_pickle)
    model = as_estimator(loaded, task=options["task"], classes=options["classes"])
    explainer = read_explainer(signed, model)
    explainer.set_params(n_jobs=args.n_jobs, verbose=args.verbose or "auto")
    for name in ("missing", "text"):
        setattr(args, name, [*(options[name] or []), *(getattr(args, name) or [])])
    rows = _read_rows(args)
    _require_columns(args, rows, options["columns"])
    _inherit_columns(args, options, rows)

    _progress(args, f"Checking {len(rows):,} rows")
    waivers = [text.split("=", 1) if "=" in text else text for text in args.waive or []]
    report = explainer.check(
        rows,
        against=signed,
        **_beside(args, rows, options["columns"]),
        **_attributes(args, rows),
        limits=dict(args.limit or []),
        waive=waivers,
    )
    if args.out is not None:
        _write(args, _with_records(report, files, {}), "check", {})
    print(report)
    return report


def _progress(args: Namespace, step: str) -> None:
    if args.verbose or sys.stderr.isatty():
        print(f"{step} ...", file=sys.stderr)


def _format(args: Namespace) -> Format:
    return Format(**{field.name: getattr(args, field.name) for field in fields(Format)})


def _read_rows(args: Namespace) -> pd.DataFrame:
    if args.freq is not None and args.periods is None:
        raise ValueError("--freq needs --periods, the column of dates.")
    rows = read_rows(args.rows, _format(args))
    _require_columns(args, rows, _named_columns(args))
    return rows


def _named_columns(args: Namespace) -> list[str]:
    names = [getattr(args, flag) for flag in (*_PER_ROW, "periods")]
    return [*filter(None, names), *(args.protected or []), *(args.segments or [])]


def _require_columns(args: Namespace, rows: pd.DataFrame, names: Iterable[str]) -> None:
    if absent := [name for name in names if name not in rows]:
        hint = unknown("column", absent[0], rows).removeprefix(f"Unknown column {absent[0]!r}. ")
        raise ValueError(f"{args.rows.name} has no column {listed(absent)}. {hint}")


def _inherit_columns(args: Namespace, options: dict[str, Any], rows: pd.DataFrame) -> None:
    """Use the columns that the review used, where the new rows have them."""
    for flag in (*_PER_ROW, *_ATTRIBUTES):
        if getattr(args, flag) is not None or options[flag] is None:
            continue
        names = options[flag] if flag in _ATTRIBUTES else [options[flag]]
        absent = [name for name in names if name not in rows]
        if absent and flag != "target":  # most nights have no labels yet
            warn(f"The check goes without {listed(absent)}, which {args.rows.name} lacks.")
        if present := [name for name in names if name in rows]:
            setattr(args, flag, present if flag in _ATTRIBUTES else present[0])


def _unnamed_columns(args: Namespace, model: FrozenEstimator, rows: pd.DataFrame) -> list[str]:
    """A model that was trained on an array takes the columns that have no other role, in order."""
    no_inputs = [getattr(args, flag) for flag in (*_PER_ROW, "periods")] + (args.ignore or [])
    columns = [name for name in rows if name not in no_inputs]
    final = wrappers_of(model)[-1]
    width = getattr(model, "n_features_in_", len(getattr(final, "feature_names_in_", columns)))
    if isinstance(final, XGBoostBooster):
        width = final.get_booster().num_features()
    if width != len(columns):
        raise ValueError(
            f"The model takes {width} columns and does not know their names, but {args.rows.name} "
            f"has {len(columns)}: {listed(columns)}. Name each other one with --ignore."
        )
    warn(f"The model does not know its columns' names. It got, in this order: {listed(columns)}.")
    return columns


def _beside(args: Namespace, rows: pd.DataFrame, columns: list[str]) -> dict[str, Any]:
    """Return the arguments that have a value per row, once the cells in use have been checked."""
    named = {flag: name for flag in _PER_ROW if (name := getattr(args, flag)) is not None}
    numbers = [name for flag, name in named.items() if flag != "groups"]
    check_cells(rows, [*columns, *numbers], _format(args))
    return {"y" if flag == "target" else flag: rows[name] for flag, name in named.items()}


def _attributes(args: Namespace, rows: pd.DataFrame) -> dict[str, Any]:
    attributes = {flag: rows[names] for flag in _ATTRIBUTES if (names := getattr(args, flag))}
    if args.freq is not None:
        attributes["periods"] = as_periods(rows[args.periods], args.freq, args.date_format)
    elif args.periods is not None:
        attributes["periods"] = rows[args.periods]
    return attributes


def _as_label(text: str | None, labels: Sequence[Any]) -> Any:
    """Return the label that was typed, which may be a number or a flag. Else the text itself."""
    for label in pd.Series(labels, dtype=object).drop_duplicates():
        spellings = [str(label), str(label).removesuffix(".0"), f"{label}.0"]
        if text == label or (not isinstance(label, str) and text in spellings):
            return label
    return text


def _check_classes(model: FrozenEstimator, labels: list[Any]) -> None:
    """A booster's file holds no labels, and the order of its outputs must not be guessed."""
    classes = list(getattr(model, "classes_", labels))
    is_booster = isinstance(wrappers_of(model)[-1], Adapter)
    if is_booster and len(labels) <= len(classes) and not set(labels) <= set(classes):
        raise ValueError(
            f"The model's classes are {listed(map(str, classes))}, and the target's are others. "
            "Name them in the order of its outputs, such as --classes "
            f"{shlex.join(map(str, sorted(labels)))}"
        )


def _reference(args: Namespace, rows: pd.DataFrame) -> dict[str, Any] | None:
    protected, references = args.protected or [], {}
    for text in args.reference or []:
        column, _, label = text.partition("=")
        if column not in protected:
            if len(protected) != 1:
                raise ValueError("Write --reference COLUMN=LABEL, for a column in --protected.")
            column, label = protected[0], text
        references[column] = _as_label(label, rows[column].dropna().unique().tolist())
    return references or None


def _challengers(args: Namespace, classes: list[Any] | None) -> dict[str, FrozenEstimator] | None:
    challengers = {}
    for path in args.challenger or []:
        if path.stem in challengers:
            raise ValueError(f"Two challengers are called {path.stem!r}. Rename one file.")
        loaded = load_model(path, args.trust_pickle)
        model = as_estimator(loaded)
        if isinstance(wrappers_of(model)[-1], Adapter):
            model = as_estimator(loaded, task=args.task, classes=classes)
        challengers[path.stem] = model
    return challengers or None


def _with_records(
    report: ConceptReport, files: list[dict[str, str]], details: dict[str, pd.DataFrame]
) -> ConceptReport:
    contents = contents_of(report)
    meta = {**contents.meta, "files": files}
    return ConceptReport(
        **vars(replace(contents, meta=meta, details={**contents.details, **details}))
    )


def _write(args: Namespace, report: ConceptReport, stem: str, limits: dict[str, Any]) -> None:
    _progress(args, "Writing the files")
    folder: Path = args.out
    about = dict(args.about) if args.about else None
    with staged(folder) as scratch:
        page = scratch / f"{stem}.html"
        report.to_html(page, title=args.title, about=about, commentary=args.commentary, **limits)
        report.to_excel(scratch / f"{stem}.xlsx", **limits)
        report.save(scratch / f"{stem}.report", **limits)
