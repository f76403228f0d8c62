"""Whole iterations for a network: each sampler makes the next row from the last."""
