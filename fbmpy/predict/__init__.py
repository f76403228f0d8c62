"""Predictive distributions, committees and quantities."""
