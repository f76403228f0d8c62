"""series: analyse a time series."""

from fbmpy.cli.options import fbm_command, print_lines
from fbmpy.cli.usage import usage_error
from fbmpy.data.fbm.piped import piped_rows
from fbmpy.errors import UserError
from fbmpy.report.summaries import echoed_series, series_lines
from fbmpy.spec.numbers import parse_real, parse_whole
from fbmpy.utilities.series import split_realisations, summarise


@fbm_command("LETTERS [MAX-LAG [PRESUMED-MEAN]]")
def command(words: list[str]) -> None:
    """Analyse a stationary series: the first number of each line on standard input.

    Blank lines separate realisations. A PRESUMED-MEAN replaces the sample mean in variances and
    correlations. LETTERS choose what is printed:

    \b
      m   the mean; its standard error needs MAX-LAG or equally long realisations
      s   the standard deviation
      v   the variance
      a   autocorrelations
      c   1 + 2 * the sum of the autocorrelations up to each lag
      b   only the bare table of a and c
      e   nothing but the numbers as read

    \b
    Example:
      net-tbl l log 101: | series mac 20
    """
    if not 1 <= len(words) <= 3:
        raise usage_error()
    letters = set(words[0])
    if not letters or letters - set("msvacbe"):
        raise UserError(f"'{words[0]}' is not made of the letters m, s, v, a, c, b and e")
    if "b" in letters and (letters & set("msv") or not letters & set("ac")):
        raise UserError(f"'{words[0]}': b goes with a or c, and not with m, s or v")
    max_lag = parse_whole(words[1], "the greatest lag") if words[1:] else None
    presumed_mean = parse_real(words[2], "the presumed mean") if words[2:] else None
    realisations = split_realisations(piped_rows(fields=1))
    if "e" in letters:
        print_lines(echoed_series(realisations))
    else:
        print_lines(series_lines(summarise(realisations, max_lag, presumed_mean), words[0]))
