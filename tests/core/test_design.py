"""Rules about the source that no linter checks."""

import ast
import doctest
import inspect
import re
from pathlib import Path

import pytest

import autoens

ROOT = Path(__file__).parents[2]
KINDS = {"binary", "multiclass", "regression", "classification", "classifier", "regressor"}
ABOUT_THE_TASK = {"n_classes", "n_scores", "classes", "classes_", "estimator_type", "reads"}
COUNTS_CLASSES = re.compile(r"(shape\[(2|-1)\]|len\(labels\)|(task|objective)\.width) (==|>|<=) [12]$")


def conditions(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.If | ast.IfExp | ast.While):
            yield node.test
        elif isinstance(node, ast.BoolOp):
            yield node
        elif isinstance(node, ast.comprehension):
            yield from node.ifs
        elif isinstance(node, ast.Subscript) and isinstance(node.value, ast.Dict):
            yield node.slice


def is_about_the_task(node):
    match node:
        case ast.Attribute(attr=name) | ast.Name(id=name) if name in ABOUT_THE_TASK:
            return True
        case ast.Compare():
            names_a_kind = any(isinstance(side, ast.Constant) and side.value in KINDS for side in ast.walk(node))
            return names_a_kind or bool(COUNTS_CLASSES.search(ast.unparse(node)))
    return False


def test_few_lines_outside_the_objectives_branch_on_the_kind_of_task():
    files = [path for top in ("autoens", "plugins") for path in (ROOT / top).rglob("*.py")]
    lines = {
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for path in files
        if path.parent.name != "objectives" and path.name != "objective.py"
        for condition in conditions(ast.parse(path.read_text("utf-8")))
        for node in ast.walk(condition)
        if is_about_the_task(node)
    }
    assert 0 < len(lines) <= 25, sorted(lines)


PUBLIC = {name: getattr(module, name) for module in (autoens, autoens.plugin) for name in module.__all__}
DEFINED = {name: item for name, item in PUBLIC.items() if inspect.isclass(item) or inspect.isfunction(item)}


@pytest.mark.parametrize("name", DEFINED)
def test_every_public_class_and_method_has_a_docstring(name):
    item = DEFINED[name]
    own = [kind for kind in getattr(item, "__mro__", ()) if kind.__module__.startswith("autoens")]
    methods = {
        key: getattr(item, key)
        for kind in own
        for key, value in vars(kind).items()
        if not key.startswith(("_", "set_")) and (inspect.isroutine(value) or isinstance(value, property))
    }
    assert item.__doc__ and not item.__doc__.startswith(f"{name}(")
    assert not [key for key, method in methods.items() if not inspect.getdoc(method)]


@pytest.mark.parametrize("name", [name for name, item in DEFINED.items() if hasattr(item, "get_params")])
def test_every_estimator_documents_its_parameters_and_attributes_with_an_example(name):
    text = inspect.getdoc(DEFINED[name])
    assert not [key for key in DEFINED[name]().get_params() if f"\n{key} : " not in text]
    assert "\nAttributes\n---" in text and ">>> " in text


@pytest.mark.parametrize("name", [name for name, item in DEFINED.items() if ">>>" in (item.__doc__ or "")])
def test_the_examples_run(name):
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(DEFINED[name]), {"__name__": __name__}, name, None, 0)
    assert not doctest.DocTestRunner().run(example).failed
