"""log-equal: say whether two iterations are equal."""

from fbmpy.cli.options import chain_option, fbm_command
from fbmpy.cli.usage import usage_error
from fbmpy.errors import UserError, note
from fbmpy.log import Log, Row
from fbmpy.run.editing.comparing import rows_at, same_rows, same_specs
from fbmpy.spec.numbers import parse_whole
from fbmpy.spec.record_types import IgnoredTypes

EQUAL, DIFFERENT, CANNOT_TELL = 0, 1, 255


@fbm_command("[-TYPES] LOG INDEX OTHER-LOG OTHER-INDEX")
@chain_option
def command(words: list[str], chain: int | None) -> int:
    """Test whether two iterations are exactly equal: the status is 0 if so, 1 if not, 255 on error.

    All is compared, chain by chain, but the CPU time. Index -1 stands for the specifications made
    before any iteration. -TYPES leaves things out, as for log-copy: with -i, only the state of the
    chain counts, and W and S stand for the weights and the sigmas.

    \b
    Example:
      log-equal -i first.h5 100 second.h5 100 && echo same
    """
    try:
        return EQUAL if _equal(words, chain) else DIFFERENT
    except (UserError, OSError) as error:  # the usual status would mean "different"
        note(f"log-equal: {error}")
        return CANNOT_TELL


def _equal(words: list[str], chain: int | None) -> bool:
    ignored, words = IgnoredTypes.split(words)
    if len(words) != 4:
        raise usage_error()
    indexes = [parse_whole(word, "an index", -1) for word in words[1::2]]
    with Log(words[0]) as first, Log(words[2]) as second:
        if -1 in indexes:
            return indexes == [-1, -1] and same_specs(first, second, ignored)
        return same_rows(_rows(first, indexes[0], chain), _rows(second, indexes[1], chain), ignored)


def _rows(log: Log, index: int, chain: int | None) -> list[Row | None]:
    rows = rows_at(log, index, chain)
    if not any(rows):
        raise UserError(f"{log.name_of(chain)} has no iteration {index}")
    return rows
