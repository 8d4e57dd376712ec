"""Running a command, and turning its outcome into an exit status."""

from __future__ import annotations

import io
import re
import sys
import traceback
import warnings
from collections.abc import Sequence

from ._arguments import make_parser
from ._commands import check, review

_FAILED, _BAD_INPUT, _CRASHED, _INTERRUPTED = 1, 2, 3, 130
_INPUT_ERRORS = (ValueError, TypeError, OSError, ImportError)
# The library's advice is for Python.
_ADVICE = {
    "as read_csv does with dtype=str": "with --text COLUMN",
    "Convert it, and make placeholders missing values.": "Pass --missing for a placeholder.",
    "y holds": "The target holds",
    "Encode y as it was in fit, or give as_estimator the classes.": "Check --target and --classes.",
    "Pass y with X.": "Pass --target.",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run ``concept-sklearn`` with these arguments, and return its exit status."""
    try:
        args = make_parser().parse_args(argv)
    except SystemExit as stop:  # argparse has printed the help, or the mistake
        return _BAD_INPUT if stop.code else 0
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a log's encoding must not change the status
    try:
        # Warnings wait for the end, so that an error stands alone.
        with warnings.catch_warnings(record=True) as caught:
            report = review(args) if args.command == "review" else check(args)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception as error:  # left to Python, the status would be that of a failed check
        if isinstance(error, _INPUT_ERRORS) and not args.traceback:
            _say("error", _with_flags(str(error)))
            return _BAD_INPUT
        traceback.print_exc()
        return _BAD_INPUT if isinstance(error, _INPUT_ERRORS) else _CRASHED
    for message in dict.fromkeys(str(each.message) for each in caught):
        _say("warning", message)
    return _FAILED if report.status == "fail" else 0


def _with_flags(message: str) -> str:
    for in_python, with_flags in _ADVICE.items():
        message = re.sub(rf"\b{re.escape(in_python)}", with_flags, message)
    return message


def _say(kind: str, message: object) -> None:
    print(f"concept-sklearn: {kind}:", *str(message).split(), file=sys.stderr)
