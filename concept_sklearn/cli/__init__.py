"""The command line. See docs/command-line.md."""

from ._main import main
