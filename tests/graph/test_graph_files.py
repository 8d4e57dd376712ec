import csv
import io
import subprocess
import sys
import zipfile
from pathlib import Path

import openpyxl
import pytest

from concept_sklearn import ConceptGraph

TREE = {
    "Coût": {"Income": ["salary", "2020"], "Bureau": [{"Late": ["late, 30", "late_60"]}, "cards"]}
}
GRAPH = ConceptGraph.from_dict(TREE).with_metadata({"salary": {"tag": "own", "Owner": "Risk"}})
ROWS = [
    ["Data dictionary"],
    [],
    [" LEVEL_1", "Level 2 ", "level3", "Feature", "TAG", "Owner"],
    ["Coût", "Income", "", " salary", "own", "Risk"],
    ["", "", "", 2020],
    [],
    ["", "Bureau", "Late", "late, 30"],
    ["", "", "", "late_60"],
    ["", "Bureau", "", "cards"],
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("suffix", "delimiter"), [("csv", ","), ("CSV", ";"), ("tsv", "\t")])
def test_delimited(tmp_path, suffix, delimiter, encoding):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(ROWS)
    (tmp_path / f"g.{suffix}").write_bytes(text.getvalue().encode(encoding))
    given = encoding if encoding == "cp1252" else None  # one letter does not show a code page
    assert ConceptGraph.from_file(tmp_path / f"g.{suffix}", encoding=given) == GRAPH


def workbook(path, change=lambda sheet: None):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Columns")
    for row in ROWS:
        sheet.append(row)
    change(sheet)
    book.save(path)
    return path


def test_workbook_with_merged_cells(tmp_path):
    def merge(sheet):
        sheet["A5"] = "Coût"  # beside a merged cell, which must not end the path
        for span in ("A1:F1", "B4:B5", "B7:B9", "C7:C8"):
            sheet.merge_cells(span)

    assert ConceptGraph.from_file(workbook(tmp_path / "g.xlsx", merge)) == GRAPH
    with pytest.raises(ValueError, match=r"Row 7.*has no value"):
        ConceptGraph.from_file(workbook(tmp_path / "g.xlsx", lambda s: s.cell(7, 2, "=B4")))


def cell(text, height=1, more=""):
    attributes = f'office:value-type="string" table:number-rows-spanned="{height}" {more}'
    return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"


def write_ods(path, rows):
    margin = '<table:table-cell table:number-columns-repeated="2"/>'
    body = f'<table:table-row table:number-rows-repeated="3">{margin}</table:table-row>'
    body += "".join(f"<table:table-row>{margin}{row}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "manifest")
    )
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", f"<manifest:manifest {spaces}/>")
        file.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Empty"></table:table>'
            f'<table:table table:name="Columns">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def test_a_formulas_error_in_ods_is_no_blank(tmp_path):
    failed = cell("#N/A", more='table:formula="of:=NA()" office:string-value=""')
    rows = [cell("Concept") + cell("Feature"), cell("Pay") + cell("wage"), failed + cell("age")]
    write_ods(tmp_path / "g.ods", rows)
    with pytest.raises(ValueError, match="#N/A"):
        ConceptGraph.from_file(tmp_path / "g.ods")


def test_ods_with_merged_and_repeated_cells(tmp_path):
    rows = [
        cell("Domain") + cell("Concept") + cell("Feature"),
        cell("Coût") + cell("Pay", height=2) + cell("wage"),
        cell("Coût") + "<table:covered-table-cell/>" + cell("bonus"),
        cell("Coût") + "<table:table-cell/>" + cell("age"),
    ]
    write_ods(tmp_path / "g.ods", rows)
    expected = ConceptGraph.from_dict({"Coût": [{"Pay": ["wage", "bonus"]}, "age"]})
    assert ConceptGraph.from_file(tmp_path / "g.ods") == expected


def test_xls_with_merged_cells():
    """The file holds ROWS, with the merges of `test_workbook_with_merged_cells`."""
    assert ConceptGraph.from_file(Path(__file__).parents[1] / "files" / "dictionary.xls") == GRAPH


