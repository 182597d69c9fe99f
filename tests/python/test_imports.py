"""The package's modules import each other in one direction."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import incompat

PACKAGE = Path(incompat.__file__).parent


def dotted(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


MODULES = {dotted(path): path for path in PACKAGE.rglob("*.py")}


def imported_by(path):
    """The package's modules that a file imports, inside functions too."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), dotted(path.parent))
            for name in (f"{source}.{alias.name}" for alias in node.names):
                if source in MODULES and name != "incompat._core":
                    yield name if name in MODULES else source


def test_the_import_graph_has_no_cycle():
    graph = {name: set(imported_by(path)) for name, path in MODULES.items()}
    assert "incompat._models._torch._loading" in graph["incompat._models._choice"]  # it is imported inside a function
    TopologicalSorter(graph).prepare()
