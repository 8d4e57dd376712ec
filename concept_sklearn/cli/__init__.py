"""The command line. See docs/reference/command-line.md."""

from ._main import main
