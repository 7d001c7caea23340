"""The import graph of the package."""

import ast
import graphlib
from importlib.util import resolve_name
from pathlib import Path

import comite

PACKAGE_DIRECTORY = Path(comite.__file__).parent


def read_import_graph():
    """Map each module to those it imports from, including imports inside functions."""
    graph = {}
    for path in [*PACKAGE_DIRECTORY.rglob("*.py"), *PACKAGE_DIRECTORY.rglob("*.pyi")]:
        package = ".".join(path.parent.relative_to(PACKAGE_DIRECTORY.parent).parts)
        module = package if path.stem == "__init__" else f"{package}.{path.stem}"
        imports = graph[module] = set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                imports.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), package)
                imports.update([source], (f"{source}.{alias.name}" for alias in node.names))
        imports.discard(module)
    return graph


def test_import_graph_is_acyclic():
    # static_order raises CycleError on a cycle.
    order = list(graphlib.TopologicalSorter(read_import_graph()).static_order())
    assert order.index("comite._base") < order.index("comite._estimators") < order.index("comite")
