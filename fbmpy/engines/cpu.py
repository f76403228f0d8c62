"""A network bound to rows of cases, evaluated by the compiled kernels."""

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases
from fbmpy.engines.alignment import CACHE_LINE, aligned_zeros, round_up
from fbmpy.engines.inputs import expansion_fields, lookup_fields
from fbmpy.engines.native.loader import Kernels, load_kernels
from fbmpy.engines.native.structs import address
from fbmpy.engines.precision import REAL_TYPES, resolve_precision
from fbmpy.engines.program import Program
from fbmpy.engines.structs.across_units import SET_ACTIVATIONS
from fbmpy.engines.structs.network import LINE, Network
from fbmpy.engines.structs.wanted import GRADIENT, LOSS, OUTPUTS, ROW_LOSSES, SLOPE_SIZES
from fbmpy.engines.threads import Helpers
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods.loss import Loss


class Sizing(NamedTuple):
    scratch_bytes: int
    most_cases: int


# A tile is long if it fits the first cache, or the second.
TILE_SIZINGS = Sizing(48 * 1024, 512), Sizing(512 * 1024, 320)
REFERENCE_SIZINGS = (Sizing(4096 * 1024, 8192),)  # NumPy wants long rows
LEAST_TILE = 192  # shorter tiles spend too long on summing lanes
MAX_SLABS = 64
SLAB_CASES = 512  # at least, so that adding up the slabs' gradients costs little
SLAB_WORK = 125_000  # connections times cases, at least
THREAD_WORK = 1_000_000  # the same, that repay each further thread

_programs: WeakKeyDictionary[Layout, dict[tuple[Kernels, bool], Program]] = WeakKeyDictionary()


