"""``python -m concept_sklearn.demo``: the main job, on synthetic credit data."""

from __future__ import annotations

import os
import sys
import textwrap

from sklearn.ensemble import HistGradientBoostingClassifier

from ._explainer import ConceptExplainer
from .datasets import make_credit


def main() -> None:
    X, y, graph = make_credit(4000)
    model = HistGradientBoostingClassifier(max_iter=60, max_depth=4, random_state=0)
    report = ConceptExplainer(model, graph).fit(X, y).report()
    print("Synthetic credit data: a vendor feed that goes missing, and a concept of pure noise.\n")
    print(report, end="\n\n")
    for finding in report.findings().itertuples():
        severity = f"{finding.severity:8}"
        print(
            textwrap.fill(finding.message, 96, initial_indent=severity, subsequent_indent=" " * 8)
        )
    name = _unused_name()
    report.to_html(name)
    print(f"\nThe full review is in {name}")


def _unused_name() -> str:
    name, number = "concept_review.html", 1
    while os.path.lexists(name):
        number += 1
        name = f"concept_review_{number}.html"
    return name


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    main()
