"""Which columns of a very wide table get hidden units. The rest act only linearly.

A chain would take too long to find a few useful columns among thousands, so they are chosen one at
a time. A column joins if a polynomial in its rank, or its product with another column, fits what
is left of the target better than the best of so many useless ones would.
"""

import math
from typing import NamedTuple

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.data.ridge import standard_ranks

MOST_KEPT, ROWS_A_COLUMN = 40, 10
DEGREE = 3
MARGIN = 0.5  # in standard errors, over the greatest that chance is expected to reach
MOST_ROWS, MOST_PAIRED = 2000, 4000
USEFUL_COUNTS, EFFECT, PRIOR_ODDS = (1, 3, 10), 0.25, 1 / 2  # the second is a usual correlation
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
    """The chance that a few inputs have linear effects, against all being noise.

    An input's correlation times the root of the rows is standard Gaussian if it is noise, and wider
    if it is one of the k useful ones.
    """
    scores = standard_ranks(inputs).T @ standard_ranks(targets) / math.sqrt(len(inputs))
    variance = 1 + len(inputs) * EFFECT**2
    ratios = np.exp(np.minimum(scores**2 * (1 - 1 / variance) / 2, 50)).mean(axis=1) / variance**0.5
    logs = [np.log1p(k / len(ratios) * (ratios - 1)).sum() for k in USEFUL_COUNTS]
    odds = PRIOR_ODDS * np.exp(np.minimum(logs, 50)).mean()
    return float(odds / (1 + odds))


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
