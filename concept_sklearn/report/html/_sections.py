"""The body and the appendix of the review: which figures and tables stand under which heading."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from ...plotting import Figure, Words, in_words, tag_map
from ..contents import Contents
from ..spec import APPENDIX, GROUPS, QUALITY, QUESTIONS, RELIANCE, STABILITY, TREE, Chart
from ..tables import OUTPUTS
from ._comparisons import challenger_grids, null_model_grids, score_drift_grids
from ._concepts import ConceptTable
from ._drops import drop_grids
from ._evidence import correlation_grids, evidence_grids, value_grids
from ._grid import Grid
from ._quality import lift_grids, names_a_subgroup, performance_grids, subgroup_grids
from ._reasons import reason_grids

_TALLEST_PRINTED = 1150  # pixels of a figure that fit on A4 with its heading and caption
_PRINT_ZOOM = 0.85  # at full size, figures leave a third of many pages empty


@dataclass(frozen=True)
class Drawing:
    json: str
    caption: str
    print_zoom: float
    words: Words

    @classmethod
    def of(cls, figure: Figure, caption: str) -> Drawing:
        # "<" never stands raw in a script element, whatever the names hold.
        data = figure.to_json().replace("<", "\\u003c")
        return cls(
            data,
            caption,
            min(_PRINT_ZOOM, _TALLEST_PRINTED / figure.layout.height),
            in_words(figure),
        )


Block = Drawing | Grid | ConceptTable


class Exhibit(NamedTuple):
    """A figure or table with its number, by which findings point to it on paper too."""

    kind: str
    number: int
    output: str
    """The output whose numbers it shows."""
    block: Block

    @property
    def label(self) -> str:
        return f"{self.kind.capitalize()} {self.number}"

    @property
    def anchor(self) -> str:
        return f"{self.kind}-{self.number}"


def sections(
    contents: Contents, findings: pd.DataFrame, concepts: ConceptTable, cited: Collection[str]
) -> dict[str, list[Exhibit]]:
    """Return the exhibits by heading: first the reader's questions, then the appendix."""
    placed: dict[str, list[tuple[str, Block]]] = {each: [] for each in (*QUESTIONS, *APPENDIX)}
    for heading, output, blocks in _layout(contents, findings, concepts, cited):
        placed.setdefault(heading, []).extend((output, block) for block in blocks)
    counts: Counter[str] = Counter()
    numbered: dict[str, list[Exhibit]] = {}
    for heading, pairs in placed.items():
        for output, block in pairs:
            kind = "figure" if isinstance(block, Drawing) else "table"
            counts[kind] += 1
            numbered.setdefault(heading, []).append(Exhibit(kind, counts[kind], output, block))
    return numbered


def _layout(
    contents: Contents, findings: pd.DataFrame, concepts: ConceptTable, cited: Collection[str]
) -> Iterator[tuple[str, str, Iterable[Block]]]:
    """Yield a heading, an output and its blocks. Under one heading, they stand in this order."""
    for question in (QUALITY, GROUPS):
        yield question, "performance", performance_grids(contents, question)
    yield QUALITY, "null_model", null_model_grids(contents)
    yield RELIANCE, "importance_sum", [concepts]
    is_named = names_a_subgroup(contents, findings)
    yield GROUPS if is_named else "Subgroups", "performance", subgroup_grids(contents, findings)
    yield STABILITY, "score_drift", score_drift_grids(contents)
    for name, chart in _charts(contents):
        yield chart.section, name, _drawings(contents, name, chart)
        yield chart.section, name, evidence_grids(contents, name, findings)
    yield QUALITY, "lift", lift_grids(contents)
    yield QUALITY, "challengers", challenger_grids(contents)
    yield RELIANCE, "ablation", drop_grids(contents, cited)
    yield RELIANCE, "frequent_reasons", reason_grids(contents)
    yield STABILITY, "column_values", value_grids(contents, findings)
    yield "Scores and outcomes by period", "performance", performance_grids(contents, STABILITY)
    for name in ("feature_correlation", "shap_correlation"):
        yield TREE, name, correlation_grids(contents, name, findings)
    if any("tag" in node.metadata for node in contents.graph.nodes):
        caption = "Each colour is one of the tags set in the graph."
        yield "Tags", "", [Drawing.of(tag_map(contents.graph), caption)]


def _drawings(contents: Contents, name: str, chart: Chart) -> Iterator[Drawing]:
    if not chart.is_blank(contents, name):
        for options in chart.views(contents, name):
            yield Drawing.of(chart.draw(contents, name, **options), chart.how_to_read)


def _charts(contents: Contents) -> list[tuple[str, Chart]]:
    """Return the outputs that have a section, each with its chart."""
    charts = {name: output.chart for name, output in OUTPUTS.items() if name in contents.frames}
    if "auc_drop" in charts and "ablation" not in charts:
        charts["auc_drop"] = OUTPUTS["ablation"].chart
    shown = [(name, chart) for name, chart in charts.items() if chart is not None and chart.section]
    return sorted(shown, key=lambda item: item[1].rank)
