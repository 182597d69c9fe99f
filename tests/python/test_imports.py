"""The package's modules import each other in one direction."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import incompat

MODULES = {path.stem: path for path in Path(incompat.__file__).parent.glob("*.py")}


def imported_by(path):
    """The package's modules that a file imports, inside functions too."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            source = ".".join(filter(None, ["incompat" if node.level else "", node.module]))
            names = [f"{source}.{alias.name}" for alias in node.names]
        else:
            continue
        for package, module, *_ in (f"{name}.".split(".") for name in names):
            if package == "incompat" and module != "_core":
                yield module if module in MODULES else "__init__"


def test_the_import_graph_has_no_cycle():
    graph = {name: set(imported_by(path)) for name, path in MODULES.items()}
    assert "_torch" in graph["_models"]  # which is imported inside a function
    TopologicalSorter(graph).prepare()
