"""Turns kernels into cached machine code and calls it, without importing numba at run time."""
