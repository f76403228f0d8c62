"""net-pred: predict test cases from a set of networks."""

import os
import sys

from fbmpy.cli.options import chain_option, fbm_command, precision_option
from fbmpy.cli.sources import SOURCES, leading, parse_sources
from fbmpy.errors import UserError
from fbmpy.report.predictions import prediction_text
from fbmpy.run.prediction.guesses import predict_cases
from fbmpy.spec.prediction import LETTERS, PredictionOptions


@fbm_command(f"LETTERS {SOURCES}")
@chain_option
@precision_option
def command(words: list[str], chain: int | None, precision: str | None) -> None:
    """Predict test cases by averaging a log's networks, and score the predictions.

    The cases are the first log's test cases, unless others follow a slash, as in data-spec. For a
    table with named columns and a log from net-fit, use net-apply.

    RANGE picks iterations, as [@][LOW][:[HIGH]][%MODULUS|+COUNT]; with @ its bounds are minutes of
    CPU time. Without one, it uses the draws after the warm-up, or what a trainer finished with.
    Chains are pooled. LETTERS choose what is printed:

    \b
      i t  the inputs; the targets
      p    the log probability of the targets
      m    the most probable class, and whether it is wrong
      n    the mean, or each class's probability, and its squared error
      d    the median and its absolute error
      D    the mean of the networks' own medians
      q Q  the 10% and 90% quantiles; the 1% and 99% ones
      E    the errors that a binary model expects to make
      r    targets and guesses in the data's own units
      a    only the averages
      b B  bare numbers; B adds a blank line when the first input changes
      0-9  only the part of the outputs that comes from these hidden layers

    \b
    Example: average scores from iteration 101 on; then guesses for new cases.
      net-pred npa log 101:
      net-pred rndq log 101: / new-cases.txt
    """
    (letters,) = leading(words, 1)
    if os.path.isfile(letters) and not set(letters) <= {*LETTERS, *"0123456789"}:
        raise UserError(
            f"the letters of what to print come first, as in 'net-pred n {letters}'; "
            "for a table and a model from net-fit, use net-apply"
        )
    options = PredictionOptions.parse(letters)
    result = predict_cases(options, *parse_sources(words[1:]), chain, precision)
    sys.stdout.writelines(prediction_text(result, options))
