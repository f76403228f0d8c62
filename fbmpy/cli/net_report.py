"""net-report: one HTML page about a log."""

import click

from fbmpy.cli.options import chain_option, fbm_command, precision_option, target_option
from fbmpy.cli.sources import parse_log_and_output
from fbmpy.errors import note


@fbm_command("LOG [RANGE] PAGE.html")
@click.option("--title", metavar="TEXT", help="The heading.  [default: Predicting TARGET]")
@target_option
@chain_option
@precision_option
def command(
    words: list[str],
    title: str | None,
    target: str | None,
    chain: int | None,
    precision: str | None,
) -> None:
    """Write a report on the model in LOG, as one HTML page to open in a browser.

    It shows how good the predictions are, which columns matter and how, and whether the fit ran for
    long enough. The scores are on unseen rows after net-fit --cv, or if the log has test cases;
    otherwise they are on the training rows, which flatters them, and the page says so.

    A RANGE of iterations, such as 101:, is seldom needed. The default is those after the warm-up,
    or what a trainer finished with.

    \b
    Example:
      net-report houses.h5 report.html --title 'House prices in Ely'
      net-report log 101: report.html
    """
    from fbmpy.log import Log
    from fbmpy.report.output_file import refuse_other_format
    from fbmpy.report.page import write_page
    from fbmpy.report.printable import printable
    from fbmpy.run.fitting.target_log import target_log, target_names

    path, span, output = parse_log_and_output(words)
    refuse_other_format(output, (".html", ".htm"), "a report is .html, which a browser can print")
    with Log(path) as log:
        log.refuse_if_exported()
        if target is None and (first := target_names(log)[0]):
            note(printable(f"This report is on '{first}'; --target chooses another."))
        with target_log(log, target) as own:
            write_page(own, output, span, chain, precision, title)
    if not output.lower().endswith((".html", ".htm")):
        note(f"Warning: {output} holds HTML; a browser opens it once its name ends in .html.")
