"""net-explain: what each column contributes to each row's prediction."""

from collections.abc import Iterator

import click

from fbmpy.cases import Cases
from fbmpy.cli.options import (
    keep_option,
    precision_option,
    subcommand,
    target_option,
    time_option,
)
from fbmpy.cli.reading import reading_options
from fbmpy.data.new_rows import open_new_rows, table_cases
from fbmpy.data.targets.base import Answer, after_kept
from fbmpy.log import Log
from fbmpy.report.output_file import FIGURE_SUFFIXES
from fbmpy.report.table_file import write_table
from fbmpy.run.answers.reasons import ROWS, Reasons
from fbmpy.run.fitting.fitted import load_fitted
from fbmpy.run.stored.cases import load_sample
from fbmpy.spec.reading import Reading


@subcommand
@click.argument("path", metavar="LOG")
@click.argument("table")
@keep_option
@click.option(
    "--out",
    metavar="FILE",
    help="Write a .csv, .parquet or .xlsx file, or draw a .png, .svg or .pdf.",
)
@target_option
@time_option
@reading_options
@precision_option
def command(
    path: str,
    table: str,
    keep: tuple[str, ...],
    out: str | None,
    target: str | None,
    time: float | None,
    reading: Reading,
    precision: str | None,
) -> None:
    """Show why each row of TABLE gets its prediction, as CSV or as a figure.

    LOG is from net-fit or net-export --model. `base` is the average prediction for the training
    rows. Under each column's name is how far it takes this row from there: its Shapley value. They
    add up to `prediction`, which is the mean or the probability that `output` names.

    A figure has bars for each of up to six rows, or else a dot for every row, coloured by the
    row's value in that column.

    \b
    Example:
      net-explain houses.h5 new.csv --keep id > reasons.csv
      net-explain houses.h5 new.csv --out reasons.png
    """
    with Log(path) as log:
        model, sample = load_fitted(log).part(target, path), load_sample(log, "train")
    reasons = Reasons(model, sample and sample.cases, time, path, precision)
    with open_new_rows(table, model.table, reading, every_row=True) as rows:
        kept = dict(zip(keep, map(rows.column, keep), strict=True))

        def parts() -> Iterator[tuple[list[Answer], Cases]]:
            for chunk, cases in table_cases(
                model.table, rows, False, False, min(model.most_rows, ROWS)
            ):
                texts = {name: chunk.text(place) for name, place in kept.items()}
                yield after_kept(texts, reasons.answers(cases, chunk.named_error)), cases

        if out and out.lower().endswith(FIGURE_SUFFIXES):
            from fbmpy.report.reason_figure import save_reasons

            save_reasons(parts(), model.table, len(kept), out)
        else:
            write_table((answers for answers, _ in parts()), out, table, FIGURE_SUFFIXES)
