"""data-spec: copy data into a log, or show its data specification."""

import click

from fbmpy.cli.options import fbm_command, print_lines
from fbmpy.cli.usage import split_log
from fbmpy.errors import UserError, note
from fbmpy.log import Log, LogWriter
from fbmpy.report.data import describe_data, echoed_cases
from fbmpy.run.editing.data_spec import specify_data
from fbmpy.run.stored.cases import require_data_spec
from fbmpy.spec.data import DataSpec
from fbmpy.spec.slashes import split_at_slash


@fbm_command("LOG [INPUTS TARGETS [RANGE] [-n|-e] / SOURCES [/ TRANSFORMS [/ TRANSFORMS]]]")
@click.option("--weights", is_flag=True, help="A training case's weight follows its targets.")
@click.option("--exposure", is_flag=True, help="Each case's exposure follows its inputs.")
def command(words: list[str], weights: bool, exposure: bool) -> None:
    """Copy training and test data into LOG, or show its data specification.

    A case is a row of data, with INPUTS values to predict from and TARGETS to predict. RANGE makes
    targets integers: K for 0 to K-1, + for 0 and up, - for any. With -e the data are printed as
    read. With -n they are not read now, and later commands read the files.

    SOURCES are those of the training inputs and targets, then optionally of the test inputs and
    targets. Each is [FILE][@[-]FIRST[:LAST]][,COLUMN...], where - excludes the lines. A source of
    targets carries on from its inputs, so "." means the next columns of the same lines. A FILE
    of %COMMAND reads what that command prints. A target of ? is missing.

    TRANSFORMS, for inputs and then for targets, are I (none) or [L][+SHIFT][xSCALE]: take the
    logarithm, add, multiply. An amount of @ gives the training data mean 0 or variance 1. A final
    "..." repeats the last one. For an input, ~K tames long tails, standardises, and adds K details
    as further inputs of the network, which let the input's effect bend anywhere. ~Kt is for a time,
    whose effect may go on wandering beyond the data. CK is for one of K labels, numbered from 0,
    and gives the network an indicator of each; CK:E gives it E inputs, for net-spec's ei. A final T
    marks a treatment, and adds a copy of its inputs and what the others predict of them.

    \b
    Example: five inputs and a target on each line; then chosen lines and columns, transformed.
      data-spec log 5 1 / train . test .
      data-spec log 3 1 / d.csv@2:101,1,2,5 ,7 d.csv@102:,1,2,5 ,7 / +@x@ ... / L
    """
    path, rest = split_log(words)
    if not (rest or weights or exposure):
        return _show(path)
    if echo := "-e" in split_at_slash(rest)[0]:
        rest.remove("-e")
    spec = DataSpec.parse(rest, weights, exposure)
    if echo and not spec.copied:
        raise UserError("-e prints the data, which -n leaves unread")
    with LogWriter(path) as writer:
        train, test = specify_data(writer, spec)
    for part, cases in ("training", train), ("test", test):
        if cases is not None:
            note(f"Number of {part} cases: {len(cases)}")
    if echo and train is not None:
        print_lines(echoed_cases(train, test))


def _show(path: str) -> None:
    with Log(path) as log:
        print(describe_data(require_data_spec(log)), end="")
