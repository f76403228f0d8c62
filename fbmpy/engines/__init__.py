"""Fast energies, gradients and trajectories, on the CPU and on a GPU."""
