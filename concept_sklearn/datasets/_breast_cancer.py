"""scikit-learn's breast cancer data, with a graph."""

from __future__ import annotations

import pandas as pd

from ..graph import ConceptGraph

_MEASUREMENTS = {
    "Size": ["radius", "perimeter", "area"],
    "Shape": ["compactness", "concavity", "concave points", "symmetry"],
    "Surface": ["texture", "smoothness", "fractal dimension"],
}


def load_breast_cancer() -> tuple[pd.DataFrame, pd.Series, ConceptGraph]:
    """Load the Wisconsin diagnostic data (Wolberg, Street and Mangasarian) from scikit-learn.

    The graph is model-labelled: it groups columns by their names, and no clinician has seen it.

    Returns
    -------
    X, y, graph
        569 rows of 30 columns, the target (1 is benign), and the concept graph.
    """
    from sklearn import datasets

    X, y = datasets.load_breast_cancer(return_X_y=True, as_frame=True)
    tree = {
        concept: {
            name.capitalize(): [f"mean {name}", f"{name} error", f"worst {name}"] for name in names
        }
        for concept, names in _MEASUREMENTS.items()
    }
    return X, y, ConceptGraph.from_dict({"Tumour": tree})
