"""Rules on imports that the layer check and ruff do not cover."""

import ast
import graphlib
import importlib.util
from functools import cache

from helpers import ROOT

PACKAGE = "concept_sklearn"
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / PACKAGE).rglob("*.py")
}


def read_imports(module):
    """Yield the module and the name of each import from the package, also inside functions."""
    path = FILES[module]
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                is_module = f"{source}.{alias.name}" in FILES
                yield (f"{source}.{alias.name}", "") if is_module else (source, alias.name)


@cache
def imports_of(module):
    return list(read_imports(module))


def test_there_is_no_import_circle():
    imported = {module: {source for source, _ in imports_of(module)} for module in FILES}
    assert len(list(graphlib.TopologicalSorter(imported).static_order())) == len(FILES)


def test_no_private_name_is_imported_across_packages():
    private = []
    for module in FILES:
        for source, name in imports_of(module):
            folder, _, last = source.rpartition(".")
            # The top-level packages are private to users, but open to each other.
            is_hidden = last.startswith("_") and folder != PACKAGE
            if name.startswith("_") or (is_hidden and not f"{module}.".startswith(f"{folder}.")):
                private.append((module, source, name))
    assert private == []
