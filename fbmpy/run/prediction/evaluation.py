"""The job behind `net-eval`: each network's units at given inputs or on a grid."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.errors import UserError
from fbmpy.log import Log
from fbmpy.net import transforms
from fbmpy.net.forward import unit_values
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import Given
from fbmpy.net.propensity import with_propensities
from fbmpy.predict.outputs import BLOCK_VALUES, with_time_input
from fbmpy.run.stored.cases import load_data_spec, read_cases
from fbmpy.run.stored.network import load_layout
from fbmpy.run.stored.seeds import load_seed
from fbmpy.run.stored.selection import NetworkPool, pool_networks, select
from fbmpy.spec.evaluation import EvaluationSpec, GridAxis


def evaluate_networks(spec: EvaluationSpec, chain: int | None = None) -> Iterator[Iterator[Floats]]:
    """For each network, blocks of rows. Printing costs more than the reference forward pass."""
    with Log(spec.log) as log:
        layout = load_layout(log)
        hidden = range(len(layout.net.sizes) - 2) if spec.hidden is None else spec.hidden
        data = load_data_spec(log)
        if spec.targets and data and data.exposed:
            raise UserError("-t cannot draw counts that have exposures; net-tbl's g and G can")
        # Details and indicators follow from its input, so they are neither given nor shown.
        curved = data if data and data.inputs < data.network_inputs == layout.net.sizes[0] else None
        _check(spec, layout, curved.inputs if curved else layout.net.sizes[0], hidden)
        given = read_cases(log, [spec.source]).inputs if spec.source else None
        generator = np.random.default_rng(load_seed(log))
        size = max(1, BLOCK_VALUES // sum(layout.net.sizes))

        def rows(weights: Floats, sigmas: Floats, logistic: bool) -> Iterator[Floats]:
            for inputs in _grid(spec.grid, size) if given is None else _cut(layout, given, size):
                if curved and given is None:
                    inputs = transforms.widened(curved.input_transforms, inputs)
                    with_propensities(curved.input_transforms, inputs)
                with np.errstate(all="ignore"):
                    layers = unit_values(layout, weights, inputs)
                    last = layers[-1]
                    if spec.targets:
                        noise = sigmas[None, layout.output_noise]
                        said = Given(layout.likelihood, last.T[None], noise, logistic)
                        last = layout.likelihood.draw(said, generator)[0].T
                shown = [layers[number + 1] for number in hidden] + [last] * spec.outputs
                inputs = transforms.narrowed(curved.input_transforms, inputs) if curved else inputs
                yield np.hstack([inputs if spec.inputs else inputs[:, :0], *shown])

        found = select(log, spec.span, chain)  # unlike a pool, with the rows in mid-anneal
        for networks in NetworkPool(found) if found else pool_networks(log, spec.span, chain):
            yield from map(rows, networks.weights, networks.sigmas, networks.logistic_outputs)


def _check(spec: EvaluationSpec, layout: Layout, inputs: int, hidden: Sequence[int]) -> None:
    sizes, model = layout.net.sizes, layout.model
    if spec.grid and len(spec.grid) != inputs:
        raise UserError(f"the network has {inputs} inputs, but the grid has {len(spec.grid)}")
    if max(hidden, default=-1) >= len(sizes) - 2:
        raise UserError(
            f"-h{max(hidden)}: there are {len(sizes) - 2} hidden layers, counted from 0"
        )
    if spec.targets and (model is None or model.time_points):
        raise UserError("-t needs a model, and for survival a constant hazard")


def _cut(layout: Layout, inputs: Floats, size: int) -> Iterator[Floats]:
    for start in range(0, len(inputs), size):
        yield with_time_input(layout, inputs[start : start + size])


def _grid(axes: Sequence[GridAxis], size: int) -> Iterator[Floats]:
    """The points in blocks, with the last input varying fastest."""
    count = math.prod(axis.steps + 1 for axis in axes)
    for start in range(0, count, size):
        rest = np.arange(start, min(start + size, count))
        columns = []
        for axis in reversed(axes):
            rest, place = np.divmod(rest, axis.steps + 1)
            columns.append(axis.low + (axis.high - axis.low) * place / max(axis.steps, 1))
        yield np.column_stack(columns[::-1])
