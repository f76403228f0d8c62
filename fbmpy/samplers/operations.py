"""Run FBM's operations for one iteration, from a log's row to the next."""

import math
from functools import cached_property

import numpy as np

from fbmpy.engines.interfaces import AnyEngine, AnyPosterior
from fbmpy.engines.step_scales import StepScales
from fbmpy.engines.targets import make_target
from fbmpy.ladder import UNTEMPERED, Ladder
from fbmpy.mcmc.level import Level
from fbmpy.mcmc.momentum import heatbath
from fbmpy.mcmc.sequence import Transition, run_moves
from fbmpy.mcmc.state import ChainState
from fbmpy.mcmc.statistics import Statistics
from fbmpy.net.layout import NONE, Layout
from fbmpy.net.priors import fixed_sigmas, weight_scales
from fbmpy.rows import Row
from fbmpy.samplers.interface import Sampler
from fbmpy.samplers.moves import MOVES_WITH_MOMENTUM, bind_moves
from fbmpy.spec.operations import McSpec
from fbmpy.spec.sampling import Sampling

LOG_SIGMA_SPREAD = 0.5  # between the starts of chains
WIDEST_START = 1.0  # of a weight; vague priors would start it far out in a flat region


class OperationSampler(Sampler):
    """A row holds all that carries over, so an iteration depends only on it and the generator."""

    code = 1
    rejection_advice = (
        "Lower the step size factor in mc-spec by a third or more, or use 'mc-spec LOG auto'."
    )
    tempers = True

    def __init__(
        self,
        spec: McSpec,
        target: AnyPosterior,
        schedule: Ladder = UNTEMPERED,
        decay: float | None = None,
        temperature: float = 1.0,
    ) -> None:
        self._target, self._decay, self._temperature = target, decay, temperature
        self._moves = bind_moves(spec.operations, target, schedule, self._plot, decay)
        self._needs_momentum = bool(self.carried_arrays(spec, target.engine.layout))
        self._pinned = frozenset(np.flatnonzero(target.engine.layout.is_pinned).tolist())
        self._statistics = Statistics()  # of the iteration under way
        self._half_momentum = spec.integrator is None or spec.integrator.first != "halfq"
        if spec.integrator and (splitting := spec.integrator.splitting()):
            target.use_integrator(splitting)

    @classmethod
    def build(
        cls, spec: McSpec, engine: AnyEngine, schedule: Ladder, sampling: Sampling
    ) -> Sampler:
        return cls(spec, make_target(engine), schedule, sampling.decay, sampling.temperature)

    @classmethod
    def carried_arrays(cls, spec: McSpec, layout: Layout) -> dict[str, int]:
        return (
            {} if spec.names.isdisjoint(MOVES_WITH_MOMENTUM) else {"momentum": layout.weight_count}
        )

    def start_apart(self, generator: np.random.Generator, origin: Row | None) -> Row:
        """Sigmas scattered around the first chain's starting ones, and random weights to match."""
        layout = self._target.engine.layout
        own = LOG_SIGMA_SPREAD * generator.standard_normal(layout.sigma_count)
        own[np.isinf(layout.sigma_alpha)] = 0
        inherited = np.where(layout.sigma_parent == NONE, 0, own[layout.sigma_parent])
        sigmas = (origin["sigmas"] if origin else fixed_sigmas(layout)) * np.exp(own + inherited)
        scales = np.minimum(weight_scales(layout, sigmas), WIDEST_START)
        return {
            "weights": scales * generator.standard_normal(layout.weight_count),
            "sigmas": sigmas,
        }

    def start(self, generator: np.random.Generator, first: Row | None) -> Row:
        """Take the network and any momentum of `first`, or else begin as after net-gen's fix."""
        if first is not None:
            row = {"weights": first["weights"], "sigmas": first["sigmas"]}
            if len(first.get("momentum", ())) == len(first["weights"]):
                row["momentum"] = first["momentum"]
            return row
        layout = self._target.engine.layout
        return {"weights": np.zeros(layout.weight_count), "sigmas": fixed_sigmas(layout)}

    def iterate(self, last: Row, generator: np.random.Generator) -> Row:
        state, self._statistics = self._restore(last, generator), Statistics()
        has_momentum = "momentum" in last and not math.isnan(last["momentum"][0])
        if has_momentum:
            state.momentum[:] = last["momentum"]
        elif self._needs_momentum:
            heatbath(state)
        with np.errstate(all="ignore"):  # a diverging proposal is counted, and rejected
            state = run_moves(state, self._moves, self._statistics)
        row = self._record(state)
        if has_momentum or self._needs_momentum:
            row["momentum"] = state.momentum
        return row

    def _plot(self, state: ChainState) -> Transition:
        if self.on_plot:
            self.on_plot(self._record(state) | {"momentum": state.momentum})
        return state, None

    @cached_property
    def _step_scales(self) -> StepScales:
        return StepScales.for_engine(self._target.engine)

    def _restore(self, last: Row, generator: np.random.Generator) -> ChainState:
        """The inverse of `_record`. It also sets the target's sigmas and inverse temperature."""
        target, position = self._target, np.array(last["weights"], dtype=float)
        state = ChainState(
            target,
            find_scales=lambda: self._step_scales.compute(target.sigmas, target.beta),
            generator=generator,
            position=position,
            momentum=np.zeros(len(position)),
            temperature=self._temperature,
            half_momentum=self._half_momentum,
            pinned=self._pinned,
            accepts_in_a_row=last.get("accepts_in_a_row", 0),
            accepts_before_rejection=last.get("accepts_before_rejection", 0),
        )
        target.sigmas[:], target.beta = last["sigmas"], 1.0
        if _has(last, "adaptive_factor"):
            state.adaptive_factor = last["adaptive_factor"]
        if _has(last, "slevel"):
            state.level = Level(last["slevel"], last["slevel_drift"], last["slevel_jitter"])
        if _has(last, "inverse_temperature"):
            target.beta = last["inverse_temperature"]
            state.temperature_index = last["temperature_index"]
            state.temperature_direction = last.get("temperature_direction") or 1
            state.log_weight = last["log_weight"] if _has(last, "log_weight") else 0.0
        return state

    def _record(self, state: ChainState) -> Row:
        """The row that holds a state. What no operation has used gets no column."""
        row: Row = {
            "weights": state.position,
            "sigmas": self._target.sigmas.copy(),
            **self._statistics.row(),
            "accepts_in_a_row": state.accepts_in_a_row,
            "accepts_before_rejection": state.accepts_before_rejection,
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
            row["temperature_direction"] = state.temperature_direction
        return row


def _has(row: Row, column: str) -> bool:
    return not math.isnan(row.get(column, math.nan))
