"""Load a module of kernels as machine code, compiling it first if the cache lacks it."""

import ctypes
import fcntl
import hashlib
import json
import os
import sys
import threading
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from fbmpy.engines.native.cache import COMPILER, PACKAGE, cache_folder, cache_name
from fbmpy.engines.native.processor import target_machine
from fbmpy.errors import UserError, note

RANDOM_FUNCTIONS = ("random_standard_uniform", "random_standard_normal", "random_standard_gamma")
_ARGUMENT_TYPES: dict[str, Any] = {
    "float": ctypes.c_double,
    "int": ctypes.c_int64,
    "pointer": ctypes.c_void_p,
}
Compiled = tuple[dict[str, list[str]], bytes]  # each kernel's argument kinds, and object code
_loading = threading.Lock()


class Kernels:
    """A module's exported kernels, as attributes. They release the GIL and return a float.

    Pass pointers and structs as addresses. Nothing checks them.
    """

    def __init__(self, signatures: dict[str, list[str]], code: bytes) -> None:
        self._linker = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        self._linker.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._linker.finalize_object()
        for name, kinds in signatures.items():
            prototype = ctypes.CFUNCTYPE(ctypes.c_double, *(_ARGUMENT_TYPES[k] for k in kinds))
            setattr(self, name, prototype(self.address_of(name)))

    def address_of(self, name: str) -> int:
        """For a kernel of another module to `call`."""
        return self._linker.get_function_address(name)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"no exported kernel is called {name}")


@cache
def load_kernels(module: str, precision: str = "double") -> Kernels:
    """The kernels of `fbmpy.engines.kernels.MODULE`, with `Reals` of this precision."""
    module = f"fbmpy.engines.kernels.{module}"
    with _loading:
        path = cache_folder() / cache_name(module, precision)
        signatures, code = _read(path) or _compile_into(path, module, precision)
        if b"random_standard" in code:
            link_random_functions()
        return Kernels(signatures, code)


def link_random_functions() -> None:
    from numpy.random import _generator  # whose C functions NumPy documents for this use

    library = ctypes.CDLL(_generator.__file__)
    for name in RANDOM_FUNCTIONS:
        llvm.add_symbol(name, ctypes.cast(getattr(library, name), ctypes.c_void_p).value)


def _read(path: Path) -> Compiled | None:
    """A cache file is a checksum, a line of signatures and object code; a damaged one is absent."""
    checksum, _, content = (path.read_bytes() if path.exists() else b"").partition(b"\n")
    return unpack(content) if checksum == _checksum(content) else None


def unpack(content: bytes) -> Compiled:
    signatures, _, code = content.partition(b"\n")
    return json.loads(signatures), code


def _compile_into(path: Path, module: str, precision: str) -> Compiled:
    """Compile a module and cache it, unless another process has done so meanwhile."""
    with open(path.with_suffix(".lock"), "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)  # commands that start together compile once
        if compiled := _read(path):
            return compiled
        note(f"Compiling the {module.rpartition('.')[2]} kernels for this processor, once...")
        content = compile_kernels(module, precision)
        path.write_bytes(_checksum(content) + b"\n" + content)
        return unpack(content)


def compile_kernels(module: str, precision: str) -> bytes:
    """Run the compiler in a process of its own, with which numba's memory and settings end."""
    import subprocess

    search_path = os.pathsep.join([str(PACKAGE.parent), *filter(None, sys.path)])
    # numba's optimiser is off because the compiler optimises the linked whole.
    settings = {"NUMBA_OPT": "0", "NUMBA_DISABLE_JIT": "0", "FBMPY_PRECISION": precision}
    done = subprocess.run(
        [sys.executable, "-m", COMPILER, module],
        cwd=PACKAGE.parent,
        env={**os.environ, **settings, "PYTHONPATH": search_path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if done.returncode:
        report = cache_folder() / "compiler-errors.txt"
        report.write_bytes(done.stderr)
        raise UserError(f"the kernels did not compile; the compiler's messages are in {report}")
    return done.stdout


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
