"""net-gd: train a network by plain gradient descent."""

from fbmpy.cli.options import fbm_command, jobs_option, precision_option
from fbmpy.cli.usage import split_log
from fbmpy.spec.descent import DescentSpec


@fbm_command("LOG ITERATION|@MINUTES [SAVE-MOD] / STEPSIZE ... [online|batch [GROUP ...]]")
@jobs_option
@precision_option
def command(words: list[str], jobs: int | None, precision: str | None) -> None:
    """Train one network by gradient descent, up to ITERATION or MINUTES of the log's CPU time.

    It descends on minus the log posterior, with the sigmas held fixed. Only multiples of SAVE-MOD
    are saved. A log without a network starts from weights within 0.01 of zero.

    Give one STEPSIZE, or one for each group of net-display; they are divided by the number of
    training cases plus one. An `online` iteration (the default) steps after each case in turn, and
    a `batch` iteration steps once. In each GROUP named, weights move more slowly out of the units
    whose gradient is small, which with early stopping mimics a relevance prior.

    \b
    Example: a small step, as narrow priors or little noise need; with wide ones try 0.4.
      net-gd log 20000 100 / 0.001 batch
    """
    from fbmpy.run.training.descent import descend

    path, rest = split_log(words)
    descend(path, DescentSpec.parse(rest), precision, jobs)
