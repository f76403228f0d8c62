"""Training by optimisation: gradient descent, ALECO-2, RPROP and evidence."""
