"""Write the reference's generated pages: python docs/scripts/make_reference.py

Their words come from the package's declarations. The templates add the layout, and the few
paragraphs that belong to no single declaration.
"""

import argparse
import inspect
from pathlib import Path

import jinja2
import numpy as np

import concept_sklearn as cs
from concept_sklearn._scores.metrics import METRICS, listed_metrics
from concept_sklearn._task import Task
from concept_sklearn.cli._arguments import make_parser
from concept_sklearn.report import findings
from concept_sklearn.report.spec import COMMON_COLUMNS, NEED_MEANINGS
from concept_sklearn.report.storage._sheets import SHEET_COLUMNS
from concept_sklearn.report.tables import OUTPUTS

TEMPLATES = Path(__file__).parent / "templates"
REFERENCE = Path(__file__).parents[1] / "reference"

_PROBABILITIES = ("predict_proba", "predict")
_TASKS = {
    "Two classes": Task("binary", np.arange(2), 1, _PROBABILITIES),
    "Two classes, labels only": Task("binary", np.arange(2), 1),
    "More classes": Task("multiclass", np.arange(3), None, _PROBABILITIES),
    "Regression": Task("regression"),
    "Counts and costs": Task("regression", tweedie_power=1),
    "Quantile": Task("quantile"),
    "Ranking": Task("ranking"),
    "Survival": Task("survival"),
    "Anomaly": Task("anomaly", np.arange(2), 1, ("decision_function", "predict")),
}


def describe_tables():
    """A column that an earlier table defines in the same words only points to that table."""
    first_with = {}
    sections = []
    for output in OUTPUTS.values():
        if output.compute is None:  # it only stores something for a later report
            continue
        own, borrowed = {}, {}
        for column, definition in output.columns.items():
            first = first_with.setdefault((column, definition), output.name)
            if first == output.name:
                own[column] = definition
            else:
                borrowed.setdefault(first, []).append(column)
        sections.append(
            {
                "output": output,
                "columns": own,
                "borrowed": borrowed,
                "needs": [NEED_MEANINGS[need] for need in output.needs],
                "is_function": output.name in cs.__all__,
                "is_attribute": hasattr(cs.ConceptReport, output.name),
            }
        )
    return {"sections": sections, "common": COMMON_COLUMNS}


def describe_metrics():
    by_task = {
        title: [metric.name for metric in listed_metrics(task, task.methods, has_threshold=False)]
        for title, task in _TASKS.items()
    }
    # A metric is declared once for each form that it takes, in the same words.
    defined = {metric.name: metric for metric in METRICS if metric.definition}
    return {"by_task": by_task, "metrics": defined.values()}


def describe_findings():
    by_module = {}
    for rule in findings.RULES.values():
        by_module.setdefault(inspect.getmodule(rule.search), []).append(rule)
    groups = []
    for module, rules in by_module.items():
        title, _, introduction = inspect.getdoc(module).partition("\n")
        groups.append({"title": title.rstrip("."), "introduction": introduction, "rules": rules})
    return {"introduction": inspect.getdoc(findings), "groups": groups}


def read_flags(parser):
    """Return each flag's row, by the title of its group. Ungrouped flags have an empty title."""
    groups = {}
    # argparse has no public way to list what a parser takes.
    for position, group in enumerate(parser._action_groups):  # noqa: SLF001
        title = group.title if position >= 2 else ""  # the first two are argparse's own
        for action in group._group_actions:  # noqa: SLF001
            if action.dest != "help":
                groups.setdefault(title, []).append(describe_flag(action))
    return groups


def describe_flag(action):
    words = list(action.option_strings)
    if action.nargs != 0:
        words.append(action.metavar or action.dest.upper())
    if action.nargs == "+":
        words.append("...")
    meaning = action.help.replace("%%", "%")
    if action.choices:
        meaning += f": {', '.join(action.choices)}"
    meaning = f"{meaning[0].upper()}{meaning[1:]}."
    if isinstance(action, argparse._AppendAction):  # noqa: SLF001
        meaning += " Repeatable."
    return " ".join(words), meaning


def describe_commands():
    parser = make_parser()
    (commands,) = parser._subparsers._group_actions  # noqa: SLF001
    flags = {name: read_flags(command) for name, command in commands.choices.items()}
    rows_of_each = [{row for rows in groups.values() for row in rows} for groups in flags.values()]
    shared = set.intersection(*rows_of_each)
    return {"parser": parser, "commands": commands.choices, "flags": flags, "shared": shared}


def render_pages():
    """Return the text of each page, by its file's name."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["text"] = inspect.cleandoc
    environment.filters["doc"] = inspect.getdoc
    environment.filters["names"] = lambda names: ", ".join(f"`{name}`" for name in names)
    environment.globals["sheet_columns"] = SHEET_COLUMNS
    contents = {
        "tables.md": describe_tables(),
        "metrics.md": describe_metrics(),
        "findings.md": describe_findings(),
        "command-line.md": describe_commands(),
    }
    pages = {}
    for name, values in contents.items():
        body = environment.get_template(f"{name}.jinja").render(values)
        pages[name] = (
            "<!-- Do not edit. `python docs/scripts/make_reference.py` writes this page from the "
            f"package's declarations and docs/scripts/templates/{name}.jinja. -->\n\n"
            f"{body.strip()}\n"
        )
    return pages


if __name__ == "__main__":
    REFERENCE.mkdir(exist_ok=True)
    for name, text in render_pages().items():
        (REFERENCE / name).write_text(text, "utf-8", newline="\n")
