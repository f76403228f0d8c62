"""Markov chain moves and their adaptation. Knows no networks."""
