"""The processor that code is compiled for: this one, unless numba's settings name another."""

import os
from functools import cache

import llvmlite.binding as llvm


@cache
def processor() -> tuple[str, str]:
    """LLVM's name for the processor, and its features."""
    name, features = os.environ.get("NUMBA_CPU_NAME"), os.environ.get("NUMBA_CPU_FEATURES")
    if features is None:
        features = "" if name else llvm.get_host_cpu_features().flatten()
    return name or llvm.get_host_cpu_name(), features


def target_machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(name, features, opt=3, jit=True)


def register_bytes() -> int:
    """The width of a vector register, found by compiling a wide addition."""
    module = llvm.parse_assembly(
        "define void @twice(ptr %p) { %v = load <16 x float>, ptr %p\n"
        " %w = fadd <16 x float> %v, %v\n store <16 x float> %w, ptr %p\n ret void }"
    )
    assembly = target_machine().emit_assembly(module)
    return 64 if "%zmm" in assembly else 32 if "%ymm" in assembly else 16
