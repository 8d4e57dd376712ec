"""Data dictionaries as people keep them. All are synthetic."""

import ast
import io
import json

import openpyxl
import pandas as pd
import pytest

from concept_sklearn import ConceptGraph

CELLS = {
    "names": ["wage", "bonus", "rent", "late"],
    "wide": ["Income", "Income", "Income", "Bureau"],
    "narrow": ["Work", "Work", "Assets", "Arrears"],
    "numbers": ["1", "2", "3", "4"],
    "types": ["float64", "int", "VARCHAR(8)", "int"],
    "units": ["EUR", "EUR", "EUR", "days"],
    "prose": ["Pay in a year", "Pay on top of it", "Rent that comes in", "Days past the due date"],
    "paths": ["Income/Work", "Income/Work", "Income/Assets", "Bureau/Arrears"],
    "files": ["raw/crm.csv", "raw/hr.csv", "raw/crm.csv", "raw/crm.csv"],
    "across": ["Ann", "Bob", "Ann", "Bob"],
}
ONE_LEVEL = {"root": {"Income": ["wage", "bonus", "rent"], "Bureau": ["late"]}}
TWO_LEVELS = {
    "root": {
        "Income": {"Work": ["wage", "bonus"], "Assets": ["rent"]},
        "Bureau": {"Arrears": ["late"]},
    }
}


def table(columns):
    pairs = (column.split("=") for column in columns.split(","))
    return pd.DataFrame({header: CELLS[kind] for header, kind in pairs})


def shape(graph):
    return [node.path for node in graph.nodes]


def suggested(error):
    call = ast.parse(f"f({str(error.value).split('Try ')[1].removesuffix('.')})").body[0].value
    return {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}


@pytest.fixture
def read(tmp_path):
    def read(text, name="g.csv", **options):
        (tmp_path / name).write_text(text)
        return ConceptGraph.from_file(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    ("columns", "tree"),
    [
        ("Area=wide,VAR_NAME=names", ONE_LEVEL),
        ("FeatureName=names,Area=wide", ONE_LEVEL),
        ("Column=names,Concept=wide,Owner=across", ONE_LEVEL),
        ("No.=numbers,Area=wide,Field=names", ONE_LEVEL),
        ("Zeile=numbers,Feature=names,Bereich=wide,Bedeutung=prose", ONE_LEVEL),
        ("Feature=names,Type=types,Unit=units,Feature group=wide", ONE_LEVEL),
        ("Type=wide,Feature=names", ONE_LEVEL),
        ("Feature=names,Concept=narrow,Domain=wide", TWO_LEVELS),
        ("Area=wide,Type=narrow,Feature=names", TWO_LEVELS),
        ("Group=wide,Category=narrow,Feature=names", TWO_LEVELS),
    ],
)
def test_a_clear_layout_is_read(read, columns, tree):
    expected = shape(ConceptGraph.from_dict(tree))
    assert shape(ConceptGraph.from_frame(table(columns))) == expected
    assert shape(read("Field,Lending\n\n" + table(columns).to_csv(index=False))) == expected


@pytest.mark.parametrize(
    ("columns", "tree"),
    [
        ("Topic=narrow,Area=wide,Feature=names", TWO_LEVELS),
        ("Feature=names,Area=wide,Steward=across", ONE_LEVEL),
        ("Feature=names,Owner=across,Area=wide", ONE_LEVEL),
        ("Feature=names,Category=types,Concept=wide", ONE_LEVEL),
        ("=numbers,Table=wide,Row=names,Description=prose", ONE_LEVEL),
        ("Field=prose,Column=names,Area=wide", ONE_LEVEL),
        ("Variable Name=names,Data File Name=narrow,Component=wide", TWO_LEVELS),
    ],
)
def test_an_unclear_layout_says_what_to_pass(read, columns, tree):
    text = table(columns).to_csv(index=False, sep=";")
    with pytest.raises(ValueError, match="Its columns are") as error:
        read(text)
    assert all(repr(header) in str(error.value) for header in table(columns) if header)
    assert shape(read(text, **suggested(error))) == shape(ConceptGraph.from_dict(tree))


def test_types_alone_are_no_concepts(read):
    with pytest.raises(ValueError, match=r"names no concepts.*'Variable', 'Role', 'Type'"):
        read("Variable,Role,Type\nage,Feature,Integer\njob,Feature,Category\n")


def test_a_role_called_feature_is_no_header(read):
    with pytest.raises(ValueError, match=r"feature='Name', levels=\['Area'\]"):
        read("Name,Use,Area\nage,Feature,Person\njob,Feature,Person\npay,Feature,Income\n")


def test_names_may_recur_in_branches(read):
    text = "Area,Topic,Feature\nA,Other,a\nA,Pay,b\nB,Other,c\n"
    assert read(text).descendant_features("root/B/Other") == ["c"]
    crossed = "Domain,Concept,Feature\nA,Pay,a\nA,Debt,b\nB,Pay,c\nB,Debt,d\n"
    assert read(crossed).descendant_features("root/B/Pay") == ["c"]


