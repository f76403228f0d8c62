"""Run FBM's operations for one iteration, from a log's row to the next."""

import math
from collections.abc import Sequence

import numpy as np

from fbmpy.engines.interfaces import AnyPosterior
from fbmpy.mcmc.level import Level
from fbmpy.mcmc.momentum import heatbath
from fbmpy.mcmc.state import State, Statistics
from fbmpy.net.priors import fixed_sigmas
from fbmpy.rows import Row
from fbmpy.samplers.moves import MOVES_WITH_MOMENTUM, bind_moves
from fbmpy.spec.operations import McSpec


class OperationSampler:
    """A row holds all that carries over, so an iteration depends only on it and the generator."""

    def __init__(
        self,
        spec: McSpec,
        target: AnyPosterior,
        schedule: Sequence[float] = (),
        decay: float | None = None,
        temperature: float = 1.0,
    ) -> None:
        self._target, self._decay, self._temperature = target, decay, temperature
        self._moves = bind_moves(spec.operations, target, schedule, decay)
        self._needs_momentum = not spec.names.isdisjoint(MOVES_WITH_MOMENTUM)
        self._half_momentum = spec.leapfrog != "halfq"

    def start(self, generator: np.random.Generator, first: Row | None) -> Row:
        """Take only the network from `first`; without one, begin as after `net-gen LOG fix`."""
        if first is not None:
            return {"weights": first["weights"], "sigmas": first["sigmas"]}
        layout = self._target.engine.layout
        return {"weights": np.zeros(layout.weight_count), "sigmas": fixed_sigmas(layout)}

    def iterate(self, last: Row, generator: np.random.Generator) -> Row:
        state = self._restore(last, generator)
        has_momentum = "momentum" in last and not math.isnan(last["momentum"][0])
        if has_momentum:
            state.momentum[:] = last["momentum"]
        elif self._needs_momentum:
            heatbath(state)
        with np.errstate(all="ignore"):  # a diverging proposal is counted, and rejected
            for move in self._moves:
                move(state)
        row = self._record(state)
        if has_momentum or self._needs_momentum:
            row["momentum"] = state.momentum
        return row

    def _restore(self, last: Row, generator: np.random.Generator) -> State:
        target, position = self._target, np.array(last["weights"], dtype=float)
        state = State(
            target,
            generator,
            position,
            np.zeros(len(position)),
            self._temperature,
            self._half_momentum,
            statistics=Statistics(
                accepts_in_a_row=last.get("accepts_in_a_row", 0),
                accepts_before_rejection=last.get("accepts_before_rejection", 0),
            ),
        )
        target.sigmas[:], target.beta = last["sigmas"], 1.0
        if _has(last, "adaptive_factor"):
            state.adaptive_factor = last["adaptive_factor"]
        if _has(last, "slevel"):
            state.level = Level(last["slevel"], last["slevel_drift"], last["slevel_jitter"])
        if _has(last, "inverse_temperature"):
            target.beta = last["inverse_temperature"]
            state.temperature_index = last["temperature_index"]
            state.log_weight = last["log_weight"]
        return state

    def _record(self, state: State) -> Row:
        counts = state.statistics
        row: Row = {
            "weights": state.position,
            "sigmas": self._target.sigmas.copy(),
            "rejection_rate": _ratio(counts.rejections, counts.proposals),
            "slice_evaluations": _ratio(counts.slice_evaluations, counts.slices),
            "nonfinite": counts.nonfinite,
            "energy_change": counts.energy_change,
            "move_offset": counts.move_offset,
            "stepsize_factor": counts.stepsize_factor,
            "accepts_in_a_row": counts.accepts_in_a_row,
            "accepts_before_rejection": counts.accepts_before_rejection,
            "decay": -1.0 if self._decay is None else self._decay,
            "temperature": self._temperature,
        }
        if state.adaptive_factor != 1:
            row["adaptive_factor"] = state.adaptive_factor
        if level := state.level:
            row.update(slevel=level.value, slevel_drift=level.drift, slevel_jitter=level.jitter)
        if state.temperature_index is not None:
            row["inverse_temperature"] = self._target.beta
            row.update(temperature_index=state.temperature_index, log_weight=state.log_weight)
        return row


def _has(row: Row, column: str) -> bool:
    return not math.isnan(row.get(column, math.nan))


def _ratio(count: int, total: int) -> float:
    return count / total if total else math.nan
