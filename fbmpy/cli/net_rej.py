"""net-rej: draw networks from the posterior by rejection."""

from fbmpy.cli.options import fbm_command, precision_option
from fbmpy.cli.usage import usage_error
from fbmpy.errors import note
from fbmpy.log import LogWriter
from fbmpy.run.sampling.rejection import sample_by_rejection
from fbmpy.spec.numbers import parse_whole


@fbm_command("LOG MAX-INDEX [REJECTION-LIMIT]")
@precision_option
def command(words: list[str], precision: str | None) -> None:
    """Check net-mc on a tiny problem: add exact, independent draws from the posterior to LOG.

    Networks are drawn from the prior, and kept in proportion to their likelihood, so with more than
    a few cases hardly any is kept. The run ends at iteration MAX-INDEX, or once REJECTION-LIMIT
    networks in all have been rejected.

    \b
    Example:
      net-rej log 999 1000000
    """
    if len(words) not in (2, 3):
        raise usage_error()
    last = parse_whole(words[1], "the last index")
    limit = parse_whole(words[2], "the rejection limit", 1) if words[2:] else None
    with LogWriter(words[0]) as writer:
        tally = sample_by_rejection(writer, last, limit, precision)
    if tally.rejected == limit:
        note("Rejection limit reached")
    note(f"Acceptance rate: {tally.accepted / (tally.accepted + tally.rejected):.1e}")
