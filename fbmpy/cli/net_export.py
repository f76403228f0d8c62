"""net-export: a small model to ship, or the draws as netCDF for ArviZ."""

from typing import TYPE_CHECKING

import click

from fbmpy.cli.options import chain_option, fbm_command, precision_option
from fbmpy.cli.sources import parse_log_and_output
from fbmpy.errors import UserError, extra_advice, note
from fbmpy.report.printable import printable

if TYPE_CHECKING:
    from fbmpy.log import Log
    from fbmpy.run.fitting.deployment import Shipment

ONNX = ".onnx"


@fbm_command("LOG [RANGE] FILE")
@click.option("--model", is_flag=True, help="Write a small model that holds no training row.")
@click.option(
    "--draws",
    type=click.IntRange(min=1),
    metavar="N",
    help="Networks for --model to keep.  [default: up to 200, as fit in 5 MB]",
)
@click.option(
    "--neighbours",
    is_flag=True,
    help="With --model, keep the training rows too, if the fit predicts better by the nearest.",
)
@click.option(
    "--rare-labels", is_flag=True, help="With --model, name even labels that only a few rows have."
)
@click.option(
    "--no-likelihood", is_flag=True, help="Leave netCDF's log likelihood out, to save space."
)
@chain_option
@precision_option
def command(
    words: list[str],
    model: bool,
    draws: int | None,
    neighbours: bool,
    rare_labels: bool,
    no_likelihood: bool,
    chain: int | None,
    precision: str | None,
) -> None:
    """Write a small model to share (with --model), or a file for the ArviZ library to analyse.

    With --model, FILE has what predicting needs, and none of the training rows. net-apply,
    net-effects and Python's open_log take it in place of LOG. A FILE that ends in .onnx runs
    without fbmpy instead, in any ONNX runtime.

    Without it, FILE is netCDF. It holds the weights and sigmas with named dimensions, the sampler's
    statistics, the training cases, and each case's log likelihood for az.loo. The warm-up has
    groups of its own. A RANGE such as 101: or %10 drops or thins iterations.

    \b
    Example:
      net-export --model houses.h5 small.h5
      net-export --model houses.h5 houses.onnx
      net-export houses.h5 draws.nc
      python -c 'import arviz as az; print(az.loo(az.from_netcdf("draws.nc")))'
    """
    from fbmpy.log import Log
    from fbmpy.report.output_file import refuse_other_format

    if (model and no_likelihood) or ((draws or neighbours or rare_labels) and not model):
        own = "--neighbours" if neighbours else "--rare-labels" if rare_labels else "--draws"
        raise click.UsageError(f"{own} goes only with --model, and --no-likelihood only without")
    path, span, output = parse_log_and_output(words)
    with Log(path) as log:
        log.refuse_if_exported()
        if model:
            from fbmpy.run.fitting.deployment import Shipment, Wanted

            refuse_other_format(output, [ONNX], f"--model writes .h5 or {ONNX}")
            is_onnx = output.lower().endswith(ONNX)
            if is_onnx and neighbours:
                raise UserError("ONNX cannot express --neighbours; a name that ends in .h5 can")
            shipment = Shipment(log, Wanted(span, chain, draws, precision, neighbours, rare_labels))
            count = _write_onnx(log, shipment, output) if is_onnx else shipment.write_log(output)
            note("\n".join(map(printable, shipment.remarks(output, count))))
        else:
            from fbmpy.report.netcdf import SUFFIXES, write_netcdf

            refuse_other_format(output, SUFFIXES, "name it .nc for ArviZ, or give --model")
            write_netcdf(log, output, span, chain, not no_likelihood, precision)
            if not output.lower().endswith(SUFFIXES):
                note(
                    f"Warning: {output} is netCDF for ArviZ, and holds the training rows; "
                    "for a model that net-apply can use, give --model."
                )


def _write_onnx(log: "Log", shipment: "Shipment", path: str) -> int:
    from fbmpy.report.output_file import replacing

    try:
        from fbmpy.report.graph import write_onnx
    except ImportError:
        raise UserError(f"ONNX needs the package onnx: {extra_advice('onnx', 'onnx')}") from None
    with replacing(path, [ONNX], log.path) as scratch:
        model = shipment.model()
        write_onnx(model, shipment.sample and shipment.sample.outcomes.targets, scratch)
    return sum(map(len, model.networks))
