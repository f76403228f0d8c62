"""Judge whether a log's draws can be trusted."""

import math
from dataclasses import dataclass, field

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.convergence import verdicts
from fbmpy.convergence.quantities import Quantity, measure
from fbmpy.convergence.settling import MAX_MOVEMENT
from fbmpy.convergence.verdicts import Verdict
from fbmpy.errors import UserError
from fbmpy.log import Log
from fbmpy.predict.importance import Importance
from fbmpy.run.inspection.invariants import PROBES, judged_sigmas, saturations, trace_invariants
from fbmpy.run.inspection.settling import MOVING_CASES, prediction_movement
from fbmpy.run.inspection.variables import equal_ends
from fbmpy.run.stored.cases import typical_cases
from fbmpy.run.stored.network import load_layout
from fbmpy.run.stored.recipes import load_schedule, operations_history
from fbmpy.run.stored.selection import NetworkPool, Selection, filled_chains, posterior_rows, select
from fbmpy.run.stored.temperatures import count_tours, heating_caveat, rungs, tempered
from fbmpy.samplers.registry import sampler_with_code
from fbmpy.spec.ranges import IterationRange

MIN_LENGTH = 20  # draws a chain; with fewer, every measure is noise
MAX_DRAWS = 20_000  # longer runs are thinned
MAX_VALUES = 20_000_000  # quantities times draws


@dataclass
class Diagnosis:
    verdicts: list[Verdict] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    quantities: list[Quantity] = field(default_factory=list)
    chains: int = 0
    draws: int = 0  # of each chain
    iterations: tuple[int, int] | None = None  # the first and the last
    rejection_rate: float = math.nan
    importance_ess: float = math.nan  # after annealed importance sampling
    movement: float = math.nan  # of the predictions with more sampling, over their uncertainty

    @property
    def settled(self) -> bool:
        """The predictions have; this asks far less than `converged`."""
        is_broken = any(verdict.kind in verdicts.BROKEN for verdict in self.verdicts)
        return self.movement <= MAX_MOVEMENT and not is_broken

    @property
    def converged(self) -> bool:
        return not self.verdicts

    @property
    def moving(self) -> list[Quantity]:
        return [quantity for quantity in self.quantities if not math.isnan(quantity.bulk_ess)]

    @property
    def max_rhat(self) -> float:
        return max((quantity.rhat for quantity in self.moving), default=math.nan)

    @property
    def min_ess(self) -> float:
        least = min((quantity.ess for quantity in self.moving), default=math.nan)
        return float(np.fmin(least, self.importance_ess))


def diagnose(
    log: Log,
    span: IterationRange | None = None,
    chain: int | None = None,
    precision: str | None = None,
) -> Diagnosis:
    """Judge the sampled iterations in a range or, without one, those after the warm-up."""
    present = filled_chains(log, chain)
    chosen = posterior_rows(log, span, chain)
    if not present:
        raise UserError(f"{log.name_of(chain)} has no networks yet; net-mc samples some")
    if not chosen and span is not None:
        raise UserError(f"{log.name_of(chain)} has no finished iterations in the range")
    if not chosen:
        finding = "the warm-up, or the first annealing run, is not over"
        if any(not rows.log_weights().any() for rows in select(log, span, chain)):
            finding = "no iteration is at temperature 1"
        return Diagnosis([verdicts.too_short(finding)])
    sampled = [rows[rows.read("sampler", 0) != 0] for rows in chosen]
    if not any(map(len, sampled)):
        return Diagnosis([verdicts.NOT_SAMPLED])

    diagnosis = Diagnosis(notes=_temperature_notes(log, select(log, span, chain), chosen))
    if trained := sum(map(len, chosen)) - sum(map(len, sampled)):
        diagnosis.notes.append(f"Left out: {trained} network(s) that net-mc did not sample.")
    usable = [rows for rows in sampled if len(rows) >= MIN_LENGTH]
    if not usable:
        finding = f"judging takes {MIN_LENGTH} a chain, and there are {max(map(len, sampled))}"
        diagnosis.verdicts.append(verdicts.too_short(finding))
        return diagnosis
    if len(usable) < len(present):
        diagnosis.notes.append(
            f"Left out: {len(present) - len(usable)} chain(s) with too few draws."
        )
    _judge(diagnosis, usable, precision)
    return diagnosis


