"""model-spec: set or show the data model."""

from fbmpy.cli.options import fbm_command, print_lines
from fbmpy.cli.usage import split_log
from fbmpy.log import Log, LogWriter
from fbmpy.report.spec_text import model_lines
from fbmpy.run.stored.network import load_model, store_model
from fbmpy.spec.model import ModelSpec


@fbm_command("LOG [MODEL]")
def command(words: list[str]) -> None:
    """Say how targets depend on the network's outputs, or show the model of LOG.

    The log must have no iterations yet. MODEL is one of:

    \b
      real NOISE-PRIOR   regression; a third alpha in the prior gives t noise
      binary             a logistic probability for each target
      class              one target, with a softmax over the outputs
      count              Poisson counts; the outputs are their log means
      survival const-hazard
      survival pw-const-hazard [log] TIME TIME...
                         the output is the log hazard; if piecewise, the first input is time

    \b
    Example:
      model-spec log real 0.05:0.5
    """
    path, rest = split_log(words)
    if rest:
        model = ModelSpec.parse(rest)
        with LogWriter(path) as writer:
            store_model(writer, model)
    else:
        with Log(path) as log:
            print_lines(model_lines(load_model(log)))
