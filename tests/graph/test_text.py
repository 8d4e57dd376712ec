import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from concept_sklearn import ConceptGraph
from concept_sklearn.graph._text import decode

# Starts of binary formats, escapes of 7-bit encodings, and declarations of another encoding.
MISLEADING = ["BMI", "MZ", "ID3", "PAR1", "OTTO", "Stuftypes", "+AGE-", "~{x~}", "Ã©"]
MISLEADING += ["# coding: cp1252", '<meta charset="utf-16">']
plain = st.text("abcXYZ019_ ", min_size=1, max_size=8).filter(str.strip)
foreign = st.characters(min_codepoint=128, codec="utf-8")
with_one_foreign = st.builds(str.__add__, plain, foreign)
anything = st.text(st.characters(codec="utf-8"), min_size=1, max_size=8).filter(str.strip)
names = plain | with_one_foreign | anything | st.sampled_from(MISLEADING)


@settings(max_examples=500)
@given(names, st.lists(names, min_size=1, max_size=4, unique=True))
@example("a", ["é"])
@example("MZ", ["é"])
@example("a", ["é", '<meta charset="utf-16">'])
def test_written_utf_8_is_read_exactly(root, columns):
    graph = ConceptGraph.from_dict({root: columns})
    for text in graph.to_yaml(), json.dumps(graph.to_dict(), ensure_ascii=False):
        assert decode(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("n_before", [0, 300_000])
@pytest.mark.parametrize("end", ["é", "é\n", "€"])
def test_a_single_accent_at_the_very_end(encoding, n_before, end):
    text = f"R:\n- {'a' * n_before}caf{end}"
    assert decode(text.encode(encoding)) == text


NAMES = {
    "cp1252": ["Revenus déclarés", "Crédit"],
    "cp1250": ["Příjem", "Úvěrová historie"],
    "cp1251": ["Заработок", "Просроченные платежи"],
    "koi8_r": ["Заработок", "Просроченные платежи"],
    "cp1253": ["Εισόδημα", "Ιστορικό"],
    "gbk": ["家庭收入", "逾期记录"],
    "shift_jis": ["顧客の収入", "信用履歴"],
    "euc_kr": ["고객 소득", "신용 기록"],
}


@pytest.mark.parametrize("encoding", NAMES)
def test_a_code_page_is_detected(tmp_path, encoding):
    first, second = NAMES[encoding]
    text = f"concept,feature\n{first},wage\n{first},rent\n{second},late\n"
    (tmp_path / "g.csv").write_text(text, encoding=encoding)
    expected = ConceptGraph.from_dict({first: ["wage", "rent"], second: ["late"]})
    assert ConceptGraph.from_file(tmp_path / "g.csv") == expected


def test_a_given_encoding_decides(tmp_path):
    (tmp_path / "g.yaml").write_bytes(b"Et\xe0: [age]")
    for encoding, root in {"cp1252": "Età", "cp1250": "Etŕ"}.items():
        assert ConceptGraph.from_file(tmp_path / "g.yaml", encoding=encoding).root == root
    for wrong in "utf-8", "no such":
        with pytest.raises(ValueError, match=f"g.yaml: .*'{wrong}'.*encoding="):
            ConceptGraph.from_file(tmp_path / "g.yaml", encoding=wrong)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["a: [a]\n", "age: [a, ID3]", "€uro: [MZ]\n", "收入: [a]\n"])
def test_tiny_utf_16_without_a_mark_is_right_or_refused(tmp_path, text, encoding):
    (tmp_path / "g.yaml").write_bytes(text.encode(encoding))
    try:
        graph = ConceptGraph.from_file(tmp_path / "g.yaml")
    except ValueError:
        return
    assert graph == ConceptGraph.from_yaml(text)


def test_bytes_that_are_not_text():
    with pytest.raises(ValueError, match="Save it as UTF-8"):
        decode(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
