"""log-copy: copy a range of iterations to a new log."""

from fbmpy.cli.options import chain_option, fbm_command, salvage_option
from fbmpy.cli.usage import usage_error
from fbmpy.log import Log
from fbmpy.run.editing.copying import Numbering, copy_iterations
from fbmpy.spec.numbers import parse_whole
from fbmpy.spec.ranges import IterationRange
from fbmpy.spec.record_types import IgnoredTypes


@fbm_command("[-TYPES] LOG RANGE NEW-LOG [FIRST[%STEP]]")
@chain_option
@salvage_option
def command(words: list[str], chain: int | None, salvage: bool) -> None:
    """Make a new log from a log's specifications, its data and a range of its iterations.

    RANGE is [LOW][:[HIGH]][%MODULUS], or - for no iterations. FIRST renumbers the copies, in steps
    of STEP (by default MODULUS). If NEW-LOG holds iterations, it is first moved to a backup name.

    \b
    -TYPES leaves things out, by FBM's letters:
        r  the seed          D  the data          o  the mc-spec     m  the schedule
        p  momenta           l  the slice level   b  tempering state
        i  each iteration's statistics and tuning state

    \b
    Example: keep every tenth iteration from 100 on, numbered from 1.
      log-copy log 100:%10 thin.h5 1%1
    """
    ignored, words = IgnoredTypes.split(words)
    if len(words) not in (3, 4):
        raise usage_error()
    source, range_word, target, *renumbering = words
    wanted = None if range_word == "-" else IterationRange.parse(range_word)
    numbering = None
    if renumbering:
        first, mark, step = renumbering[0].partition("%")
        modulus = wanted.modulus if wanted else 1
        numbering = Numbering(
            parse_whole(first, "the first new number"),
            parse_whole(step, "the step between new numbers", 1) if mark else modulus,
        )
    with Log(source, salvage) as log:
        copy_iterations(log, wanted, target, numbering, ignored, chain)
