"""Continue a log's Markov chains, and start new ones."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.engines.precision import resolve_precision
from fbmpy.errors import UserError, note
from fbmpy.executors.cores import share_cores, usable_cores
from fbmpy.log import Log, LogWriter, Row
from fbmpy.log.format import MAX_CHAINS
from fbmpy.run.jobs import Work, run_tasks
from fbmpy.run.sampling.chains import Chains
from fbmpy.run.stored.cases import load_observations
from fbmpy.run.stored.network import load_layout
from fbmpy.run.stored.recipes import check_operations, load_schedule, load_stages
from fbmpy.run.stored.seeds import load_seed
from fbmpy.run.stored.temperatures import check_last_rows, check_schedule
from fbmpy.samplers.registry import sampler_for
from fbmpy.spec.operations import McSpec
from fbmpy.spec.sampling import Sampling
from fbmpy.spec.schedule import Schedule

if TYPE_CHECKING:
    from fbmpy.run.sampling.plotting import Plotter


@dataclass
class Outcome:
    work: Chains  # for a later run of the same log, which then need not load its cases
    finished: bool = True  # false if the time ran out first
    seconds: float = 0.0  # on the clock, which starts once the cases and kernels are ready
    rows: int = 0  # saved by this run, in all chains
    all_rejected: int = 0  # rows in which every proposal was rejected
    tempered: int = 0  # rows at an inverse temperature other than 1
    caveat: str = ""  # the sampler's


def run_chains(
    writer: LogWriter,
    sampling: Sampling,
    chains: int | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    precision: str | None = None,
    device: str = "cpu",
    seconds: float = math.inf,
    earlier: Chains | None = None,
    label: str = "Sampling",
    on_plot: Callable[[Floats], None] | None = None,
) -> Outcome:
    """Run the first `chains` chains, by default all that the log has.

    `on_plot` gets the points that led to each saved row.
    """
    log = writer.log
    count = chains or len(log.chains)
    if count > MAX_CHAINS:
        raise UserError(f"{count:,} chains are over the limit of {MAX_CHAINS}")
    work = _load_work(log, sampling, resolve_precision(precision), device, earlier)
    layout, spec = work.layout, work.stages[-1].spec
    sampler = sampler_for(spec)
    lasts = {chain.index: chain.row(-1) for chain in log.chains[:count] if len(chain)}
    starts = {n: lasts.get(n) for n in range(count) if not work.is_finished(lasts.get(n))}
    if sampler.tempers:
        own = [last for last in lasts.values() if last.get("sampler") == sampler.code]
        check_last_rows(spec, work.schedule.inverse_temperatures, own, log.path)
    if earliest := [work.reached(last) for last in starts.values()]:
        for stage in work.stages:
            if stage.after >= min(earliest):  # a chain that is behind has yet to go through it
                check_schedule(stage.spec, load_schedule(log), log.path)

    lengths = {"weights": layout.weight_count, "sigmas": layout.sigma_count}
    lengths |= sampler.carried_arrays(spec, layout)
    like = {name: np.zeros(length) for name, length in lengths.items()}
    planned = {n: sampling.rows_after(work.reached(last)) or 0 for n, last in starts.items()}
    for number, rows in planned.items():
        writer.reserve(number, max(rows, 1), like)

    outcome = Outcome(work, caveat=sampler.caveat)

    def append(task: int, row: Row) -> None:
        if (points := row.pop("plotted", None)) is not None and on_plot:
            on_plot(points)
        writer.append(row.pop("chain", task), row)
        outcome.rows += 1
        outcome.all_rejected += row.get("rejection_rate") == 1
        outcome.tempered += row.get("inverse_temperature", 1.0) != 1

    tasks: Work = work
    if device == "gpu" and scheduler is None and starts and not work.plotter:
        from fbmpy.run.sampling.batched_chains import BatchedChains

        tasks, starts = BatchedChains(work, starts), {0: None}
    elif scheduler is None and starts and min(earliest) >= work.stages[-1].after:
        work.prepare(min(share_cores(usable_cores(jobs), len(starts))))  # forked workers share it
    began = time.monotonic()
    outcome.finished = run_tasks(
        tasks,
        starts,
        append,
        writer,
        jobs=jobs,
        scheduler=scheduler,
        ordered=bool(work.plotter),
        progress=None if work.plotter else (label, sum(planned.values()) or None),
        deadline=began + seconds,
    )
    outcome.seconds = time.monotonic() - began
    return outcome


def _load_work(
    log: Log, sampling: Sampling, precision: str, device: str, earlier: Chains | None
) -> Chains:
    """All that the chains need from the log, checked before any starts."""
    layout, stages, schedule = load_layout(log), load_stages(log), load_schedule(log)
    latest = stages[-1].spec
    check_operations(latest, layout)
    check_schedule(latest, schedule, log.path)
    if sampling.decay is not None and not sampler_for(latest).tempers:
        name = latest.operations[0].name
        raise UserError(f"{name} takes no decay or temperature; choose operations with mc-spec")
    samples_sigmas = any(name.endswith(("-hyper", "-sigmas")) for name in latest.names)
    if samples_sigmas and np.isfinite(layout.sigma_alpha[layout.sigma_is_pinned]).any():
        note(
            "Warning: these operations move neither the weights with a '!' prior nor the sigmas "
            "that set them; 'mc-spec LOG auto' samples both"
        )
    if latest.caveat:
        note(f"Warning: {latest.caveat}")
    if earlier and earlier.device == device:
        return replace(earlier, stages=stages, sampling=sampling)
    return Chains(
        layout,
        observations=load_observations(log, layout, may_be_compact=True),
        seed=load_seed(log),
        stages=stages,
        schedule=schedule or Schedule(()),
        origin=_find_origin(log),
        sampling=sampling,
        precision=precision,
        device=device,
        plotter=_load_plotter(log, latest, sampling, precision),
    )


def _load_plotter(log: Log, spec: McSpec, sampling: Sampling, precision: str) -> "Plotter | None":
    if not sampling.plotted:
        return None
    from fbmpy.run.sampling.plotting import Plotter

    plotter = Plotter(log, sampling.plotted, precision)
    if "plot" not in spec.names:
        note("Warning: no quantities are printed, since mc-spec has no plot operation")
        return None
    return plotter


def _find_origin(log: Log) -> Row | None:
    """The first chain's last row that no sampler made."""
    chain = log.chains[0]
    if "sampler" not in chain.names:
        return chain.row(-1) if len(chain) else None
    unsampled = np.flatnonzero(chain.read("sampler") == 0)
    return chain.row(int(unsampled[-1])) if len(unsampled) else None
