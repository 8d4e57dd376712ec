"""The commands' arguments. A flag has the name of the library's argument."""

from __future__ import annotations

import argparse
from importlib import metadata
from pathlib import Path
from typing import NoReturn, get_args

from .._libraries import Kind
from .._support.messages import unknown
from ..report.findings import LIMITS

_STATUSES = (
    "The exit status is 0 if the review was written, or if the check passes or warns. It is 1 if "
    "the check fails, 2 for bad input, and 3 for a crash."
)
_REPEATS = "Repeat a flag to give several values, as in --protected sex --protected race."
_REVIEW = (
    "Write the page review.html, the workbook review.xlsx and the saved review.report. Give it "
    "rows that the model has not seen."
)
_CHECK = (
    "Check new rows against a review of the same model file, and print the status and the "
    "findings. It uses the review's target, weights, groups, offset, exposure, protected "
    "attributes and segments where the rows have those columns."
)
_FREQUENCIES = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="concept-sklearn",
        description="Review a model in terms of concepts, and check new rows against the review.",
        epilog=_STATUSES,
    )
    parser.add_argument("--version", action="version", version=metadata.version("concept-sklearn"))
    commands = parser.add_subparsers(dest="command", required=True)
    for name, description, add_own in (
        ("review", _REVIEW, _add_review),
        ("check", _CHECK, _add_check),
    ):
        command = commands.add_parser(
            name,
            help=description.partition(". ")[0],  # the first sentence
            description=description,
            usage=f"%(prog)s MODEL ROWS {'--out FOLDER' if name == 'review' else '--against FILE'} "
            "[options]",
            epilog=f"{_REPEATS} {_STATUSES}",
            allow_abbrev=False,  # a later flag would break a script's abbreviation
        )
        add_own(command)
        _add_shared(command)
    return parser


def _add_review(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="FOLDER", help="the folder for the three files")
    add("--graph", type=Path, metavar="FILE", help="the concept tree: YAML, JSON, CSV or Excel")

    add = parser.add_argument_group("the model").add_argument
    add("--classes", nargs="+", metavar="LABEL", help="a booster's labels, in its outputs' order")
    add("--task", choices=get_args(Kind), help="the task, if a booster's objective does not say")
    add("--pos-label", metavar="LABEL", help="the class that scores and contributions point to")
    add("--output", type=int, metavar="N", help="which of several outputs, counted from 0")
    add("--ignore", action="append", metavar="COLUMN", help="not an input, if inputs have no names")

    add = parser.add_argument_group("the review").add_argument
    add("--threshold", type=float, metavar="P", help="the cut-off for a positive decision")
    add("--favourable", metavar="LABEL", help="the class that is good for the person")
    add("--reference", action="append", metavar="[COLUMN=]LABEL", help="the group to compare with")
    add("--baseline", metavar="PERIOD", help="the period to compare with (default: the first)")
    add("--challenger", action="append", type=Path, metavar="FILE", help="a model to compare with")
    add("--ablation", action="append", metavar="NAME", help="a strategy (default: permutation)")
    add("--attribution", metavar="NAME", help="one of tree, linear, agnostic and concept")
    add("--scoring", action="append", metavar="NAME", help="a scorer, such as roc_auc")
    add("--include", action="append", metavar="TABLE", help="compute only these tables")
    add("--concepts", action="append", metavar="NAME", help="ablate only these nodes")
    add("--max-depth", type=int, metavar="N", help="ablate only down to this depth")
    add("--n-bootstrap", type=int, default=0, metavar="N", help="resamples for intervals")
    add("--random-state", type=int, default=0, metavar="N", help="the seed (default: 0)")


def _add_check(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--against", type=Path, required=True, metavar="FILE", help="the saved review.report")
    add("--out", type=Path, metavar="FOLDER", help="write check.html, .xlsx and .report there")
    add("--waive", action="append", metavar="CODE[=CONCEPT]", help="a finding to accept")


def _add_shared(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a LightGBM, XGBoost, CatBoost or skops file")
    add("rows", type=Path, metavar="ROWS", help="a CSV, Parquet or Excel file")
    add("--trust-pickle", action="store_true", help="open a model file that can run any code")
    add("--overwrite", action="store_true", help="replace the files of an earlier run")
    add("--n-jobs", type=int, metavar="N", help="the number of workers; -1 for all cores")
    add("--verbose", action="store_true", help="show progress outside a terminal too")
    add("--traceback", action="store_true", help="show where an error arose")

    add = parser.add_argument_group("columns").add_argument
    add("--target", metavar="COLUMN", help="the labels; an empty cell is not known yet")
    add("--sample-weight", metavar="COLUMN", help="the rows' weights")
    add("--groups", metavar="COLUMN", help="labels of rows that belong together")
    add("--exposure", metavar="COLUMN", help="a size per row, such as years insured")
    add("--offset", metavar="COLUMN", help="a term that is added before the model's link")
    add("--protected", action="append", metavar="COLUMN", help="a protected attribute")
    add("--segments", action="append", metavar="COLUMN", help="labels of segments")
    add("--periods", metavar="COLUMN", help="labels of periods, or dates to cut by --freq")
    add("--freq", type=_frequency, help=f"the periods' length: {', '.join(_FREQUENCIES)}")
    add("--date-format", metavar="FORMAT", help="dates such as %%d/%%m/%%Y (default: ISO 8601)")

    add = parser.add_argument_group("reading the rows").add_argument
    add("--missing", action="append", metavar="TEXT", help="text such as ? that marks a gap")
    add("--text", action="append", metavar="COLUMN", help="keep as text, such as the code 007")
    add("--delimiter", metavar="CHARACTER", help="by default a comma, semicolon, tab or bar")
    add("--decimal", metavar="CHARACTER", help="the decimal mark (default: a point)")
    add("--thousands", metavar="CHARACTER", help="the mark between thousands (default: none)")
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default: UTF-8)")
    add("--sheet", metavar="NAME", help="the workbook's sheet (default: the first)")

    add = parser.add_argument_group("the page").add_argument
    add("--title", metavar="TEXT", help="its heading")
    add("--about", action="append", type=_pair, metavar="NAME=TEXT", help="a line for its top")
    add("--commentary", metavar="TEXT", help="your own conclusions")
    add("--limit", action="append", type=_limit, metavar="NAME=NUMBER", help="a finding's limit")


def _pair(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not sign:
        raise argparse.ArgumentTypeError(f"write NAME=VALUE; got {text!r}")
    return name, value


def _limit(text: str) -> tuple[str, float]:
    name, value = _pair(text)
    if name not in LIMITS:
        raise argparse.ArgumentTypeError(unknown("limit", name, LIMITS))
    try:
        return name, float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{name} must be a number; got {value!r}") from None


def _frequency(text: str) -> str:
    """Take a word, or pandas' own name, such as M, MS or ME for a month."""
    for word, letter in _FREQUENCIES.items():
        if text in (word, letter, f"{letter}S", f"{letter}E"):
            return letter
    raise argparse.ArgumentTypeError(unknown("frequency", text, _FREQUENCIES))
