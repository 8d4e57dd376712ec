"""Filling the templates."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..contents import Contents, scope_note, scope_of
from ..findings import Verdict, judge
from ..spec import QUESTIONS
from ..summary import headline, overview, score_line, summarise, with_largest_drift
from ._concepts import concept_table
from ._cover import cover
from ._findings import answers
from ._glance import weights_and_earnings
from ._method import method
from ._night import night_view
from ._sections import sections

if TYPE_CHECKING:
    import jinja2

_MOST_NOTEBOOK_ROWS = 20  # a cell's output should fit on the screen
_MOST_FOOTER_CHARACTERS = 80  # leaves room for the page number


@cache
def _templates() -> jinja2.Environment:
    import jinja2

    loader = jinja2.PackageLoader("concept_sklearn.report.html")
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)


def page(
    contents: Contents,
    limits: Mapping[str, float],
    *,
    title: str | None,
    about: Mapping[str, object] | None,
    commentary: str | None,
) -> str:
    if about is not None and not isinstance(about, Mapping):
        raise TypeError("about must be a dict from labels to text, such as {'Model ID': 'PD-7'}.")
    if commentary is not None and not isinstance(commentary, str):
        raise TypeError(f"commentary must be one text; got {type(commentary).__name__}.")
    verdict = judge(contents, limits)
    if verdict.facts.is_check:
        template, kind = "night.html", "Check"
        view = night_view(contents, verdict)
    else:
        template, kind = "review.html", "Concept review"
        view = _review_view(contents, verdict)
    subject = contents.graph.nodes[0].name
    title = title or (kind if subject == "root" else f"{kind}: {subject}")  # a tree without a name
    view["cover"] += (about or {}).items()
    view["commentary"] = _paragraphs(commentary or "")
    footer = _css_text(str(title)[:_MOST_FOOTER_CHARACTERS])
    return _templates().get_template(template).render(view, title=title, footer=footer)


def _review_view(contents: Contents, verdict: Verdict) -> dict[str, Any]:
    from plotly.offline import get_plotlyjs

    findings = verdict.findings
    cited = _cited_paths(contents, findings)
    if scope := scope_of(contents.meta):  # what the user named is shown, however deep it lies
        cited += scope["concepts"] or []
    concepts = concept_table(contents, _full_summary(contents), cited)
    exhibits = sections(contents, findings, concepts, cited)
    checked = verdict.checks
    return {
        "cover": list(cover(contents, findings, checked)),
        "answers": answers(contents, findings, checked, exhibits),
        "glance": weights_and_earnings(contents),
        "caveats": contents.meta["notes"],
        "changed_limits": verdict.changed_limits,
        "body": {name: each for name, each in exhibits.items() if name in QUESTIONS},
        "appendix": {
            heading: each for heading, each in exhibits.items() if heading not in QUESTIONS
        },
        "method": list(method(contents.meta)),
        "parameters": contents.meta["parameters"],
        "meta": contents.meta,
        "checks": checked.to_dict("records"),
        "plotly": get_plotlyjs(),
    }


def snippet(contents: Contents) -> str:
    verdict = judge(contents, {})
    if verdict.facts.is_check:
        template = _templates().get_template("night_notebook.html")
        return template.render(night_view(contents, verdict))
    shown, _ = overview(summarise(contents), _MOST_NOTEBOOK_ROWS)
    template = _templates().get_template("notebook.html")
    return template.render(
        headline=headline(contents.meta),
        score=score_line(contents),
        scope=scope_note(contents.meta),
        findings=verdict.findings.to_dict("records"),
        table=concept_table(contents, shown),
        names=list(contents.tables),
    )


def _full_summary(contents: Contents) -> pd.DataFrame:
    """Add the drift, and the share that dominance goes by."""
    summary = with_largest_drift(summarise(contents), contents)
    if (table := contents.tables.get("importance_sum")) is not None:
        summary["importance_net_share"] = table["importance_net_share"]
    return summary


def _cited_paths(contents: Contents, findings: pd.DataFrame) -> list[str]:
    """Return the nodes that findings speak of. ``related`` lists paths, or holds a label."""
    named = f"; {'; '.join([*findings['path'], *findings['related']])}; "
    return [node.path for node in contents.graph.nodes if f"; {node.path}; " in named]


def _paragraphs(text: str) -> list[str]:
    return [part.strip() for part in re.split(r"\n\s*\n", text) if part.strip()]


def _css_text(text: str) -> str:
    """Write every character by its code, so that none can end the string or the style sheet."""
    return "".join(f"\\{ord(character):06x}" for character in text)
