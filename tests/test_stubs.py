"""The type stubs say what the compiled kernels take."""

import ast
import inspect
import pkgutil
from importlib import import_module
from pathlib import Path

import pytest

from gridclust import _core

MODULES = pkgutil.walk_packages(_core.__path__, "gridclust._core.")
KERNELS = [module.name for module in MODULES if not module.ispkg and not module.name.endswith("._cython")]


def public_callables(owner):
    """Less the classes that only other kernels can use, and what a module imports."""
    found = {name: value for name, value in vars(owner).items() if callable(value) and not name.startswith("_")}
    if inspect.ismodule(owner):
        found = {name: value for name, value in found.items() if value.__module__ == owner.__name__}
    return {name: value for name, value in found.items() if not isinstance(value, type) or public_callables(value)}


def compare(compiled, stub):
    declared = {node.name: node for node in stub.body if hasattr(node, "name") and not node.name.startswith("_")}
    functions = public_callables(compiled)
    assert set(functions) <= set(declared) <= set(vars(compiled))
    for name, value in functions.items():
        if isinstance(value, type):
            compare(value, declared[name])
        else:
            stated = declared[name].args
            names = [argument.arg for argument in (*stated.args, stated.vararg, stated.kwarg) if argument]
            assert list(inspect.signature(value).parameters) == names


@pytest.mark.parametrize("name", KERNELS)
def test_stub(name):
    stub = Path(_core.__path__[0], *name.split(".")[2:]).with_suffix(".pyi")
    compare(import_module(name), ast.parse(stub.read_text() if stub.exists() else ""))
