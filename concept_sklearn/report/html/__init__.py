"""The one-file review, and the compact view for notebooks."""

from ._page import page, snippet
