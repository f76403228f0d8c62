"""A network bound to rows of cases on the device, which runs programs for batches of chains."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from operator import itemgetter
from typing import Any

import jax
import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Observations
from fbmpy.engines.gpu import energies
from fbmpy.engines.gpu.device import find_device
from fbmpy.engines.gpu.energies import Data, Model
from fbmpy.engines.gpu.lockstep import Result, request, run_in_step
from fbmpy.engines.precision import resolve_precision
from fbmpy.errors import UserError
from fbmpy.net.layout import Layout

MAX_BATCH = 64  # chains
# Generous counts of the arrays that a chain has at once: of units' values, and of weights.
VALUE_COPIES, WEIGHT_COPIES = 6, 40

# A function, and its leading arguments, which are compiled in. It also takes the model, the data
# and one chain's arrays.
Program = tuple[Any, ...]


class GpuEngine:
    """What samplers use of `engines.cpu.Engine`. It has no state of a chain, so they share it."""

    def __init__(self, layout: Layout, rows: Observations, precision: str | None = None) -> None:
        self.layout, self.rows = layout, rows
        self._model = Model.describe(layout, rows.targets, resolve_precision(precision))
        self._device = find_device()
        self._width = 1
        with self._on_device(), np.errstate(over="ignore"):
            data = Data(rows.inputs, rows.targets, rows.case_weights, rows.exposures)
            data = jax.tree.map(lambda values: values.astype(self._model.real), data)
            self._data = jax.device_put(data, self._device)

    def outputs(self, weights: Floats) -> Floats:
        return self.call((energies.outputs,), weights)

    def loss(self, weights: Floats, noise: Floats | None = None) -> float:
        return float(self.call((energies.loss,), self._noise(noise), weights))

    def loss_gradient(self, weights: Floats, noise: Floats | None = None) -> tuple[float, Floats]:
        program = energies.with_gradient, energies.loss
        loss, gradient = self.call(program, self._noise(noise), weights)
        return float(loss), gradient

    def call(self, program: Program, *arguments: Any) -> Any:
        """Run a program for one chain; within `together`, in one batch with the others."""
        return request(program, arguments, partial(self._run_batch, 1))

    def together(self, jobs: Sequence[Callable[[], Result]]) -> list[Result]:
        """Do jobs that call this engine, batching their calls."""
        # Each width is compiled anew, so batches are padded until half would be padding.
        if not self._width / 2 < len(jobs) <= self._width:
            self._width = len(jobs)
        if self._width == 1:
            return [jobs[0]()]
        return run_in_step(jobs, partial(self._run_batch, self._width))

    def widest_batch(self) -> int:
        """How many chains should fit in the device's memory at once."""
        values = len(self.rows) * sum(self.layout.net.sizes[1:]) * self._data.inputs.itemsize
        chain = VALUE_COPIES * values + WEIGHT_COPIES * 8 * self.layout.weight_count
        memory = (self._device.memory_stats() or {}).get("bytes_limit", 2**32)
        return int(np.clip((memory - 2 * self._data.inputs.nbytes) // chain, 1, MAX_BATCH))

    def _run_batch(self, width: int, program: Program, requests: list[tuple]) -> list[Any]:
        padded = requests + requests[:1] * (width - len(requests))
        stacked = jax.tree.map(lambda *arrays: np.stack(arrays), *padded)
        with self._on_device():
            results = jax.device_get(run_program(program, self._model, self._data, stacked))
        return [jax.tree.map(itemgetter(chain), results) for chain in range(len(requests))]

    def _noise(self, noise: Floats | None) -> Floats:
        return np.ones(self.layout.net.sizes[-1]) if noise is None else noise

    @contextmanager
    def _on_device(self) -> Iterator[None]:
        """Left alone, JAX has no float64, and a GPU multiplies with 10 bits of mantissa."""
        enable_x64 = (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64  # moved
        try:
            with (
                enable_x64(True),
                jax.default_matmul_precision("highest"),
                jax.default_device(self._device),
            ):
                yield
        except jax.errors.JaxRuntimeError as error:
            if "RESOURCE_EXHAUSTED" in str(error):
                raise UserError("the GPU is out of memory; try fewer chains, or the CPU") from None
            raise UserError(f"the GPU failed: {str(error).splitlines()[0]}") from None


@partial(jax.jit, static_argnums=(0, 1))
def run_program(program: Program, model: Model, data: Data, stacked: tuple) -> Any:
    for_chain = partial(program[0], *program[1:], model, data)
    if len(jax.tree.leaves(stacked)[0]) > 1:
        return jax.vmap(for_chain)(*stacked)
    # A batched loop masks its state at every step, which one chain can do without.
    return jax.tree.map(itemgetter(None), for_chain(*jax.tree.map(itemgetter(0), stacked)))
