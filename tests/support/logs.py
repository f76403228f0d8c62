"""Rows for tests of the log, and the log as plain h5py sees it."""

import h5py
import numpy as np


def row(iteration, chain=0, size=3, **others):
    weights = np.random.default_rng([chain, iteration]).normal(size=size)
    return {"iteration": iteration, "weights": weights, "sigmas": np.ones(2), **others}


def plain_chains(path):
    """For each chain, its committed values by column."""
    with h5py.File(path, "r") as file:
        columns = file.get("iterations", {})
        return [
            {name: columns[name][chain, :count] for name in columns}
            for chain, count in enumerate(file["counts"][()])
        ]


def assert_same_rows(path, other, ignoring=("cpu_seconds",)):
    first, second = plain_chains(path), plain_chains(other)
    for chain in (*first, *second):
        for name in ignoring:
            chain.pop(name, None)
    np.testing.assert_equal(first, second)
