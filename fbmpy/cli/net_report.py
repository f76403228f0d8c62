"""net-report: one HTML page about a log."""

from fbmpy.cli.options import chain_option, fbm_command, precision_option
from fbmpy.cli.sources import parse_log_and_output


@fbm_command("LOG [RANGE] PAGE.html")
@chain_option
@precision_option
def command(words: list[str], chain: int | None, precision: str | None) -> None:
    """Write one self-contained HTML page about a log.

    It shows the verdict of net-diag, predictions against the actual targets, their calibration,
    the inputs' relevance, the fit with its bands or the decision boundary, traces, and the
    specification. Predictions are scored on the test cases or, with a warning, the training cases.

    Without a RANGE it uses the draws after the warm-up, or what a trainer finished with.

    \b
    Example:
      net-report model.h5 report.html
      net-report log 101: report.html
    """
    from fbmpy.log import Log
    from fbmpy.report.page import write_page

    path, span, output = parse_log_and_output(words)
    with Log(path) as log:
        log.refuse_if_exported()
        write_page(log, output, span, chain, precision)
