"""Finding the rows that are copies, or near copies, of each other.

Rows are points, by the ranks of their numbers and by their labels. With each column shuffled by
itself no row is a copy, which shows how near rows come by chance. Copies are far nearer than that,
and form knots with a gap around them. Rows whose columns merely go together leave no such gaps.
"""

from typing import Any

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.data.columns import RawColumn
from fbmpy.data.ridge import some_rows, standard_ranks
from fbmpy.data.training.repeats import repeated_rows
from fbmpy.data.training.training_set import RawRows

DIMENSIONS = 16  # of a random projection, which keeps distances to about a fifth
NEAR = 0.35  # of the usual distance to the nearest row, among shuffled ones
NEIGHBOURS = 6  # that a row is linked to; so many connect a knot of any size
OVER_CHANCE = 3  # times as many rows as among shuffled ones must have a near one
# Among distinct rows a clear gap about a knot is unusual, and a wide one as good as unknown.
CLEAR_GAP, COMMON, WIDE_GAP, LARGEST_KNOT = 6, 0.2, 30, 1000
AGREEING = 0.1  # of the target's variance: the most that lies within sets of equal inputs


def copy_groups(raw: RawRows) -> Integers:
    """A number for each row, which it shares with its copies."""
    from scipy.spatial import KDTree

    generator = np.random.default_rng(0)
    points, shuffled = np.zeros((2, len(raw), DIMENSIONS))
    for column in raw.inputs:
        values, places = _projected(column, generator)
        points += values[places]
        shuffled += values[generator.permutation(places)]
    sample = some_rows(len(raw))
    by_chance = KDTree(shuffled).query(shuffled[sample], 2)[0][:, 1]
    radius = NEAR * np.median(by_chance)

    _, firsts, equals = np.unique(points[:, 0], return_index=True, return_inverse=True)
    tree, (target, *_) = KDTree(points[firsts]), raw.outcomes.values()
    nearest = tree.query(points[sample], 2, distance_upper_bound=radius)[0][:, 1]
    if _beats_chance(nearest < radius, (by_chance > 0) & (by_chance < radius)):
        groups = _knots(tree, radius)[equals]
        # Equal inputs that are no part of a knot are judged by their targets, below.
        in_knots = np.bincount(groups[firsts])[groups] > 1
    else:
        groups, in_knots = equals, np.zeros(len(raw), bool)
    are_equal = np.bincount(equals)[equals] > 1
    if _beats_chance(are_equal[sample], by_chance == 0) and _agree(equals, target):
        return groups
    # Parting equal inputs by their class would mislead every fold.
    columns = [each.values for each in (*raw.inputs, target)]
    others = np.arange(len(raw))
    if not target.categories and repeated_rows(np.column_stack(columns)):
        others = np.unique(equals + 1j * target.values, return_inverse=True)[1]
    return np.where(in_knots, groups, groups.max() + 1 + others)


def _projected(column: RawColumn, generator: np.random.Generator) -> tuple[Floats, Integers]:
    """What each of its values adds to a point, and each row's value. A gap is a value too."""
    distinct, firsts, places = np.unique(column.values, return_index=True, return_inverse=True)
    if column.categories:
        return generator.standard_normal((len(distinct), DIMENSIONS)), places
    ranks = standard_ranks(places[:, None])[firsts]
    return ranks * generator.standard_normal(DIMENSIONS), places


def _beats_chance(found: np.ndarray, by_chance: np.ndarray) -> bool:
    return bool(found.sum() > OVER_CHANCE * by_chance.sum() + 1)


def _knots(tree: Any, radius: float) -> Integers:
    """Each point's number, which it shares with the others of its knot."""
    from scipy.sparse import coo_array, csgraph

    count, points = tree.n, tree.data
    linked = tree.query(points, NEIGHBOURS + 1, distance_upper_bound=radius, workers=-1)[1]
    own, nth = np.nonzero(linked < count)
    links = coo_array((np.ones(len(own)), (own, linked[own, nth])), (count, count))
    knots = csgraph.connected_components(links, directed=False)[1]
    sizes = np.bincount(knots)
    centres = np.column_stack([np.bincount(knots, each) for each in points.T]) / sizes[:, None]
    gaps = np.zeros(len(sizes))  # from the centre: the first outsider, over the last member
    for size in np.unique(sizes[(sizes > 1) & (sizes <= LARGEST_KNOT)]).tolist():
        last, outsider = tree.query(centres[sizes == size], [size, size + 1], workers=-1)[0].T
        gaps[sizes == size] = outsider / last * (last < radius)
    are_common = sizes[gaps > CLEAR_GAP].sum() > COMMON * count
    is_knot = gaps > (1 if are_common else WIDE_GAP)
    return np.where(is_knot[knots], knots, len(sizes) + np.arange(count))


def _agree(groups: Integers, target: RawColumn) -> bool:
    """Whether rows with equal inputs have nearly one target, and so are no separate cases."""
    ranks, sizes = standard_ranks(target.values[:, None])[:, 0], np.bincount(groups)
    return bool(sizes @ _variances(groups, ranks) <= AGREEING * (sizes - 1).sum())


def _variances(groups: Integers, values: Floats) -> Floats:
    sizes = np.bincount(groups)
    return np.bincount(groups, values**2) / sizes - (np.bincount(groups, values) / sizes) ** 2
