"""Markov chains on a log: the samplers, their targets, and net-mc's job."""
