"""net-mc: sample networks from the posterior."""

import click

from fbmpy.cli.options import (
    device_option,
    fbm_command,
    jobs_option,
    precision_option,
    print_lines,
    scheduler_option,
)
from fbmpy.cli.usage import split_log
from fbmpy.engines.gpu.device import check_device
from fbmpy.errors import UserError, note
from fbmpy.log import LogWriter
from fbmpy.report.operations import plot_lines
from fbmpy.run.sampling.job import run_chains
from fbmpy.spec.sampling import Sampling

STUCK_ROWS = 20  # so many iterations of nothing but rejections, or heat, are not chance


@fbm_command("LOG ITERATION|@MINUTES [SAVE-MOD] [QUANTITIES] [/ DECAY [TEMPERATURE]]")
@click.option(
    "--chains",
    type=click.IntRange(min=1),
    metavar="K",
    help="Independent runs; new ones start apart.  [default: those in LOG, or 1]",
)
@jobs_option
@scheduler_option
@precision_option
@device_option
def command(
    words: list[str],
    chains: int | None,
    jobs: int | None,
    scheduler: str | None,
    precision: str | None,
    device: str,
) -> None:
    """Train: add networks that fit the data to LOG, by Markov chain Monte Carlo.

    Each chain goes on to ITERATION, or until it has used MINUTES of CPU time. An iteration does the
    operations of mc-spec, or if there are none, those of the self-tuning sampler, whose first 1000
    are a warm-up. Without training data, the chains sample the prior.

    Only multiples of SAVE-MOD are saved. DECAY replaces that of every heatbath, and TEMPERATURE
    divides the energy. QUANTITIES, as in net-tbl, are printed at each plot operation, one chain
    after another.

    Stop it at any time: the same command goes on from there, with the same draws.

    \b
    Example:
      net-mc log 2000 --chains 4
    """
    path, rest = split_log(words)
    if path == "-c":
        raise UserError("FBM's coupled chains ('-c') are not supported")
    sampling = Sampling.parse(rest)
    check_device(device, scheduler)
    with LogWriter(path) as writer:
        outcome = run_chains(
            writer,
            sampling,
            chains,
            jobs=jobs,
            scheduler=scheduler,
            precision=precision,
            device=device,
            on_plot=lambda points: print_lines(plot_lines(points, len(sampling.plotted) == 1)),
        )
        if outcome.rows and writer.log.spec("data") is None:
            note(f"{path} has no data-spec, so these are draws from the prior.")
    if outcome.rows and outcome.caveat:
        note(outcome.caveat)
    if not outcome.rows:
        first = writer.log.chains[0]
        reached = f"; its last iteration is {first.row(-1)['iteration']}" if len(first) else ""
        note(f"{path} has nothing more to save up to {rest[0]}{reached}")
    elif outcome.tempered == outcome.rows >= STUCK_ROWS:
        note(
            "Warning: no saved iteration is at temperature 1, so none is a draw from the "
            "posterior; see the schedule and its biases in mc-temp-sched"
        )
    elif outcome.all_rejected == outcome.rows >= STUCK_ROWS:
        note("Warning: every proposal was rejected; try a smaller step size in mc-spec")
