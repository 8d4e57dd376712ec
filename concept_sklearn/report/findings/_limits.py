"""The limits from which something is a finding."""

from __future__ import annotations

from dataclasses import asdict, dataclass

from ..._support.numbers import check_between


@dataclass(frozen=True, kw_only=True)
class Limits:
    """`ConceptReport.findings` says what each means. ``Limits(**given)`` fills in the others."""

    dominant_share: float = 0.4
    outage_rate: float = 0.05
    damage: float = 0.05
    rate_shift: float = 0.1
    flip_rate: float = 0.3
    idle_share: float = 0.01
    low_coherence: float = 0.15
    leak: float = 0.7
    substitute: float = 0.7
    group_gap: float = 0.2
    proxy: float = 0.75
    psi: float = 0.2
    segment_shift: float = 0.15
    negligible: float = 0.01
    drift_shift: float = 0.1
    impact_ratio: float = 0.8
    direction: float = 0.3
    missing_rise: float = 0.1

    def __post_init__(self) -> None:
        for name, limit in asdict(self).items():
            check_between(name, limit, 0)

    def changed(self) -> list[str]:
        """Name the limits that differ from the defaults, since they can remove a finding."""
        defaults = asdict(Limits())
        return [
            f"{name} = {limit:g} (default {defaults[name]:g})"
            for name, limit in asdict(self).items()
            if limit != defaults[name]
        ]
