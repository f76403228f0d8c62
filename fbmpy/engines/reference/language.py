"""The twin of `native/language.py`, in which a kernel stays a Python function."""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

import numpy as np

from fbmpy.engines.native.structs import c_function_type, random_function
from fbmpy.engines.reference.memory import StructView, c_value
from fbmpy.engines.reference.vectors import tile

ENTRIES: dict[int, Callable[..., float]] = {}  # interpreted kernels, by their addresses


def kernel(function: Any) -> Any:
    """Within one that has an argument called `cases`, that is the length of a vector."""
    names = list(inspect.signature(function).parameters)
    if "cases" not in names:
        return function
    place = names.index("cases")

    @wraps(function)
    def with_length(*arguments: Any) -> Any:
        outer, tile.cases = getattr(tile, "cases", 0), arguments[place]
        try:
            return function(*arguments)
        finally:
            tile.cases = outer

    return with_length


inline = kernel


def export(function: Any) -> Any:
    function = kernel(function)
    function.is_exported = True
    return function


def row_reader(struct: Any) -> Any:
    size = 8 * len(struct.fields)
    return lambda table, number: StructView(struct, table.address + size * int(number), np.float64)


def specialised(function: Any, constants: Iterable[int]) -> Any:
    known = set(constants)
    return lambda choice, rest: function(choice, *rest) if choice in known else None


def switch(functions: dict[int, Any]) -> Any:
    return lambda choice, rest: functions[choice](*rest) if choice in functions else None


def call(address: int, arguments: tuple[Any, ...]) -> float:
    values = [c_value(each) for each in arguments]
    codes = "".join("f" if isinstance(each, float) else "i" for each in values)
    return np.float64((ENTRIES.get(address) or c_function_type(codes)(address))(*values))


def _random(name: str, codes: str) -> Any:
    function = c_function_type(codes)(random_function(name))
    return lambda *arguments: np.float64(function(*arguments))


uniform = _random("random_standard_uniform", "p")
normal = _random("random_standard_normal", "p")
gamma = _random("random_standard_gamma", "pf")
