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
    """Say whether a fit ran for long enough, and if not, what to do.

    A fit collects networks, called draws, in independent runs, called chains. To predict, it is
    enough that the predictions have settled. The other verdicts matter if you mean to interpret the
    networks themselves. They judge the noise, the sigmas (typical sizes of weights), the log
    likelihood and some predictions, but no single weight, since hidden units can swap places.

    \b
      R-hat      1 if the chains agree; above 1.05 is a fault
      ESS        how many independent draws these are worth; under 100 is a fault
      MC error   how far the mean might be from that of an endless run

    After net-fit --cv it repeats the scores, which --json gives under `cv`. Among them:

    \b
      CRPS, Brier score      errors that count uncertainty too; lower is better
      AUC                    how well classes are told apart: 1 is perfectly
      total over actual      the sum of the predicted means over the true sum
      mean log probability   of the true values; higher is better
      no inputs              the score of a guess that uses no column

    A RANGE of iterations, such as 101:, replaces the default of those after the warm-up.

    \b
    Example:
      net-diag houses.h5
      net-diag log 101: --strict
    """
    from fbmpy.log import Log
    from fbmpy.report.diagnosis import diagnosis_json, diagnosis_lines
    from fbmpy.report.scores import all_validation_lines, validation_json
    from fbmpy.run.fitting.validation import load_validations
    from fbmpy.run.inspection.diagnosis import diagnose
    from fbmpy.run.stored.names import load_names, load_table_spec
    from fbmpy.run.stored.network import load_layout

    chosen = None if span is None else IterationRange.parse(span, open_ended=True)
    with Log(path) as log:
        log.refuse_if_exported()
        diagnosis, validation = diagnose(log, chosen, chain, precision), load_validations(log)
        input_sets = load_names(log, load_layout(log)).input_sets if load_table_spec(log) else []
    if as_json:
        print_lines([json.dumps(diagnosis_json(diagnosis) | validation_json(validation))])
    else:
        print_lines(all_validation_lines(validation))
        print_lines(diagnosis_lines(diagnosis, every_quantity, input_sets))
    if strict and not diagnosis.converged:
        raise UserError(f"{path} fails the diagnostics. {diagnosis.verdicts[0].finding}")
