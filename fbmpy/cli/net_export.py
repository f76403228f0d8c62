"""net-export: the draws as netCDF for ArviZ."""

import click

from fbmpy.cli.options import chain_option, fbm_command, precision_option
from fbmpy.cli.sources import parse_log_and_output


@fbm_command("LOG [RANGE] FILE.nc")
@click.option(
    "--no-likelihood", is_flag=True, help="Leave out the log likelihood: 8 bytes a draw and case."
)
@chain_option
@precision_option
def command(
    words: list[str], no_likelihood: bool, chain: int | None, precision: str | None
) -> None:
    """Write a log's draws as a netCDF file that ArviZ opens.

    It holds the weights and sigmas with named dimensions, the sampler's statistics, the training
    cases, and each case's log likelihood for az.loo. The warm-up has groups of its own. A RANGE
    such as 101: or %10 drops or thins iterations.

    \b
    Example:
      net-export model.h5 draws.nc
      python -c 'import arviz as az; print(az.loo(az.from_netcdf("draws.nc")))'
    """
    from fbmpy.log import Log
    from fbmpy.report.netcdf import write_netcdf

    path, span, output = parse_log_and_output(words)
    with Log(path) as log:
        write_netcdf(log, output, span, chain, not no_likelihood, precision)
