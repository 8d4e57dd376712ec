"""Types of the options that many functions share."""

from __future__ import annotations

from typing import Literal, TypeAlias

import numpy as np

RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None
OnUnknown: TypeAlias = Literal["warn", "raise", "ignore"]
Engine: TypeAlias = Literal["auto", "native"]
Verbose: TypeAlias = bool | Literal["auto"]