def test_written_files_read_back(tmp_path):
    GRAPH.to_frame().to_csv(tmp_path / "g.csv")
    GRAPH.to_frame().to_excel(tmp_path / "g.xlsx", index=False)
    GRAPH.to_yaml(tmp_path / "g.yml")
    assert {ConceptGraph.from_file(file) for file in tmp_path.iterdir()} == {GRAPH}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.csv", "path,feature\nA,a\n\nA,a\n", r"Line 4: 'a' appears twice.*line 2"),
        ("g.csv", "path,feature\nA,a,b\n", "Line 2 has 3 cells"),
        ("g.csv", 'path,feature\nA,"a\nB,b\n', "Line 2.*quotation"),
        ("g.csv", "path,feature\n,a\n", "Line 2: the row names no concept"),
        ("g.csv", "path,feature\nBureau,a\nBUREAU,b\n", "Line 3.*line 2 has 'Bureau'"),
        ("g.csv", "l1,l2,l3,feature\nA,,C,a\n", "Line 2: a level before 'C'"),
        ("g.csv", "path,name\nA,a\n", "'feature' column"),
        ("g.json", '{"A": ["a"], "A": ["b"]}', "twice"),
        ("g.json", '{"A": ["a"', "not valid JSON.*line 1"),
        ("g.yaml", "A: [a\nB: [b]", "not valid YAML.*line"),
        ("g.yaml", "A: !!python/object/apply:os.getcwd []", "Line 1: the tag"),
        ("g.yaml", "A: &x\n  B: *x", "Line 2.*cycle"),
        ("g.xlsx", "text", "another kind of file"),
        ("g.xls", "text", "not an xls or ods"),
        ("g.ods", "", "not an xls or ods"),
        ("g.pdf", "", "Unknown kind"),
    ],
)
def test_errors_name_the_line_and_the_cause(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        ConceptGraph.from_file(tmp_path / name)


def test_a_missing_extra_says_how_to_get_it(tmp_path, monkeypatch):
    path = workbook(tmp_path / "g.xlsx")
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ImportError, match=r"\[excel\]"):
        ConceptGraph.from_file(path)


CAPPED = """
import pathlib, resource, sys
from concept_sklearn import ConceptGraph, ConceptReport
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 300 * 2**20,) * 2)
for file in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    try:
        (ConceptReport.load if file.suffix == ".report" else ConceptGraph.from_file)(file)
    except ValueError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap reads /proc")
def test_oversized_files_are_refused_under_a_memory_cap(tmp_path):
    laughs = "".join(
        f"l{i + 1}: &l{i + 1} {{{', '.join(f'k{k}: *l{i}' for k in range(9))}}}\n"
        for i in range(12)
    )
    files = {
        "aliases.yaml": ("l0: &l0 [a]\n" + laughs, "limit of 200,000 nodes"),
        "deep.csv": ("path,feature\n" + "a/" * 500 + "a,x", "100 levels"),
        "deep.json": ('{"a":' * 100_000, "100 levels"),
        "deep.yaml": ("{a: " * 100_000, "100 levels"),
        "large.yaml": ("#" * 10_000_001, "10 MB"),
        "many.json": ('{"a": [' + ",".join(map(str, range(200_001))) + "]}", "200,000 nodes"),
        "names.yaml": (f"? {'n' * 10**6}\n: [{','.join(map(str, range(9999)))}]", "characters"),
    }
    for name, (text, _) in files.items():
        (tmp_path / name).write_text(text)
    with zipfile.ZipFile(
        tmp_path / "zip.report", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        archive.writestr("report.json", b" " * 60_000_000)
    content = (tmp_path / "zip.report").read_bytes()
    (tmp_path / "zip.xlsx").write_bytes(content)
    (tmp_path / "zz_lying.xlsx").write_bytes(
        content.replace(*(n.to_bytes(4, "little") for n in (60_000_000, 9)))
    )
    lines = subprocess.check_output(
        [sys.executable, "-c", CAPPED, tmp_path], text=True
    ).splitlines()
    expected = [message for _, message in files.values()] + ["too large", "too large", "damaged"]
    assert [message in line for message, line in zip(expected, lines, strict=True)] == [True] * 10
