"""Markov chain transitions, adaptation and diagnostics. Knows no networks."""
