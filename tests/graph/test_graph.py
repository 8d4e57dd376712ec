import copy
import json
import pickle

import networkx as nx
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

from concept_sklearn import ConceptGraph

TREE = {"Risk": {"Income": ["salary", {"Debt": ["loans"]}], "Age": ["age"]}}


def test_paths_are_depth_first():
    graph = ConceptGraph.from_dict(TREE)
    assert graph.root == "Risk"
    assert graph.features() == ["salary", "loans", "age"]
    assert graph.concepts() == ["Risk", "Risk/Income", "Risk/Income/Debt", "Risk/Age"]
    assert graph.descendant_features("Income") == ["salary", "loans"]
    assert graph.to_dict() == TREE
    assert ConceptGraph.from_dict({"A": ["a"], "B": ["b"]}).root == "root"


def test_repeated_names_and_slashes_do_not_collide():
    graph = ConceptGraph.from_dict({"R": {"A/B": ["x"], "A": {"B": ["y"]}, "B": {"x": ["x"]}}})
    assert graph.descendant_features(r"R/A\/B") == ["x"]
    assert graph.descendant_features("R/A/B") == ["y"]
    with pytest.raises(KeyError, match=r"ambiguous.*R/A/B"):
        graph.node("B")
    with pytest.raises(KeyError, match="Did you mean 'Income'"):
        ConceptGraph.from_dict(TREE).node("Incme")


def test_value_semantics():
    graph = ConceptGraph.from_dict(TREE)
    copies = [pickle.loads(pickle.dumps(graph)), copy.deepcopy(graph), clone(graph, safe=False)]
    assert {graph, *copies} == {graph}
    assert graph != graph.with_metadata({"Age": {"tag": "protected"}})
    with pytest.raises(AttributeError, match="immutable"):
        graph.root = "x"


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ({}, "empty"),
        ({"A": []}, "'A' is empty"),
        ({"A": None}, "'A' is empty"),
        ({"A": "x"}, r"list of columns, like \['x'\]"),
        ({"A": ["x", "x"]}, "twice"),
        ({"A": [["x"]]}, "nested list"),
        ({"A": [1.5]}, "not a name"),
        ({"A": [" "]}, "blank"),
        (["x"], "mapping"),
    ],
)
def test_malformed(tree, message):
    with pytest.raises(ValueError, match=message):
        ConceptGraph.from_dict(tree)


def test_yaml_names_are_text_as_typed():
    names = ["no", "on", "null", "2020", "010", "2020-01-01", "1.10", "~"]
    graph = ConceptGraph.from_yaml(f"off: [{', '.join(names)}]")
    assert (graph.root, graph.features()) == ("off", names)


def test_repeated_yaml_key_names_both_lines():
    with pytest.raises(ValueError, match=r"'A' is on line 2 and again on line 4"):
        ConceptGraph.from_yaml("R:\n  A: [a]\n  B: [b]\n  A: [c]\n")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_encodings(tmp_path, encoding):
    (tmp_path / "g.yaml").write_bytes("Coût:\r\n  - €uro\r\n".encode(encoding))
    given = encoding if encoding == "cp1252" else None  # two letters do not show a code page
    graph = ConceptGraph.from_file(tmp_path / "g.yaml", encoding=given)
    assert graph.to_dict() == {"Coût": ["€uro"]}


def test_frames_and_networkx():
    expected = ConceptGraph.from_dict({"R": {"A": ["a", "b"], "B": ["c"]}})
    expected = expected.with_metadata({"c": {"tag": "pii"}})
    common = {"feature": list("abc"), "tag": [None, None, "pii"]}
    for concepts in [
        {"path": ["R/A", "R/A", "R/B"]},
        {"level_1": ["R", None, None], "level_2": ["A", None, "B"]},
        {"concept": ["R"] * 3, "sub_concept": list("AAB")},
    ]:
        assert ConceptGraph.from_frame(pd.DataFrame(common | concepts)) == expected
    g = nx.DiGraph([("R", "A"), ("A", "a"), ("A", "b"), ("R", "B"), ("B", "c")])
    g.nodes["c"]["tag"] = "pii"
    assert ConceptGraph.from_networkx(g, "R") == expected
    g.add_edge("c", "R")
    with pytest.raises(ValueError, match="contains itself"):
        ConceptGraph.from_networkx(g, "R")


awkward = st.sampled_from(
    ["_meta", "_column", "<<", "no", "010", "a/b", "\\", " x ", "path", "Tag"]
)
names = (awkward | st.text(st.characters(codec="utf-8"), min_size=1, max_size=5)).filter(str.strip)


@st.composite
def graphs(draw):
    def content(depth):
        items = []
        for name in draw(
            st.lists(names | st.integers(0, 20), min_size=1, max_size=3, unique_by=str)
        ):
            if depth and isinstance(name, str) and draw(st.booleans()):
                items.append({concept(name): content(depth - 1)})
            else:
                items.append(name)
        return items

    def concept(name):
        return "\\" + name if name.lstrip("\\") in ("_meta", "_column") else name

    graph = ConceptGraph.from_dict({concept(draw(names)): content(2)})
    paths = st.sampled_from([node.path for node in graph.nodes])
    metadata = st.dictionaries(paths, st.dictionaries(names, names, max_size=2), max_size=3)
    return graph.with_metadata(draw(metadata))


@given(graphs())
def test_writing_and_reading_loses_nothing(graph):
    assert ConceptGraph.from_dict(json.loads(json.dumps(graph.to_dict()))) == graph
    assert ConceptGraph.from_yaml(graph.to_yaml()) == graph
    assert ConceptGraph.from_frame(graph.to_frame()) == graph