def _temperature_notes(log: Log, in_range: list[Selection], chosen: list[Selection]) -> list[str]:
    notes = [caveat] if (caveat := heating_caveat(chosen)) else []
    if hot := sum(map(len, in_range)) - sum(map(len, chosen)):
        notes.append(f"Left out: {hot} iteration(s) at other temperatures than 1.")
    if "sim-temp" in _last_operations(log) and (schedule := load_schedule(log)):
        coldest = len(schedule.inverse_temperatures) - 1
        tours = sum(count_tours(rungs(tempered(rows)), coldest) for rows in in_range)
        advice = "" if tours else "; change the schedule or its biases"
        if not hot:
            advice += ", unless mc-temp-filter made this log"
        notes.append(f"sim-temp was seen to make {tours} tour(s) to the hottest and back{advice}.")
    return notes


def _last_operations(log: Log) -> set[str]:
    """An imported run has no mc-spec, but its last row shows any tempering."""
    if stages := operations_history(log):
        return stages[-1].spec.names
    last = filled_chains(log)[0][-1:]
    if len(tempered(last)) and not last.log_weights().any():
        return {"sim-temp"}
    return {"temp-trans"} if last.read("log_ratio_heating", 0.0).any() else set()


def _judge(diagnosis: Diagnosis, chains: list[Selection], precision: str | None) -> None:
    """Fill in the diagnosis from chains that each have enough sampled draws."""
    kept = _equal_lengths(chains, diagnosis.notes)
    iterations = kept[0].read("iteration")
    invariants = trace_invariants(NetworkPool(kept), precision)
    diagnosis.chains, diagnosis.draws = len(kept), len(iterations)
    diagnosis.iterations = int(iterations[0]), int(iterations[-1])
    values = invariants.values.reshape(len(invariants.names), len(kept), -1)
    diagnosis.quantities = measure(invariants.names, invariants.kinds, values)

    found = verdicts.mixing_verdicts(diagnosis.moving, iterations)
    rates = [_mean_of_known(rows.read("rejection_rate", math.nan)) for rows in chains]
    diagnosis.rejection_rate = _mean_of_known(np.array(rates))
    sampler = sampler_with_code(chains[0][-1:].read("sampler")[0])
    if _last_operations(chains[0].log) & {"sim-temp", "temp-trans"}:
        diagnosis.notes.append(
            "Rejections are not judged, since changes of temperature add to them."
        )
    else:
        found += verdicts.rejection_verdicts(rates, not found, sampler.rejection_advice)
    if sampler.caveat:
        diagnosis.notes.append(sampler.caveat)
    if (log_weights := np.concatenate([rows.log_weights() for rows in chains])).any():
        diagnosis.importance_ess = Importance.of(log_weights).adjusted_sample_size
        diagnosis.notes.append("The table ignores the annealing runs' importance weights.")
        found += verdicts.weight_verdicts(diagnosis.importance_ess)
    elif diagnosis.moving and (train := typical_cases(chains[0].log, MOVING_CASES)):
        diagnosis.movement = prediction_movement(chains, train, precision)
    if diagnosis.moving:  # a chain stuck at its start has not collapsed
        found += verdicts.signal_verdicts(invariants.signal)
    pool, by_name = NetworkPool(kept), dict(zip(invariants.names, values, strict=True))
    sigmas = {
        name: (np.median(by_name[name], axis=1).max(), pool.layout.sigma_width[place])
        for place, name in judged_sigmas(pool.layout).items()
    }
    found += verdicts.runaway_verdicts(sigmas, saturations(pool, invariants.probes))
    diagnosis.verdicts = [*verdicts.finiteness_verdicts(diagnosis.quantities), *found]

    if held := sum(q.kind == "sigma" and q.sd == 0 for q in diagnosis.quantities):
        diagnosis.notes.append(f"{held} free sigma(s) never changed; sample-sigmas updates them.")
    if overflows := sum(int(rows.read("nonfinite", 0).sum()) for rows in chains):
        diagnosis.notes.append(f"{overflows} proposal(s) had no finite energy, and were rejected.")
    if len(kept) == 1:
        diagnosis.notes.append("One chain cannot reveal other modes; net-mc --chains 4 can.")


def _equal_lengths(chains: list[Selection], notes: list[str]) -> list[Selection]:
    """The same number of draws from the end of each chain, and few enough to measure quickly."""
    length = min(map(len, chains))
    if length < max(map(len, chains)):
        notes.append(f"The chains differ in length, so the last {length} draws of each count.")
    quantities = len(judged_sigmas(load_layout(chains[0].log))) + PROBES
    room = max(min(MAX_DRAWS, MAX_VALUES // quantities) // len(chains), 10 * MIN_LENGTH)
    step = math.ceil(length / room)
    if step > 1:
        notes.append(f"One draw in {step} was measured, so the true ESS may be greater.")
    return [rows[(length - 1) % step :: step] for rows in equal_ends(chains)]


def _mean_of_known(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else math.nan
