"""Append networks that are drawn from the prior, fixed, or read in."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.errors import UserError
from fbmpy.log import LogWriter
from fbmpy.net.layout import Layout
from fbmpy.net.priors import draw_sigmas, draw_weights, fixed_sigmas
from fbmpy.run.stored.network import load_layout
from fbmpy.run.stored.recipes import load_stages
from fbmpy.run.stored.seeds import iteration_generator, load_seed
from fbmpy.samplers.registry import sampler_for
from fbmpy.spec.generation import GenerationSpec
from fbmpy.spec.numbers import parse_real


def generate_networks(writer: LogWriter, spec: GenerationSpec, lines: Iterable[str]) -> None:
    """Fill the first chain up to the last iteration; `lines` holds any weights to be read."""
    layout, seed = load_layout(writer.log), load_seed(writer.log)
    first = writer.log.chains[0].last_iteration + 1
    count = spec.last_iteration + 1 - first
    if count <= 0:
        raise UserError(f"{writer.log.path} already has networks up to index {first - 1}")
    drawn = _weights_from(layout, spec, "rand") | layout.is_pinned
    read = _weights_from(layout, spec, "-") & ~layout.is_pinned
    given = _read_weights(lines, count, int(read.sum()))
    fixed = None if spec.fixed is None else fixed_sigmas(layout, *spec.fixed)
    for iteration in range(first, first + count):
        generator = iteration_generator(seed, 0, iteration)
        sigmas = draw_sigmas(layout, generator) if fixed is None else fixed
        weights = np.where(drawn, draw_weights(layout, sigmas, generator), 0)
        weights[read] = given[iteration - first]
        row = {"iteration": iteration, "weights": weights, "sigmas": sigmas}
        if iteration == first:
            writer.reserve(0, count, row)
        writer.append(0, row)
        writer.commit_if_due()


def _weights_from(layout: Layout, spec: GenerationSpec, source: str) -> np.ndarray:
    chosen = np.zeros(layout.weight_count, dtype=bool)
    for group in layout.groups:
        to_outputs = group.spec.layer == layout.net.output_layer
        chosen[group.weights] = source == (spec.output_source if to_outputs else spec.source)
    return chosen


def _read_weights(lines: Iterable[str], networks: int, each: int) -> Floats:
    """Read all before any network is written, so that a mistake leaves the log as it was."""
    numbers = (
        parse_real(word, f"standard input, line {number}: a weight")
        for number, line in enumerate(lines, 1)
        for word in line.split()
    )
    values = np.fromiter(islice(numbers, min(networks * each, 2**62)), float)
    if len(values) < networks * each:
        raise UserError(f"standard input has {len(values)} weights, not {networks * each}")
    return values.reshape(networks, each)


def draw_momenta(writer: LogWriter) -> None:
    log = writer.log
    spec = load_stages(log)[-1].spec
    count = sampler_for(spec).carried_arrays(spec, load_layout(log)).get("momentum")
    lasts = {chain.index: chain.row(-1) for chain in log.chains if len(chain)}
    if not count or not lasts:
        return
    with writer.all_or_nothing():
        for chain, row in lasts.items():
            generator = iteration_generator(load_seed(log), chain, -1 - row["iteration"])
            writer.replace_last(chain, row | {"momentum": generator.standard_normal(count)})
