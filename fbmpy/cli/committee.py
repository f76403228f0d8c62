"""committee: score the average of several networks."""

import json
from typing import Any

import click

from fbmpy.cli.options import chain_option, fbm_command, json_option, precision_option, print_lines
from fbmpy.cli.sources import parse_sources


@fbm_command("LOG [RANGE] ... [/ TEST-INPUTS TEST-TARGETS]")
@click.option(
    "--rank",
    type=click.Choice(["none", "validation", "train", "evidence", "test"], case_sensitive=False),
    default="none",
    show_default=True,
    help="Let the best networks join first. Ranking by test score leaks the test set.",
)
@click.option("--size", type=click.IntRange(min=1), metavar="K", help="Take only the first K.")
@click.option("--curve", is_flag=True, help="Give the result at each size too.")
@chain_option
@json_option
@precision_option
def command(words: list[str], as_json: bool, **choices: Any) -> None:
    """Average networks' predictions, and score the committee and its members on test cases.

    The score is accuracy for classes, and otherwise the RMS error in the targets' own units. The
    test cases are the first log's, or those after the slash.

    A log without a RANGE gives its finished members or restarts. Failing those, it gives an
    optimiser's last network, or a Markov chain's draws after the warm-up.

    \b
    Example:
      committee log --rank validation --size 20 --curve
    """
    from fbmpy.report.committee import committee_json, committee_lines
    from fbmpy.run.prediction.committee import form_committee

    committee = form_committee(*parse_sources(words), **choices)
    print_lines([json.dumps(committee_json(committee))] if as_json else committee_lines(committee))
