"""model-spec: set or show the data model."""

import inspect

from fbmpy.cli.options import fbm_command, print_lines
from fbmpy.cli.usage import split_log
from fbmpy.log import Log, LogWriter
from fbmpy.net.likelihoods import REGISTRY, parse_model
from fbmpy.report.spec_text import model_lines
from fbmpy.run.stored.network import load_model, store_model


@fbm_command("LOG [MODEL]")
def command(words: list[str]) -> None:
    """Say what kind of target the network predicts, or show the model of LOG.

    The log must have no iterations yet. NOISE-PRIOR is written like a prior of net-spec, and DF is
    degrees of freedom. MODEL is one of:

    \b
      {models}

    \b
    Example: regression, with noise of about 0.05 or whatever the data show.
      model-spec log real 0.05:0.5
    """
    path, rest = split_log(words)
    if rest:
        model = parse_model(rest)
        with LogWriter(path) as writer:
            store_model(writer, model)
    else:
        with Log(path) as log:
            print_lines(model_lines(load_model(log)))


_USAGES = "\n".join(each.usage for each in REGISTRY).replace("\n", "\n  ")
command.help = inspect.cleandoc(command.help or "").format(models=_USAGES)
