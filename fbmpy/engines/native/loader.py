"""Kernels for Python to call: each from the cache, the compiler, or else the reference engine."""

import os
import threading
import weakref
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from fbmpy.engines.native.callbacks import raising_failures
from fbmpy.engines.native.compiler_process import CompileError
from fbmpy.engines.native.notices import FAILED, note_once
from fbmpy.errors import UserError

ENGINES = ("compiled", "reference")
# By examples/benchmarks/reference_engine.py.
SLOWDOWN = "from 25 times slower on large networks to 1000 times on tiny ones"

_loading = threading.RLock()
_fallen_back: set[str] = set()  # kernels that are interpreted, though a caller may be compiled
_all_kernels: "weakref.WeakSet[Kernels]" = weakref.WeakSet()


class Kernel(NamedTuple):
    function: Callable[..., float]
    address: int
    is_compiled: bool


class Kernels:
    """A module's exported kernels, as attributes. They release the GIL and return a float.

    Each is found when it is first named, so a job compiles only those that it uses.
    Pass pointers and structs as addresses. Nothing checks them.
    """

    def __init__(self, module: str, precision: str | None, engine: str) -> None:
        self._module, self._precision, self._engine = module, precision, engine
        self._found: dict[str, Kernel] = {}
        with _loading:
            _all_kernels.add(self)

    def address_of(self, name: str) -> int:
        """For another kernel to `call`."""
        return self._kernel(name).address

    def is_compiled(self, name: str) -> bool:
        return self._kernel(name).is_compiled

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        with _loading:
            function = self._kernel(name).function
            if _fallen_back:
                function = raising_failures(function)
            setattr(self, name, function)
        return function

    def _forget_attributes(self) -> None:
        for name in self._found:
            vars(self).pop(name, None)

    def _kernel(self, name: str) -> Kernel:
        with _loading:
            if name not in self._found:
                self._found[name] = self._compiled(name) or self._interpreted(name)
            return self._found[name]

    def _compiled(self, name: str) -> Kernel | None:
        if self._engine == "reference":
            return None
        try:
            from fbmpy.engines.native.machine_code import find_kernel

            return Kernel(*find_kernel(self._module, name, self._precision), is_compiled=True)
        except (CompileError, ImportError, OSError) as error:  # the last two are llvmlite's
            reason = f"the kernels did not compile: {' '.join(str(error).split())}"
        if self._engine == "compiled":
            raise UserError(reason)
        note_once(FAILED, f"Warning: {reason}\nGoing on with the reference engine: {SLOWDOWN}.")
        return None

    def _interpreted(self, name: str) -> Kernel:
        from fbmpy.engines.reference.interpreter import find_kernel

        if self._engine != "reference":
            _fallen_back.add(name)
            for kernels in _all_kernels:  # any that were named before may now call this one
                kernels._forget_attributes()
        return Kernel(*find_kernel(self._module, name, self._precision), is_compiled=False)


def load_kernels(module: str, precision: str | None = None) -> Kernels:
    """The kernels of `fbmpy.engines.kernels.MODULE`. Those that read `Reals` need a precision."""
    engine = os.environ.get("FBMPY_ENGINE", "")
    if engine and engine not in ENGINES:
        raise UserError(f"FBMPY_ENGINE must be {' or '.join(ENGINES)}, not '{engine}'")
    return _shared_kernels(f"fbmpy.engines.kernels.{module}", precision, engine)


_shared_kernels = cache(Kernels)
