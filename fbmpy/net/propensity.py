"""A treatment's propensity: what the other inputs predict of it, as one more input.

A prior that shrinks the confounders' effects hands part of them to the treatment, and one that
shrinks the treatment's does the opposite. With wide priors on the treatment and on its propensity,
its effect comes from the part of it that the others do not predict. See Hahn, Carvalho, Puelz and
He (2018), "Regularization and confounding in linear regression for treatment effect estimation".
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.spec.transform import Transform, tables_for

MOST_ROWS, ROWS_A_SLOPE, FREE = 10_000, 3, 1e3
PENALTIES, WORTHWHILE = np.append(np.logspace(-1, 4, 11), np.inf), 1.01


def with_propensities(transforms: Sequence[Transform], inputs: Floats) -> Floats:
    """All the network's inputs, in which they are found afresh, in place."""
    for place, units in _treatments(transforms):
        if rows := transforms[place].propensity:
            slopes = np.array(rows)
            own = slice(units.stop - len(slopes), units.stop)
            inputs[:, own] = slopes[:, 0] + inputs @ slopes[:, 1:].T
    return inputs


def learnt(transforms: Sequence[Transform], inputs: Floats) -> tuple[Transform, ...]:
    """By ridge regression on the other inputs but embeddings, with a cross-validated penalty."""
    found, is_other = [*transforms], np.ones(inputs.shape[1], bool)
    embedded = [each.units for each in tables_for(transforms)]
    for units in *embedded, *dict(_treatments(transforms)).values():
        is_other[units] = False
    # Where there are rows enough, only details are shrunk, so no column's own line confounds it.
    is_plain = np.concatenate([np.arange(it.width) < it.width - it.details for it in transforms])
    is_free = is_plain & (ROWS_A_SLOPE * (is_plain & is_other).sum() <= len(inputs))
    means, scales = inputs.mean(axis=0), np.where(is_free, FREE, 1.0)[is_other]
    left, lengths, right = np.linalg.svd((inputs - means)[:, is_other] * scales, False)
    right *= scales
    for place, units in _treatments(transforms):
        own = slice(units.start, units.start + transforms[place].treated)
        treated = inputs[:, own] - means[own]
        along = left.T @ treated
        factors = _factors(lengths, (along**2).sum(axis=1), (treated**2).sum(), len(inputs))
        slopes = np.zeros((along.shape[1], inputs.shape[1]))
        slopes[:, is_other] = (right.T @ (along * factors[:, None])).T
        rows = np.column_stack([means[own] - slopes @ means, slopes]).round(9).tolist()
        found[place] = replace(transforms[place], propensity=tuple(map(tuple, rows)))
    return tuple(found)


def _factors(lengths: Floats, squares: Floats, total: float, rows: int) -> Floats:
    """For each principal axis, its slope over the treatment's projection, which has `squares`."""
    is_free = lengths > FREE / 2
    kept = np.where(is_free, 1, lengths**2 / (lengths**2 + PENALTIES[:, None]))
    errors = (total - (kept * (2 - kept)) @ squares) / (rows - 0.999 - kept.sum(axis=1)) ** 2
    shrunk = ~is_free * kept[np.argmin(errors * np.where(np.isinf(PENALTIES), 1, WORTHWHILE))]
    # Stretched, so that the residual is uncorrelated with it as well as with each free input.
    stretch = shrunk @ squares / (shrunk**2 @ squares or 1)
    return (is_free + stretch * shrunk) / np.maximum(lengths, 1e-300)


def _treatments(transforms: Sequence[Transform]) -> Iterator[tuple[int, range]]:
    """Each one's place, with all the network's inputs that it makes."""
    if any(each.propensity is not None for each in transforms):
        ends = accumulate(each.width for each in transforms)
        for place, (transform, end) in enumerate(zip(transforms, ends, strict=True)):
            if transform.treated:
                yield place, range(end - transform.width, end)
