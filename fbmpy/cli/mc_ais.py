"""mc-ais: show how the weights of annealing runs spread along the schedule."""

from fbmpy.cli.options import chain_option, fbm_command, print_lines
from fbmpy.cli.sources import leading
from fbmpy.errors import UserError
from fbmpy.report.annealing import FIELDS, rung_line
from fbmpy.run.inspection.annealing import weights_by_rung
from fbmpy.spec.ranges import split_logs_and_ranges


@fbm_command("VALUES LOG [RANGE] ...")
@chain_option
def command(words: list[str], chain: int | None) -> None:
    """Estimate how well a model explains the data, from annealed importance sampling (AIS).

    It summarises the runs' weights, in a line for each temperature that was saved.

    \b
    VALUES is one word, with a letter for each column:
      I i T  the index in the schedule; the inverse temperature; the temperature
      m M F  the mean weight; its logarithm; minus that
      v V    the variance of the weights over their mean; of their logarithms
      W      log(1 + v)
      a      the adjusted sample size, which is the number of runs over 1 + v

    At temperature 1, M is the log of the marginal likelihood. A good schedule makes W rise evenly
    to about 1. Chains and logs are pooled.

    \b
    Example:
      mc-ais IMW log
    """
    (letters,) = leading(words, 1)
    if not letters or not FIELDS.keys() >= set(letters):
        raise UserError(f"the values '{letters}' must be letters from {''.join(FIELDS)}")
    found = weights_by_rung(split_logs_and_ranges(words[1:], open_ended=True), chain)
    print_lines(rung_line(rung, letters) for rung in found)
