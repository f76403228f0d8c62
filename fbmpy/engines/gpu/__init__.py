"""The engine for GPUs: JAX differentiates the reference, and runs whole trajectories."""
