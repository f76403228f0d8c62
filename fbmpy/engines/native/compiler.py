"""The compiler's process: `python -m ...compiler MODULE` writes signatures, then object code."""

import importlib
import inspect
import json
import sys
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba import types

from fbmpy.engines.native.language import EXPORTED, numba_type
from fbmpy.engines.native.loader import link_random_functions
from fbmpy.engines.native.processor import target_machine

LLVM_OPTIONS = (
    "-unroll-runtime=false",  # most loops are short, and their remainders would cost more
    "-enable-misched=false",  # keep a wide vector's registers interleaved, to overlap latencies
)


def compile_module(name: str) -> tuple[dict[str, list[str]], bytes]:
    """The argument kinds of each exported kernel, and one object file that holds them all."""
    link_random_functions()
    for option in LLVM_OPTIONS:
        llvm.set_option("fbmpy", option)
    importlib.import_module(name)
    machine = target_machine()
    linked = llvm.parse_assembly("")
    linked.triple, linked.data_layout = machine.triple, str(machine.target_data)
    signatures = {}
    for kernel in EXPORTED:
        parameters = inspect.signature(kernel.py_func).parameters.values()
        kinds = [parameter.annotation for parameter in parameters]
        signatures[kernel.__name__] = [
            kind.__name__ if kind in (int, float) else "pointer" for kind in kinds
        ]
        for part in _with_c_entry(kernel, tuple(map(numba_type, kinds))):
            module = llvm.parse_assembly(part)
            module.triple, module.data_layout = linked.triple, linked.data_layout
            linked.link_in(module)
    for symbol in [*linked.functions, *linked.global_variables]:
        if not symbol.is_declaration and symbol.name not in signatures:
            symbol.linkage = "internal"
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(linked, passes)
    for function in linked.functions:
        if function.is_declaration and function.name.startswith(("numba", "NRT", "Py")):
            raise TypeError(f"a kernel of {name} needs {function.name}, which only numba provides")
    return signatures, machine.emit_object(linked)


def _with_c_entry(kernel: Any, arguments: tuple[Any, ...]) -> tuple[str, str]:
    """The IR of a kernel, and of a C function that calls it and returns its result as a double."""
    kernel.compile(arguments)
    compiled = kernel.overloads[arguments]
    context, result_type = compiled.target_context, compiled.signature.return_type
    module = context.create_module("entry")
    c_type = ir.FunctionType(ir.DoubleType(), [context.get_value_type(a) for a in arguments])
    entry = ir.Function(module, c_type, kernel.__name__)
    builder = ir.IRBuilder(entry.append_basic_block())
    callee = context.declare_function(module, compiled.fndesc)
    _, result = context.call_conv.call_function(builder, callee, result_type, arguments, entry.args)
    if result_type == types.none:
        builder.ret(ir.DoubleType()(0))
    else:
        builder.ret(context.cast(builder, result, result_type, types.float64))
    return compiled.library.get_llvm_str(), str(module)


if __name__ == "__main__":
    exported, code = compile_module(sys.argv[1])
    sys.stdout.buffer.write(json.dumps(exported).encode() + b"\n" + code)
