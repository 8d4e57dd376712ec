"""``python -m concept_sklearn.demo``: a review and two nightly checks, on synthetic credit data."""

from __future__ import annotations

import os
import sys
import textwrap

from sklearn.ensemble import HistGradientBoostingClassifier

from ._explainer import ConceptExplainer
from .datasets import make_credit


def main() -> None:
    X, y, graph = make_credit(5000)
    model = HistGradientBoostingClassifier(max_iter=60, max_depth=4, random_state=0)
    explainer = ConceptExplainer(model, graph).fit(X[:2500], y[:2500])
    review = explainer.report(X[2500:4000], y[2500:4000])
    print("Synthetic credit data: a vendor feed that goes missing, and a concept of pure noise.\n")
    print(review, end="\n\n")
    for finding in review.findings().itertuples():
        severity = f"{finding.severity:8}"
        print(
            textwrap.fill(finding.message, 96, initial_indent=severity, subsequent_indent=" " * 8)
        )
    name = _unused_name()
    review.to_html(name)
    print(f"\nThe full review is in {name}")

    tonight = X[4000:].copy()
    print("\nA night of new rows, checked against that review:\n")
    print(explainer.check(tonight, against=review))

    tonight.loc[::4, "vendor_score"] = 9999
    print("\nThe same night, if the vendor sends 9999 for a quarter of its scores:\n")
    print(explainer.check(tonight, against=review))


def _unused_name() -> str:
    name, number = "concept_review.html", 1
    while os.path.lexists(name):
        number += 1
        name = f"concept_review_{number}.html"
    return name


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    main()
