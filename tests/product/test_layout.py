"""The shape of the source. ``make lint`` runs this too, beside the layers in pyproject.toml."""

import ast
import graphlib

import grimp

from support import ROOT

PACKAGES = ("yaniv_env", "agents/yaniv_agents", "train/yaniv_train", "studies/when_to_call")
MOST_MODULES = 12


def parse(path):
    return ast.parse(path.read_text(encoding="utf-8"))


def only_re_exports(path):
    code = [each for each in parse(path).body if not isinstance(each, ast.ImportFrom | ast.Expr)]
    return all(ast.unparse(each).startswith("__all__ =") for each in code)


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions count, and so do those for type checking."""
    names = ("yaniv_env", "yaniv_agents", "yaniv_train", "studies.when_to_call")
    graph = grimp.build_graph(*names, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports) > 100


def test_no_package_is_crowded_with_loose_modules():
    counts = {
        str(folder.relative_to(ROOT)): sum(
            not only_re_exports(path) for path in folder.glob("[!_]*.py")
        )
        for package in PACKAGES
        for folder in (ROOT / package).glob("**")
    }
    assert {folder: count for folder, count in counts.items() if count > MOST_MODULES} == {}
    assert counts["yaniv_env"] > 0


def test_no_module_imports_a_private_name():
    private = [
        f"{path.relative_to(ROOT)}: {name.name}"
        for package in PACKAGES
        for path in (ROOT / package).rglob("*.py")
        for node in ast.walk(parse(path))
        if isinstance(node, ast.ImportFrom)
        for name in node.names
        if name.name.startswith("_") and not name.name.endswith("__")
    ]
    assert private == []
