"""The optimisers' jobs: net-gd, aleco-train and ebl-train."""
