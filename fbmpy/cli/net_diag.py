"""net-diag: say whether the chains can be trusted."""

import json

import click

from fbmpy.cli.options import chain_option, json_option, precision_option, print_lines, subcommand
from fbmpy.errors import UserError
from fbmpy.spec.ranges import IterationRange


@subcommand
@click.argument("path", metavar="LOG")
@click.argument("span", metavar="[RANGE]", required=False)
@click.option("--strict", is_flag=True, help="Fail if there is any fault, to stop a Makefile.")
@click.option("--all", "every_quantity", is_flag=True, help="List every quantity that is judged.")
@chain_option
@json_option
@precision_option
def command(
    path: str,
    span: str | None,
    strict: bool,
    every_quantity: bool,
    chain: int | None,
    as_json: bool,
    precision: str | None,
) -> None:
    """Say whether a log's draws can be trusted, and if not, what to do.

    It gives R-hat, effective sample sizes (ESS) and Monte Carlo errors for the log likelihood, the
    noise, the sigmas of groups and of inputs, and predictions at some training cases. Weights are
    never judged, since hidden units can swap places and signs.

    Without a RANGE it takes what follows the warm-up, as net-pred does. After net-fit --cv it
    repeats the held-out scores, which --json gives under `cv`.

    \b
    Example:
      net-diag log 501: --strict
    """
    from fbmpy.log import Log
    from fbmpy.report.diagnosis import diagnosis_json, diagnosis_lines
    from fbmpy.report.scores import validation_json, validation_lines
    from fbmpy.run.fitting.validation import load_validation
    from fbmpy.run.inspection.diagnosis import diagnose

    chosen = None if span is None else IterationRange.parse(span, open_ended=True)
    with Log(path) as log:
        log.refuse_if_exported()
        diagnosis, validation = diagnose(log, chosen, chain, precision), load_validation(log)
    if as_json:
        print_lines([json.dumps(diagnosis_json(diagnosis) | validation_json(validation))])
    else:
        print_lines(validation_lines(validation) if validation else [])
        print_lines(diagnosis_lines(diagnosis, every_quantity))
    if strict and not diagnosis.converged:
        raise UserError(f"{path} fails the diagnostics. {diagnosis.verdicts[0].finding}")
