"""Learning whether close rows share their residuals, and keeping what was learnt in the log."""

import math
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.log import Log, LogWriter
from fbmpy.log.format import NEIGHBOURS
from fbmpy.net.transforms import transformed
from fbmpy.predict.neighbours import NEAREST, Neighbours, coordinates, moments
from fbmpy.predict.outputs import Networks, Predictor
from fbmpy.run.inspection.relevance import relevance
from fbmpy.run.stored.cases import load_raw_cases, require_data_spec, typical_cases
from fbmpy.run.stored.names import load_names
from fbmpy.run.stored.results import evenly_spaced, result_pool
from fbmpy.run.stored.selection import NetworkPool

FEWEST_ROWS, MOST_ROWS, MOST_CLASSES = 300, 200_000, 10
NETWORKS, JUDGES = 32, 5000  # that give the residuals; and the rows that are left out in turn
HELD_INPUTS = 1 << 21
MOST_INPUTS, MOST_COORDINATES = 128, 64
WHITENING, RIDGE = 0.35, 0.01  # a power of the principal variances, and what is added to them
LENGTHS, AMPLITUDES = (
    (0.1, 0.3, 0.6, 1.5),
    (0.15, 0.5, 1.5, 4, 12),
)  # the first over a usual distance
MOST_NARROWING = 1.5
EVIDENCE = 4.0  # in standard errors, which count each pair of rows twice
ARRAYS = "projection", "points", "residuals"
NUMBERS = "length", "amplitude", "narrowing", "correlation"


def add_neighbours(writer: LogWriter, precision: str | None) -> None:
    """To a fit's log, if they help."""
    if found := learn_neighbours(result_pool(writer.log), precision):
        numbers, arrays = as_stored(found)
        writer.set_spec("neighbours", numbers | {"counts": writer.log.counts}, arrays)


def as_stored(neighbours: Neighbours) -> tuple[dict[str, object], dict[str, Floats]]:
    arrays = {NEIGHBOURS + name: getattr(neighbours, name) for name in ARRAYS}
    return {name: getattr(neighbours, name) for name in NUMBERS}, arrays


def load_neighbours(log: Log) -> Neighbours | None:
    """They are learnt again if the chains have gone on, as the residuals are then others."""
    if (stored := log.spec("neighbours")) is None or NEIGHBOURS + "points" not in log.stored_arrays:
        return None
    if stored.get("counts", log.counts) != log.counts:
        return learn_neighbours(result_pool(log), None)
    arrays: dict[str, Any] = {name: log.array(NEIGHBOURS + name) for name in ARRAYS}
    return Neighbours(**arrays | {name: stored[name] for name in NUMBERS})


def learn_neighbours(pool: NetworkPool, precision: str | None) -> Neighbours | None:
    layout, spec, stored = pool.layout, require_data_spec(pool.log), pool.log.stored_arrays
    rows = stored["train/inputs"].shape[0] if "train/inputs" in stored else 0
    is_plain = not (
        spec.weighted or spec.exposed or layout.likelihood.censors or layout.likelihood.parts
    )
    if not (is_plain and FEWEST_ROWS <= rows <= MOST_ROWS and layout.columns <= MOST_CLASSES):
        return None
    raw, projection = load_raw_cases(pool.log, "train"), _projection(pool, precision)
    if raw is None or projection is None:
        return None
    networks, parts = list(evenly_spaced(pool.selections, NETWORKS)), []
    for some in np.array_split(np.arange(rows), 1 + rows * spec.network_inputs // HELD_INPUTS):
        cases = transformed(raw.take(some), spec)
        points = (coordinates(layout, cases.inputs) @ projection).astype(np.float32)
        parts.append((points, *_residuals(pool, cases, networks, precision)))
    points, residuals, unfitted, sds = map(np.concatenate, zip(*parts, strict=True))
    if not all(np.isfinite(each).all() for each in (points, unfitted, sds)):
        return None
    tuned = _tuned(Neighbours(projection, points, unfitted), sds)
    return tuned and replace(tuned, residuals=residuals)


def _projection(pool: NetworkPool, precision: str | None) -> Floats | None:
    """Columns count by the root of their relevance, and correlated ones partly as one."""
    layout, cases = pool.layout, typical_cases(pool.log, FEWEST_ROWS * 5)
    shares = np.array([each.share for each in relevance(pool, precision)])
    if cases is None or not shares.any():
        return None
    inputs = coordinates(layout, cases.inputs)
    scales = np.sqrt(shares)[load_names(pool.log, layout).unit_columns] * ~layout.net.is_detail
    sizes = scales * inputs.std(axis=0)
    kept = np.argsort(-sizes, kind="stable")[: min(MOST_INPUTS, np.count_nonzero(sizes))]
    if not len(kept):
        return None
    variances, axes = np.linalg.eigh(
        np.atleast_2d(np.cov(inputs[:, kept] * scales[kept], rowvar=False))
    )
    axes *= (np.abs(variances) + RIDGE * variances.mean()) ** -WHITENING
    projection = np.zeros((len(scales), min(len(kept), MOST_COORDINATES)))
    projection[kept] = scales[kept, None] * axes[:, -MOST_COORDINATES:]
    return projection


@np.errstate(all="ignore")
def _residuals(
    pool: NetworkPool, cases: Cases, networks: list[Networks], precision: str | None
) -> tuple[Floats, Floats, Floats]:
    """In sds of the noise; about as they would be had each row been left out; and those sds."""
    means, noise, function = moments(
        Predictor(pool.layout, cases.without_targets(), precision), networks
    )
    assert cases.targets is not None
    targets = pool.layout.likelihood.by_column(cases.targets, means.shape[1])
    sds = np.sqrt(noise + 1e-6 * noise.mean())
    residuals = (targets - means) / sds
    return residuals, residuals * (1 + np.minimum(function / sds**2, 1)), sds


def _tuned(neighbours: Neighbours, sds: Floats) -> Neighbours | None:
    """With the length and amplitude that best predict rows from the others, if any clearly does."""
    rows = np.random.default_rng(0).permutation(len(sds))[:JUDGES]
    queries, actual, sds = neighbours.points[rows], neighbours.residuals[rows], sds[rows]
    near = neighbours.surroundings(queries, neighbours.nearest(queries, own=rows))
    usual = float(np.median(near.distances.mean(axis=1)) or neighbours.points.std() / NEAREST)

    def is_evident(moves: Floats) -> bool:
        products = (actual * moves).sum(axis=1)
        return bool(products.sum() > EVIDENCE * math.sqrt(products @ products))

    # Solving is slow, and most tables show by a plain average that it would be in vain.
    closeness = (np.exp(near.distances / (-usual * length)) for length in LENGTHS)
    if not any(is_evident(np.einsum("qn,qnt->qt", it, near.residuals)) for it in closeness):
        return None
    pairs = product(LENGTHS, AMPLITUDES)
    tried = [replace(neighbours, length=usual * length, amplitude=size) for length, size in pairs]
    found = [each.conditioned(near) for each in tried]
    errors = [np.sum((sds * (actual - moves)) ** 2) for moves, _ in found]
    best = int(np.argmin(errors))
    moves, explained = found[best]
    if errors[best] >= np.sum((sds * actual) ** 2) or not is_evident(moves):
        return None
    saved = 1 - np.sum((actual - moves) ** 2) / np.sum(actual**2)
    narrowing = float(np.clip(saved / explained.mean(), 0, MOST_NARROWING))
    return replace(tried[best], narrowing=narrowing, correlation=math.sqrt(explained.mean()))
