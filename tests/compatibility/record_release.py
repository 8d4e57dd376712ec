"""Run the user's program and store all that it makes: ``python record_release.py FOLDER``.

The tests start this with the released package first on the path.
"""

import importlib
import inspect
import json
import pickle
import sys
import warnings
from pathlib import Path

import user_program as program

import concept_sklearn as cs

# The API page shows these classes without a constructor: users only receive them.
NOT_CONSTRUCTED = {"AblationContext", "ConceptGraph", "ConceptReport", "Node"}


def public_objects():
    """Yield each public name below ``concept_sklearn``, and its object."""
    names = [*cs.__all__, "graph.Node", "testing.check_ablation"]
    names += ["datasets.make_credit", "datasets.load_breast_cancer"]
    for name in names:
        module, _, last = f"concept_sklearn.{name}".rpartition(".")
        public = getattr(importlib.import_module(module), last)
        yield name, public
        if not inspect.isclass(public):
            continue
        for owner in public.__mro__:
            if owner.__module__.startswith("concept_sklearn"):
                for member in vars(owner):
                    if not member.startswith("_"):
                        yield f"{name}.{member}", getattr(public, member)


def signatures():
    """Map each public name to its parameters as (name, kind, default), or to None."""
    found = {}
    for name, public in public_objects():
        found[name] = None
        if callable(public) and name.rpartition(".")[2] not in NOT_CONSTRUCTED:
            parameters = inspect.signature(public).parameters.values()
            found[name] = [(p.name, p.kind, p.default) for p in parameters]
    return found


def write_graphs(folder):
    graph, frame = program.GRAPH, program.GRAPH.to_frame()
    graph.to_yaml(folder / "graph.yaml")
    (folder / "graph.json").write_text(json.dumps(graph.to_dict()))
    frame.to_csv(folder / "graph.csv", index=False)
    frame.to_csv(folder / "graph.tsv", index=False, sep="\t")
    frame.to_excel(folder / "graph.xlsx", index=False)


GRAPH_FILES = ["graph.yaml", "graph.json", "graph.csv", "graph.tsv", "graph.xlsx"]


def record(folder):
    results = {}
    for name, scenario in program.SCENARIOS.items():
        results[name] = dict(scenario())

    write_graphs(folder)
    for name in GRAPH_FILES:
        results[name] = dict(program.read_graph(cs.ConceptGraph.from_file(folder / name)))

    for name, make in program.REPORTS.items():
        file = folder / f"{name}.report"
        make().save(file)
        results[file.name] = dict(program.use_report(cs.ConceptReport.load(file)))

    for name, (make, use) in program.PICKLES.items():
        file = folder / f"{name}.pickle"
        file.write_bytes(pickle.dumps(make()))
        results[file.name] = dict(use(pickle.loads(file.read_bytes())))

    recording = {"package": cs.__file__, "signatures": signatures(), "results": results}
    (folder / "recording").write_bytes(pickle.dumps(recording))


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    record(Path(sys.argv[1]))
