"""The type stubs say what the compiled kernels take."""

import ast
import inspect
import pkgutil
from importlib import import_module
from pathlib import Path

import pytest

from gridclust import _core

KERNELS = [module.name for module in pkgutil.iter_modules(_core.__path__) if not module.name.startswith("_")]


def compare(compiled, stub):
    declared = {node.name: node for node in stub.body if hasattr(node, "name") and not node.name.startswith("_")}
    functions = {name: value for name, value in vars(compiled).items() if callable(value) and not name.startswith("_")}
    assert set(functions) <= set(declared) <= set(vars(compiled))
    for name, value in functions.items():
        if isinstance(value, type):
            compare(value, declared[name])
        else:
            assert list(inspect.signature(value).parameters) == [argument.arg for argument in declared[name].args.args]


@pytest.mark.parametrize("name", KERNELS)
def test_stub(name):
    compare(import_module(f"gridclust._core.{name}"), ast.parse((Path(_core.__path__[0]) / f"{name}.pyi").read_text()))
