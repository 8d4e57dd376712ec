"""``python -m concept_sklearn.demo``: the main job, on synthetic credit data."""

from __future__ import annotations

from sklearn.ensemble import HistGradientBoostingClassifier

from ._explainer import ConceptExplainer
from .datasets import make_credit


def main() -> None:
    X, y, graph = make_credit(4000)
    model = HistGradientBoostingClassifier(max_iter=60, max_depth=4, random_state=0)
    report = ConceptExplainer(model, graph).fit(X, y).report()
    print("Synthetic credit data: a vendor feed that goes missing, and a concept of pure noise.\n")
    print(report)


if __name__ == "__main__":
    main()
