"""The body of the review: which figures and tables stand under which heading."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import pandas as pd

from ...plotting import Figure, tag_map
from ..contents import Contents
from ..spec import QUALITY, RELIANCE, SECTIONS, TREE, Chart
from ..tables import OUTPUTS
from ._drops import drop_grids
from ._evidence import correlation_grids, evidence_grids
from ._exposure import lift_grids, null_model_grids
from ._grid import Grid
from ._quality import challenger_grids, performance_grids, subgroup_grids
from ._score_drift import score_drift_grids

_TALLEST_PRINTED = 1150  # pixels of a figure that fit on A4 with its heading and caption


@dataclass(frozen=True)
class Drawing:
    json: str
    caption: str
    print_zoom: float

    @classmethod
    def of(cls, figure: Figure, caption: str) -> Drawing:
        # "<" never stands raw in a script element, whatever the names hold.
        data = figure.to_json().replace("<", "\\u003c")
        return cls(data, caption, min(1, _TALLEST_PRINTED / figure.layout.height))


@dataclass
class Section:
    heading: str
    blocks: list[Drawing | Grid] = field(default_factory=list)


def quality_section(contents: Contents, findings: pd.DataFrame) -> Section:
    blocks: list[Drawing | Grid] = [*performance_grids(contents), *null_model_grids(contents)]
    blocks += subgroup_grids(contents, findings)
    for name, chart in _charts(contents):
        if chart.section == QUALITY:
            blocks += _drawings(contents, name, chart)
    return Section(QUALITY, [*blocks, *lift_grids(contents), *challenger_grids(contents)])


def concept_sections(
    contents: Contents, findings: pd.DataFrame, cited: Collection[str]
) -> list[Section]:
    blocks: dict[str, list[Drawing | Grid]] = {heading: [] for heading in SECTIONS}
    for name, chart in _charts(contents):
        if chart.section != QUALITY:
            blocks.setdefault(chart.section, []).extend(_drawings(contents, name, chart))
    blocks[RELIANCE] += drop_grids(contents, cited)
    blocks["Drift"] += score_drift_grids(contents)
    blocks[TREE] += correlation_grids(contents, findings)
    for name, output in OUTPUTS.items():
        if output.chart is not None and (grids := [*evidence_grids(contents, name, findings)]):
            blocks.setdefault(output.chart.section, []).extend(grids)
    if any("tag" in node.metadata for node in contents.graph.nodes):
        caption = "Each colour is one of the tags set in the graph."
        blocks["Tags"] = [Drawing.of(tag_map(contents.graph), caption)]
    return [Section(heading, each) for heading, each in blocks.items()]


def _drawings(contents: Contents, name: str, chart: Chart) -> Iterator[Drawing]:
    for options in chart.views(contents, name):
        yield Drawing.of(chart.draw(contents, name, **options), chart.how_to_read)


def _charts(contents: Contents) -> list[tuple[str, Chart]]:
    """Return the outputs that have a section, each with its chart."""
    held = {*contents.tables, *contents.details}
    charts = {name: output.chart for name, output in OUTPUTS.items() if name in held}
    if "auc_drop" in charts and "ablation" not in charts:
        charts["auc_drop"] = OUTPUTS["ablation"].chart
    shown = [
        (name, chart)
        for name, chart in charts.items()
        if chart is not None and chart.section and not chart.is_blank(contents, name)
    ]
    return sorted(shown, key=lambda item: item[1].rank)
