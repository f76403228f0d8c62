"""mean: average columns of numbers."""

from fbmpy.cli.options import fbm_command, print_lines
from fbmpy.data.fbm.piped import piped_rows
from fbmpy.errors import UserError, note
from fbmpy.report.summaries import bare_mean_lines, mean_lines
from fbmpy.spec.numbers import parse_whole
from fbmpy.utilities.means import batch_means, weighted_rows


@fbm_command("[-W|-w] [-b] [BATCH-SIZE]")
def command(words: list[str]) -> None:
    """Print the mean of each column on standard input, with its standard error.

    The errors take batches of BATCH-SIZE lines (1 by default) to be independent.

    \b
      -W   each line starts with a weight
      -w   each line starts with the logarithm of a weight
      -b   print bare numbers; given only weights, the log of their mean

    \b
    Example:
      net-tbl lL log 101: | mean 10
    """
    weights, log_weights = "-W" in words, "-w" in words
    if weights and log_weights:
        raise UserError("give -W for weights or -w for their logarithms, not both")
    size_word, *extra = [word for word in words if word not in ("-W", "-w", "-b")] or ["1"]
    size = parse_whole(size_word, "the batch size", 1)
    if extra:
        raise UserError(f"unexpected '{extra[0]}' after the batch size")
    row_weights, values = weighted_rows(piped_rows(), weights, log_weights)
    result = batch_means(row_weights, values, size)
    if len(values) % size:
        note(f"the last batch has only {len(values) % size} of {size} lines, and is left out")
    weighted = weights or log_weights
    print_lines(bare_mean_lines(result) if "-b" in words else mean_lines(result, weighted))
