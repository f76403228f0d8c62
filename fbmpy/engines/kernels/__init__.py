"""The compiled code. Only the compiler's process imports these modules, and with them numba."""
