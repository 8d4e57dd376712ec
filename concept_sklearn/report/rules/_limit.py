"""The limits from which something is a finding. Each is declared beside the rules that read it."""

from __future__ import annotations

import math
from typing import NamedTuple


class Limit(NamedTuple):
    name: str
    """The argument of `ConceptReport.findings` that sets it."""
    default: float
    meaning: str
    lowest: float = 0
    highest: float = math.inf  # even for a share, so that a limit out of reach turns its rule off


# Rules of several subjects read this one.
IDLE_SHARE = Limit("idle_share", 0.01, "The share of importance under which a node is idle.")
