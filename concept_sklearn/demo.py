"""``python -m concept_sklearn.demo``: the main job, on synthetic credit data."""

from __future__ import annotations

import itertools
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
        print(
            textwrap.fill(
                finding.message,
                96,
                initial_indent=f"{finding.severity:8}",
                subsequent_indent=" " * 8,
            )
        )
    names = (f"concept_review{f'_{n}' * (n > 1)}.html" for n in itertools.count(1))
    name = next(name for name in names if not os.path.lexists(name))
    report.to_html(name)
    print(f"\nThe full review is in {name}")


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    main()