def test_sections_fill_down_until_the_form_changes(read):
    text = "Field,Form,Section\nid,intake,\na,intake,Pay\nb,intake,\nc,exit,\nd,exit,Debt\ne,,\n"
    with pytest.raises(ValueError, match="fill_down=True") as error:
        read(text)
    tree = {"intake": ["id", {"Pay": ["a", "b"]}], "exit": ["c", {"Debt": ["d", "e"]}]}
    assert read(text, **suggested(error)) == ConceptGraph.from_dict(tree)
    frame = pd.read_csv(io.StringIO(text))
    assert ConceptGraph.from_frame(frame, fill_down=True) == ConceptGraph.from_dict(tree)


def test_a_merged_wide_level_right_of_a_narrow_one(tmp_path):
    table("No=numbers,Variable=names,Concept=narrow,Domain=wide").to_excel(
        tmp_path / "g.xlsx", index=False
    )
    book = openpyxl.load_workbook(tmp_path / "g.xlsx")
    book.active.merge_cells("D2:D4")
    book.create_sheet("About", 0).append(["Author", "Ann"])
    book.save(tmp_path / "g.xlsx")
    graph = ConceptGraph.from_file(tmp_path / "g.xlsx")
    assert shape(graph) == shape(ConceptGraph.from_dict(TWO_LEVELS))


def test_a_mapping_from_column_to_concept(read):
    paths = {"wage": "Income/Work", "bonus": "Income/Work", "rent": "Income/Assets"}
    paths["late"] = "Bureau/Arrears"
    text = "".join(f"{column}: {path}\n" for column, path in paths.items())
    graphs = {ConceptGraph.from_dict(paths), read(json.dumps(paths), "g.json"), read(text, "g.yml")}
    assert graphs == {ConceptGraph.from_dict(TWO_LEVELS)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 2\nmodels:\n- name: loans\n  columns:\n  - name: wage\n", "dbt schema, not a"),
        ("type: object\nproperties: {wage: {type: number}}", "JSON schema, not a"),
        ("fields: [{name: wage, type: number}]", "table schema, not a"),
        ("- {feature: wage, concept: Income}", "records.*from_frame"),
        ("name: env\nchannels: [main]", "not a concept tree"),
        ("wage: float\nbonus: float", "types"),
        ("Income: wage\nBureau: late", "not clear whether 'Income'"),
        ("wage: Income\nbonus:\nrent: Income", "'bonus' has a blank"),
        ("wage: Income\nbonus: income\nrent: Income", "Spell them alike"),
    ],
)
def test_other_mappings_are_refused(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text, "g.yaml")


def test_a_feature_group_is_not_passed_over():
    frame = table("Source=across,Feature=names,Feature group=wide")
    with pytest.raises(ValueError, match="'Source' or 'Feature group'") as error:
        ConceptGraph.from_frame(frame)
    assert suggested(error)["levels"] == ["Feature group"]


@pytest.mark.parametrize("header", ["Last updated", "expect"])
def test_bookkeeping_is_no_level(header):
    graph = ConceptGraph.from_frame(table(f"{header}=across,Feature=names,Area=wide"))
    assert shape(graph) == shape(ConceptGraph.from_dict(ONE_LEVEL))


@pytest.mark.parametrize(
    ("columns", "known"),
    [
        ("Concept=wide,Feature=names,Path=files", "Path"),
        ("Path=across,Feature=names,Domain=wide", "Path"),
        ("path=across,feature=names,level 1=wide", "path"),
        ("Area=wide,Feature=names,Path=across", "Path"),
        ("Feature=names,Path=files,Area=wide", "Path"),
        ("Feature=names,Concept=wide,Tier 1=across", "Tier 1"),
        ("Area=wide,Feature=names,Level=across", "Level"),
        ("Feature=names,Category=across,Feature group=wide", "Category"),
    ],
)
def test_a_known_header_overrides_no_concepts(read, columns, known):
    text = table(columns).to_csv(index=False)
    meant = next(column for column in columns.split(",") if "=wide" in column).split("=")[0]
    with pytest.raises(ValueError, match=rf"levels=\['{known}'\] or levels=\['{meant}'\]"):
        read(text)
    assert shape(read(text, levels=[meant])) == shape(ConceptGraph.from_dict(ONE_LEVEL))


@pytest.mark.parametrize(
    ("columns", "levels"),
    [
        ("Domain=wide,Concept=narrow,Feature=names,Path=paths", None),
        ("Path=paths,Feature=names,Source=across,Category=types", None),
        ("Source=across,Level 1=wide,Level 2=narrow,Feature=names", None),
        ("Group=across,Feature=names,Path=paths", ["Path"]),
    ],
)
def test_columns_that_agree_or_are_chosen_raise_no_question(columns, levels):
    graph = ConceptGraph.from_frame(table(columns), levels=levels)
    assert shape(graph) == shape(ConceptGraph.from_dict(TWO_LEVELS))


@pytest.mark.parametrize("index", [False, True])
def test_written_metadata_is_no_rival(read, index):
    keys = ["concept", "level 1", "Category", "reason_missing", "Reason missing"]
    metadata = {"wage": dict.fromkeys(keys, "Own"), "Bureau": dict.fromkeys(keys, "Bought")}
    graph = ConceptGraph.from_dict(TWO_LEVELS).with_metadata(metadata)
    assert read(graph.to_frame().to_csv(index=index)) == graph


def test_a_reason_for_missing_values_is_metadata(read):
    graph = read("Feature,Area,Reason missing\nwage,Income,No payslip\nrent,Income,\n")
    assert graph.node("wage").metadata == {"reason_missing": "No payslip"}
