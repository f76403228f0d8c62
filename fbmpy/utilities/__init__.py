"""FBM's small utilities, which know nothing of logs or networks."""
