"""What Python and the kernels share: structs and constants, in modules named like the kernels'."""