class Engine:
    """Rows with targets are those of `Layout.observe`. One caller at a time."""

    def __init__(
        self,
        layout: Layout,
        rows: Cases,
        loss: Loss | None = None,
        precision: str | None = None,
        threads: int = 1,
    ) -> None:
        self.layout = layout
        self._loss = loss or layout.likelihood
        self.precision = resolve_precision(precision)
        self.kernels = load_kernels("network", self.precision)
        self._tiles = load_kernels("tile", self.precision)
        self._losses = load_kernels(self._loss.twin_module, self.precision)
        self._sharing = load_kernels("threads")
        self._real = np.dtype(REAL_TYPES[self.precision])
        self.width = int(self.kernels.vector_width())
        self._threads = min(threads, MAX_SLABS)
        self._has_noise = self._loss.noise is not None
        self._weights = np.empty(layout.weight_count)
        self._gradient = np.empty(layout.weight_count)
        self._arguments = address(self._weights), address(self._gradient)
        self.noise = np.ones(layout.net.sizes[-1])
        self._expansion, self._columns = rows.expansion, rows.inputs.shape[1]
        self.network = self._describe_network()
        self._find_twin()
        self.row_count = -1
        self.set_rows(rows)

    def outputs(self, weights: Floats) -> Floats:
        """Rows by outputs, as a view that the next call overwrites. It leaves `noise` as it is."""
        self._evaluate(OUTPUTS, weights)
        return self.last_outputs

    def loss(self, weights: Floats, noise: Floats | None = None) -> float:
        return self._evaluate(LOSS, weights, noise)

    def loss_gradient(self, weights: Floats, noise: Floats | None = None) -> tuple[float, Floats]:
        return self._evaluate(LOSS | GRADIENT, weights, noise), self._gradient.copy()

    def row_losses(self, weights: Floats, noise: Floats | None = None) -> Floats:
        """Each row's loss, before its weight. The outputs are left in `last_outputs`."""
        self._evaluate(ROW_LOSSES | OUTPUTS, weights, noise)
        losses = self._row_losses[: self.row_count] + self._row_constants
        if self._has_noise:
            for log_sigma, known in zip(np.log(self.noise), self._known, strict=True):
                losses += log_sigma * known
        return losses

    def loss_and_pulls(self, weights: Floats, noise: Floats | None = None) -> tuple[float, Floats]:
        """With the length of each row's gradient by the outputs, before its weight."""
        loss = self._evaluate(LOSS | SLOPE_SIZES, weights, noise)
        return loss, np.sqrt(self._row_losses[: self.row_count], dtype=float)

    def hold(self, weights: Floats, noise: Floats) -> None:
        """Leave these in the network, for kernels that run its tiles themselves."""
        self._packed[:] = np.append(weights, 1)[self._program.packed_index]
        if self._has_noise:
            self.noise[:] = noise

    def set_rows(self, rows: Cases) -> None:
        """Bind other rows. This is cheap when there are as many as before."""
        self.rows, inputs, targets = rows, rows.inputs, rows.targets
        if len(inputs) != self.row_count:
            self._make_room(len(inputs))
        with np.errstate(over="ignore"):  # too large for single precision: an infinite loss
            self._inputs[:, : len(inputs)] = inputs.T
            self._targets[:, : len(inputs)] = np.nan if targets is None else targets.T
            if rows.case_weights is not None:
                self._case_weights[: len(inputs)] = rows.case_weights
            if rows.exposures is not None:
                self._log_exposures[: len(inputs)] = log_exposures(rows)
        if rows.shifts is not None:
            shifts = self._zeros(rows.shifts.shape[1], self.network.padded_cases)
            shifts[:, : len(inputs)] = rows.shifts.T
            self.network.assign(shifts=shifts)
        self.network.is_shifted = rows.shifts is not None
        self.network.is_weighted = rows.case_weights is not None
        self.network.is_exposed = rows.exposures is not None
        self._row_constants = np.zeros(1) if targets is None else self._loss.row_constants(targets)
        if self._has_noise:
            self._known = ~np.isnan(self._targets[:, : len(inputs)])
            self.network.assign(noisy_targets=self._known @ rows.multiplicities)
        self.network.loss_constant = (self._row_constants * rows.multiplicities).sum()

    def change_inputs(self, units: Integers, rows: Integers | slice, values: Floats) -> None:
        """Each of these cells takes its value. `rows` stays as it was bound."""
        self._inputs[units, rows] = values

    def _evaluate(self, wanted: int, weights: Floats, noise: Floats | None = None) -> float:
        if self._has_noise and wanted != OUTPUTS:
            self.noise[:] = 1.0 if noise is None else noise
        self._weights[:] = weights
        return self.kernels.evaluate(self.network.address, wanted, *self._arguments)

    def _find_twin(self) -> None:
        try:
            self.network.loss = self._losses.address_of(self._loss.twin)
        except AttributeError:
            raise NotImplementedError(f"no loss named '{self._loss.twin}' is compiled") from None

    def _stage_kernel(self, activation: str) -> int:
        if activation == "identity":
            return 0
        module = "layers" if activation in SET_ACTIVATIONS else "activations"
        return load_kernels(module, self.precision).address_of(f"{activation}_stage")

    def _describe_network(self) -> Network:
        programs = _programs.setdefault(self.layout, {})
        key = self.kernels, not (self._expansion or self.layout.net.tables)
        if key not in programs:
            programs[key] = Program(self.layout, self._stage_kernel, in_place=key[1])
        self._program, sizes = programs[key], self.layout.net.sizes
        program = self._program
        line = CACHE_LINE // self._real.itemsize
        tile = self._tile_cases()
        stride = self._row_stride(tile)
        row_count = program.row_count + self.width * bool(self._expansion)  # which oversteps
        scratch = self._zeros(self._threads, 2 * row_count, stride)
        scratch[:, 0] = 1
        packed = self._packed = self._zeros(len(program.packed_index))
        packed[:] = 1  # which stays for the connections that have no weight
        network = Network(
            stages=program.stages,
            stage_count=len(program.stages),
            blocks=program.blocks,
            packed_index=program.packed_index,
            packed=packed,
            forward_packed=program.forward_packed,
            all_packed=len(program.packed_index),
            first_packed=program.first_packed,
            repeats=program.repeats,
            repeat_count=len(program.repeats),
            weight_count=self.layout.weight_count,
            scratch=scratch,
            scratch_size=scratch[0].size,
            slopes_start=row_count * stride,
            tile=tile,
            stride=stride,
            input_count=self._columns,
            copied_rows=1 + sizes[0] if program.mixes_inputs else 0,
            output_count=sizes[-1],
            target_count=self.layout.columns,
            loss_parameters=np.array(self._loss.parameters, float),
            noise=self.noise,
            noisy_targets=np.zeros(sizes[-1]),
            slab_losses=np.zeros(MAX_SLABS),
            slab_gradient_size=round_up(program.forward_packed + 3, max(line, self.width)),
            run_tile=self._tiles.address_of("run_tile"),
            half_done=np.zeros(MAX_SLABS * LINE, np.int64),
        )
        if self._expansion:
            own = self._expansion, self.precision, self._real, self.width
            network.assign(**expansion_fields(*own))
        if self.layout.net.tables:
            network.assign(**lookup_fields(self.layout, program, self._expansion, self.precision))
        if self._threads > 1:
            self._helpers = Helpers(network, self._threads, MAX_SLABS)
        return network

    def _tile_cases(self) -> int:
        case_bytes = 2 * self._program.row_count * self._real.itemsize  # values and slopes
        sizings = TILE_SIZINGS if self._tiles.is_compiled("run_tile") else REFERENCE_SIZINGS
        cases = max(min(each.scratch_bytes // case_bytes, each.most_cases) for each in sizings)
        return round_up(max(cases, LEAST_TILE), self.width)

    def _make_room(self, rows: int) -> None:
        sizes, padded = self.layout.net.sizes, round_up(rows, self.width)
        work = rows * self._program.connection_count
        slabs = _slab_count(rows, work)
        if self._threads > 1:
            self._helpers.dismiss()  # they read the counts that change here
            self._helpers.allow()
        self.row_count = rows
        # With room for whole vectors of a case's numbers, which mini-batches copy in.
        numbers = round_up(self._columns + self.layout.columns + 3, self.width // 2)
        inputs = self._zeros(1 + numbers, self._row_stride(padded))
        inputs[0], self.case_numbers = 1, inputs[1:]
        self._inputs, self._targets, rest = np.split(
            inputs[1:], np.cumsum([self._columns, self.layout.columns])
        )
        self._targets[:] = np.nan
        self._log_exposures, self._case_weights, drags = rest[:3]
        self.weight_place = self._columns + self.layout.columns + 1  # among those; the drag follows
        strides = np.where(self._program.is_input_row, inputs.shape[1], self.network.stride)
        self._row_losses = self._zeros(padded)
        outputs = self._zeros(sizes[-1], padded)
        self.last_outputs = outputs[:, :rows].T
        self.network.assign(
            rows=self._program.rows * strides,
            inputs=inputs,
            input_stride=inputs.shape[1],
            targets=self._targets,
            case_weights=self._case_weights,
            log_exposures=self._log_exposures,
            drags=drags,
            outputs=outputs,
            row_losses=self._row_losses,
            padded_cases=padded,
            slab_count=slabs,
            slab_gradients=self._zeros(slabs, self.network.slab_gradient_size),
            threads=max(1, min(self._threads, slabs, 1 + work // THREAD_WORK)),
        )
        if self._loss.parts:
            self._describe_parts()
        if embedded := sum(each.width for each in self.layout.net.tables):
            codes, slopes = self._zeros(2, embedded, padded)
            self.network.assign(codes=codes, code_slopes=slopes)
        if self.network.threads > 1:
            self._find_thread_kernels()

    def _describe_parts(self) -> None:
        names, rows = ("stride", "slopes_start", "input_stride"), []
        shared = dict.fromkeys(Network.fields, 0) | {it: getattr(self.network, it) for it in names}
        parameters = np.hstack([it.likelihood.parameters for it in self._loss.parts], dtype=float)
        left = parameters
        for loss, outputs, columns in self._loss.parts:
            own = {
                "loss": load_kernels(loss.twin_module, self.precision).address_of(loss.twin),
                "loss_parameters": address(left),
                "noise": address(self.noise),
                "output_count": outputs.stop - outputs.start,
                "target_count": columns.stop - columns.start,
            }
            rows.append(Network.row(**shared | own))
            left = left[len(loss.parameters) :]
        self.network.assign(parts=np.array(rows), part_count=len(rows), loss_parameters=parameters)

    def _find_thread_kernels(self) -> None:
        needed = {"run_slab": self.kernels, "lead": self._sharing, "help_out": self._sharing}
        self.network.assign(**{name: module.address_of(name) for name, module in needed.items()})
        if not all(module.is_compiled(name) for name, module in needed.items()):
            self.network.threads = 1

    def _row_stride(self, cases: int) -> int:
        """An odd number of cache lines, so that rows spread over the cache."""
        line = CACHE_LINE // self._real.itemsize
        return (round_up(cases, line) // line | 1) * line

    def _zeros(self, *shape: int) -> Floats:
        return aligned_zeros(self._real, *shape)


def _slab_count(rows: int, work: int) -> int:
    """A power of two, which divides evenly among most thread counts."""
    by_cases = max(rows // SLAB_CASES, min(2, rows // LEAST_TILE))
    most = min(MAX_SLABS, by_cases, work // SLAB_WORK)
    return 2 ** int(math.log2(max(most, 1)))


@np.errstate(divide="ignore")  # no exposure gives a mean of zero
def log_exposures(rows: Cases) -> Floats:
    return np.zeros(len(rows)) if rows.exposures is None else np.log(rows.exposures)
