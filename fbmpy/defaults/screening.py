"""Which columns of a very wide table get hidden units. The rest act only linearly.

A chain would take too long to find a few useful columns among thousands, so they are chosen one at
a time. A column joins if a polynomial in its rank, or its product with another column, fits what
is left of the target better than the best of so many useless ones would.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.data.ridge import rank_shares, standard_ranks

MOST_KEPT, ROWS_A_COLUMN = 40, 10
DEGREE = 3
MARGIN = 0.5  # in standard errors, over the greatest that chance is expected to reach
MOST_ROWS, MOST_PAIRED = 2000, 4000
LARGEST_SET, CANDIDATES, BEAM = 8, 400, 100  # of the search for sets of useful inputs
EFFECT = 30  # a useful input's variance a priori, over that of its estimate
ODDS_OF_NOISE = 3  # a priori
WIDE_COLUMNS, WIDE_SHARE = 200, 0.5  # a table is wide beyond both; the second is of its rows


def is_wide(rows: int, columns: int) -> bool:
    return columns > max(WIDE_COLUMNS, WIDE_SHARE * rows)


def screen(inputs: Floats, owners: Integers, targets: Floats) -> list[int]:
    """Perhaps none. `owners` has each input's column; `targets` are rows by indicators."""
    ranks, targets = _unit(standard_ranks(inputs)), _unit(standard_ranks(targets))
    polynomials = np.polynomial.legendre.legvander(ranks * math.sqrt(len(inputs) / 3), DEGREE)
    shapes = _unit(polynomials[..., 1:])  # rows by inputs by degrees
    found: list[Floats] = []
    kept: list[int] = []
    left = targets
    while len(kept) < min(MOST_KEPT, len(inputs) / ROWS_A_COLUMN):
        is_new = ~np.isin(owners, kept)
        scores = (
            np.abs(np.einsum("rid,rt->idt", shapes, left, optimize=True)) * is_new[:, None, None]
        )
        best = int(scores.max(axis=(1, 2)).argmax())
        if _beats_chance(scores.max(), len(inputs), scores.size):
            chosen, terms = [best], shapes[:, best]
        elif bent := _best_bend(shapes, ranks[:, np.isin(owners, kept)], left):
            chosen, terms = [bent.input], bent.term[:, None]
        elif pair := _best_pair(ranks, left):
            chosen, terms = pair, ranks[:, pair].prod(axis=1, keepdims=True)
        else:
            break
        kept += sorted({*owners[chosen].tolist()} - {*kept})
        found.append(terms)
        if len(found) > MOST_KEPT:
            break
        fitted = np.hstack(found)
        left = _unit(targets - fitted @ np.linalg.lstsq(fitted, targets, rcond=None)[0])
    return kept


def promise(inputs: Floats, targets: Floats) -> float:
    """The chance that several inputs have linear effects, against none or one.

    One is not enough: the best of thousands may be a fluke, and if not it needs no help.
    Under Zellner's prior, k inputs that explain R² of n rows have a Bayes factor against none of
    (1 + g)^(-k/2) (1 - R² g / (1 + g))^(-(n - 1)/2). The best sets hold most of its mean over all.
    """
    scores = _normal_scores(inputs)
    correlations = scores.T @ _normal_scores(targets)
    correlations = correlations[:, np.abs(correlations).max(axis=0).argmax()]
    best = np.argsort(-np.abs(correlations))[:CANDIDATES]
    rows, count = scores.shape
    logs = [
        np.logaddexp.reduce(-(rows - 1) / 2 * np.log1p(-explained * EFFECT / (1 + EFFECT)))
        - k / 2 * math.log1p(EFFECT)
        - math.log(math.comb(count, k) * (LARGEST_SET - 1))
        for k, explained in enumerate(_best_sets(scores[:, best], correlations[best]), 1)
    ]
    several = np.logaddexp.reduce(logs[1:])
    return float(np.exp(several - np.logaddexp.reduce([math.log(ODDS_OF_NOISE), *logs])))


def _normal_scores(values: Floats) -> Floats:
    """By Tukey's likeness to the Gaussian's quantiles. Plain ranks lose a tenth of R²."""
    shares = rank_shares(values)
    return _unit(shares**0.14 - (1 - shares) ** 0.14)


def _best_sets(scores: Floats, correlations: Floats) -> Iterator[Floats]:
    """R² of the best single inputs, pairs and so on, each set being a smaller one and one more.

    Each set's `factors` are rows of a Cholesky factor: they take it out of all the correlations.
    """
    gram, count = scores.T @ scores, len(correlations)
    sets, factors = np.empty((1, 0), np.int64), np.empty((1, 0, count))
    explained, left = np.zeros(1), correlations[None]
    for size in range(1, LARGEST_SET + 1):
        variances = gram.diagonal() - (factors**2).sum(axis=1)
        old, new = np.nonzero(variances > 1e-6)
        if not len(old):
            return
        shares = explained[old] + left[old, new] ** 2 / variances[old, new]
        order = np.argsort(-shares)[: 4 * BEAM * size]
        larger = np.sort(np.column_stack([sets[old[order]], new[order]]), axis=1)
        firsts = np.sort(np.unique(larger, axis=0, return_index=True)[1])
        yield shares[order[firsts]]
        sets, kept = larger[firsts[:BEAM]], order[firsts[:BEAM]]
        old, new, explained = old[kept], new[kept], shares[kept]
        sds = np.sqrt(variances[old, new, None])
        added = (gram[new] - np.einsum("sk,ski->si", factors[old, :, new], factors[old])) / sds
        left = left[old] - added * left[old, new, None] / sds
        factors = np.concatenate([factors[old], added[:, None]], axis=1)


class _Bend(NamedTuple):
    input: int
    term: Floats


def _best_bend(shapes: Floats, partners: Floats, left: Floats) -> _Bend | None:
    """The input whose polynomial best scales the slope of one that is kept, if it beats chance."""
    flat = shapes.reshape(len(shapes), -1)
    sizes = np.sqrt((partners**2).T @ flat**2) + 1e-9
    scores = np.abs((partners * _leading(left)).T @ flat) / sizes
    if not scores.size or not _beats_chance(scores.max(), len(shapes), scores.size):
        return None
    partner, shape = np.unravel_index(scores.argmax(), scores.shape)
    return _Bend(int(shape) // DEGREE, partners[:, partner] * flat[:, shape])


def _leading(left: Floats) -> Floats:
    return left[:, np.abs(left).sum(axis=0).argmax(), None]


def _best_pair(ranks: Floats, left: Floats) -> list[int]:
    """The two inputs whose product fits best, if it beats chance. Neither need matter alone."""
    factors = ranks[:, :MOST_PAIRED].astype(np.float32)
    residual = _leading(left).astype(np.float32)
    sizes = np.sqrt((factors**2).T @ factors**2) + 1e-9
    scores = np.triu(np.abs((factors * residual).T @ factors) / sizes, 1)
    if not _beats_chance(scores.max(), len(ranks), scores.size // 2):
        return []
    return [int(place) for place in np.unravel_index(scores.argmax(), scores.shape)]


def _beats_chance(correlation: float, rows: int, tests: int) -> bool:
    """The greatest of m standard Gaussians is near sqrt(2 log m)."""
    return correlation * math.sqrt(rows) > math.sqrt(2 * math.log(max(tests, 2))) + MARGIN


def _unit(values: Floats) -> Floats:
    """Centred and of length one along the first axis, so that a dot product is a correlation."""
    centred = values - values.mean(axis=0)
    return centred / (np.linalg.norm(centred, axis=0) + 1e-9)
