"""net-eval: the functions that networks compute, on a grid or at given inputs."""

import sys

from fbmpy.cli.options import chain_option, fbm_command
from fbmpy.cli.usage import usage_error
from fbmpy.report.number_rows import number_rows
from fbmpy.run.prediction.evaluation import evaluate_networks
from fbmpy.spec.evaluation import EvaluationSpec


@fbm_command("[-i] [-h[N]] [-o|-t] LOG [RANGE] (/ INPUTS | / LOW HIGH STEPS ...)")
@chain_option
def command(words: list[str], chain: int | None) -> None:
    """Print the function that each network computes, as inputs and outputs to plot.

    The inputs come from a file, and are then transformed as data-spec says, or form a grid with
    STEPS + 1 points along each input, where a blank line separates networks. Outputs are never
    transformed back. Without a RANGE it uses the draws after the warm-up, or what a trainer
    finished with.

    \b
      -i      leave out the inputs
      -h -hN  add the units of every hidden layer, or of layer N, counted from 0
      -o      leave out the outputs
      -t      draw random targets from the model in place of the outputs

    \b
    Example: every 20th network from the 100th, as its one input goes from -3 to 3.
      net-eval log 100:%20 / -3 3 200
    """
    if not words:
        raise usage_error()
    spec = EvaluationSpec.parse(words)
    for place, blocks in enumerate(evaluate_networks(spec, chain)):
        sys.stdout.write("\n" if place and spec.grid else "")
        for block in blocks:
            sys.stdout.writelines(number_rows(" %+.6e" * block.shape[1], block))
