"""Run the kernels' source as Python, with the twins of the language in place of numba.

An interpreted kernel has a C address like a compiled one, so either kind can call the other.
"""

import ast
import builtins
import ctypes
import importlib.util
import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import numpy as np

from fbmpy.engines.native.callbacks import keeping_failures
from fbmpy.engines.native.structs import argument_codes, argument_kinds, c_function_type
from fbmpy.engines.precision import REAL_TYPES
from fbmpy.engines.reference import language, vectors
from fbmpy.engines.reference.memory import kernel_value
from fbmpy.engines.reference.shortcuts import shortcuts
from fbmpy.errors import UserError

KERNELS = "fbmpy.engines.kernels."
# Python's raise where C's, and NumPy's, return an infinity or NaN.
_NEVER_RAISING = "cos cosh exp expm1 hypot log log1p log2 sin sinh sqrt tan tanh".split()
_callbacks: list[Any] = []  # an address lasts as long as its callback


def find_kernel(module: str, name: str, precision: str | None) -> tuple[Callable[..., float], int]:
    """The kernel as a function of numbers and addresses, and its own address."""
    real: Any = REAL_TYPES[precision or "double"]
    function: Any = getattr(_interpret(module, real), name, None)
    if not getattr(function, "is_exported", False):
        raise AttributeError(f"{module} exports no kernel called {name}")
    kinds = argument_kinds(function)

    def entry(*arguments: Any) -> float:
        values = [kernel_value(*pair, real) for pair in zip(kinds, arguments, strict=True)]
        with np.errstate(all="ignore"):
            return float(function(*values) or 0)

    _callbacks.append(c_function_type(argument_codes(function))(keeping_failures(entry)))
    address: Any = ctypes.cast(_callbacks[-1], ctypes.c_void_p).value
    language.ENTRIES[address] = entry
    return entry, address


@cache
def _interpret(name: str, real: type) -> ModuleType:
    """A private copy of a module of kernels, whose imports find twins and other such copies."""
    twins = {
        "fbmpy.engines.native.language": _twin(language, Real=real),
        "fbmpy.engines.native.vectors": _twin(vectors),
        "math": _twin(math, **{each: getattr(np, each) for each in _NEVER_RAISING}),
    }

    def find(wanted: str, *arguments: Any) -> ModuleType:
        if wanted.startswith(KERNELS):
            return _interpret(wanted, real)
        return twins.get(wanted) or __import__(wanted, *arguments)

    spec: Any = importlib.util.find_spec(name)
    tree = _WithoutAliasing().visit(ast.parse(Path(spec.origin).read_bytes()))
    module = ModuleType(name)
    vars(module)["__builtins__"] = {**vars(builtins), "__import__": find}
    exec(compile(ast.fix_missing_locations(tree), spec.origin, "exec"), vars(module))
    vars(module).update(shortcuts(real).get(name.removeprefix(KERNELS), {}))
    return module


def _twin(module: ModuleType, **changes: Any) -> ModuleType:
    """A copy from which any name can be imported, as shortcuts may spare it from being used."""

    def absent(name: str) -> Any:
        def refuse(*_: Any) -> NoReturn:
            raise UserError(f"this job needs compiled kernels: the reference engine has no {name}")

        return refuse

    twin = ModuleType(module.__name__)
    vars(twin).update(vars(module), __getattr__=absent, **changes)
    return twin


class _WithoutAliasing(ast.NodeTransformer):
    """`x += y` would change an array in place, and with it every other name for that vector."""

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        target: Any = ast.parse(ast.unparse(node.target), mode="eval").body
        for part in ast.walk(target):
            ast.copy_location(part, node)
        value = ast.BinOp(target, node.op, node.value)
        return ast.copy_location(ast.Assign([node.target], value), node)
