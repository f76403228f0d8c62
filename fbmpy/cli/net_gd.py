"""net-gd: train a network by plain gradient descent."""

from fbmpy.cli.options import fbm_command, jobs_option, precision_option
from fbmpy.cli.usage import split_log
from fbmpy.spec.descent import DescentSpec


@fbm_command("LOG ITERATION|@MINUTES [SAVE-MOD] / STEPSIZE ... [online|batch [GROUP ...]]")
@jobs_option
@precision_option
def command(words: list[str], jobs: int | None, precision: str | None) -> None:
    """Descend on minus the log posterior, with the sigmas held fixed, up to ITERATION.

    Or go on until the log has used MINUTES of CPU time. Only multiples of SAVE-MOD are saved.
    A log without a network starts from weights within 0.01 of zero.

    Give one STEPSIZE, or one for each group of net-display; they are divided by the number of
    training cases plus one. An `online` iteration (the default) steps after each case in turn, and
    a `batch` iteration steps once. In each GROUP named, weights move more slowly out of the units
    whose gradient is small, which with early stopping mimics a relevance prior.

    \b
    Example:
      net-gd log 20000 100 / 0.4 batch
    """
    from fbmpy.run.training.descent import descend

    path, rest = split_log(words)
    descend(path, DescentSpec.parse(rest), precision, jobs)
