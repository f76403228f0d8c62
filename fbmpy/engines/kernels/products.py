"""The two matrix primitives, on a block of rows that share their sources (see program.py)."""

from fbmpy.engines.native.language import inline, kernel, prefetch, row_reader, specialised
from fbmpy.engines.native.structs import Indexes, Reals
from fbmpy.engines.native.vectors import (
    LANES,
    REAL_BYTES,
    REGISTERS,
    WIDE,
    four_totals,
    load,
    load_four,
    load_narrow,
    narrow_zeros,
    store,
    wide_zeros,
)
from fbmpy.engines.structs.network import MAX_HEIGHT, Block, Network

STRIP_VECTORS = 16 * 1024 // (WIDE * REAL_BYTES)  # half of a first cache


@inline
def _combine(
    height: int, sources: int, rows: Indexes,
    weights: Reals, given: Reals, scratch: Reals, cases: int,
) -> None:  # fmt: skip
    """row[h] = Σ_s weights[s, h] source[s]"""
    for case in range(0, cases, WIDE):
        sums = wide_zeros()
        for s in range(sources):
            source = load(given + case, rows[height + s])
            for h in range(height):
                sums[h] += source * weights[s * height + h]
        for h in range(height):
            store(scratch + case, rows[h], sums[h])


@inline
def _dot_products(
    height: int, width: int, rows: Indexes, source_rows: Indexes,
    gradient: Reals, given: Reals, slopes: Reals, upcoming: Reals, cases: int,
) -> None:  # fmt: skip
    """Add each row's slope times each of `width` sources, summed over cases, to the gradient."""
    sums = narrow_zeros()
    for case in range(0, cases, LANES):
        prefetch(upcoming + case)
        for h in range(height):
            slope = load_narrow(slopes + rows[h], case)
            for s in range(width):
                sums[s * height + h] += load_narrow(given + source_rows[s], case) * slope
    # Unused sums add zero to the next few entries; the gradient is padded for that.
    for k in range(0, height * width, 4):
        totals = four_totals(sums[k], sums[k + 1], sums[k + 2], sums[k + 3])
        store(gradient, k, load_four(gradient, k) + totals)


@inline
def _correlate(
    height: int, sources: int, rows: Indexes, turn: int,
    gradient: Reals, given: Reals, slopes: Reals, next_given: Reals, cases: int,
) -> None:  # fmt: skip
    """gradient[s, h] += Σ_cases source[s] slope[h], as many sources at once as registers allow.

    Meanwhile one of those sources is fetched for the next tile; blocks take them in turn.
    """
    most = 4 if REGISTERS > 16 or height < 3 else 3 if height == 3 else 2
    s = 0
    while s < sources:
        some, sums, left = rows + height + s, gradient + s * height, sources - s
        if left >= most:
            upcoming = next_given + some[turn % most]
            _dot_products(height, most, rows, some, sums, given, slopes, upcoming, cases)
            s += most
        elif left >= 2 and most > 2 and height > 3:
            upcoming = next_given + some[turn % 2]
            _dot_products(height, 2, rows, some, sums, given, slopes, upcoming, cases)
            s += 2
        else:
            _dot_products(height, 1, rows, some, sums, given, slopes, next_given + some[0], cases)
            s += 1


_block = row_reader(Block)
_HEIGHTS = range(1, MAX_HEIGHT + 1)
_combine_any, _correlate_any = specialised(_combine, _HEIGHTS), specialised(_correlate, _HEIGHTS)


@kernel
def combine(
    network: Network, first: int, stop: int, given: Reals, scratch: Reals, cases: int
) -> None:
    """Compute the rows of some blocks as weighted sums of their sources, which are in `given`."""
    if first == stop:
        return
    # Blocks mostly share their sources, so all take their turn at a strip that stays in cache.
    sources = _block(network.blocks, first).source_count
    strip = (1 + STRIP_VECTORS // (1 + sources)) * WIDE
    for case in range(0, cases, strip):
        there, here, count = given + case, scratch + case, min(strip, cases - case)
        for number in range(first, stop):
            block = _block(network.blocks, number)
            rows, weights = network.rows + block.rows_start, network.packed + block.packed_start
            _combine_any(block.height, (block.source_count, rows, weights, there, here, count))


@kernel
def correlate(
    network: Network, first: int, stop: int,
    gradient: Reals, given: Reals, slopes: Reals, next_given: Reals, cases: int,
) -> None:  # fmt: skip
    """Add a tile's share to the gradient of some blocks' packed weights."""
    for number in range(first, stop):
        block = _block(network.blocks, number)
        rows, sums = network.rows + block.rows_start, gradient + block.packed_start
        rest = block.source_count, rows, number, sums, given, slopes, next_given, cases
        _correlate_any(block.height, rest)
