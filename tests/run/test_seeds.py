"""Streams of random numbers are repeatable, and unrelated to their neighbours."""

from itertools import product

import numpy as np
from scipy import stats

from fbmpy.run.stored.seeds import iteration_generator


def test_a_triple_decides_its_stream():
    first, second = iteration_generator(3, 1, 7), iteration_generator(3, np.int64(1), np.int64(7))
    assert first.random(5).tolist() == second.random(5).tolist()


def test_neighbouring_streams_are_uniform_and_uncorrelated():
    triples = product(range(20), range(20), range(-5, 15))
    draws = np.array([iteration_generator(*triple).random(2) for triple in triples])
    assert len(np.unique(draws)) == draws.size
    assert stats.kstest(draws[:, 0], "uniform").pvalue > 1e-4
    grid = draws.reshape(20, 20, 20, 2)
    for axis in range(4):
        along = np.moveaxis(grid, axis, 0)
        correlation = np.corrcoef(along[:-1].ravel(), along[1:].ravel())[0, 1]
        assert abs(correlation) < 4 / np.sqrt(along[1:].size)
