"""net-apply: predictions for the rows of a table, from a log that net-fit made."""

import json
import sys
from collections.abc import Iterator
from functools import cache

import click

from fbmpy.cli.options import keep_option, precision_option, subcommand
from fbmpy.cli.reading import reading_options
from fbmpy.data.new_rows import cases_as_trained, open_new_rows, table_cases
from fbmpy.data.targets.base import Answer, Question, after_kept
from fbmpy.data.targets.quantity import USUAL_LEVELS
from fbmpy.errors import UserError, note
from fbmpy.log import Log
from fbmpy.nulls import with_nulls
from fbmpy.report import prediction_table
from fbmpy.report.printable import printable
from fbmpy.report.table_file import write_table
from fbmpy.run.fitting import fitted
from fbmpy.run.fitting.baseline import load_baselines
from fbmpy.run.fitting.scoring import score_table
from fbmpy.spec.numbers import is_real, parse_real
from fbmpy.spec.reading import Reading


@subcommand
@click.argument("log")
@click.argument("table")
@keep_option
@click.option("--out", metavar="FILE", help="Write a .csv, .parquet or .xlsx file instead.")
@click.option(
    "--score",
    is_flag=True,
    help="Compare with the true targets in TABLE, and print only scores, as JSON. Those called "
    "baseline are of a guess that uses no column.",
)
@click.option(
    "--total", is_flag=True, help="Predict the sum over the rows; of classes, their counts."
)
@click.option(
    "--by", multiple=True, metavar="COLUMN", help="A total for each of its values; repeatable."
)
@click.option(
    "--add", multiple=True, metavar="TARGET", help="With --total: also the sum of these targets."
)
@click.option(
    "--above", metavar="X,...", help="Add the chances of exceeding these, for a row or a total."
)
@click.option(
    "--quantiles",
    metavar="P,...",
    help="The chances for the q columns; for classes, they bound each probability.  "
    f"[default: {','.join(map(str, USUAL_LEVELS))}]",
)
@click.option(
    "--threshold",
    metavar="P",
    help="Of two classes, choose the second from this probability up.  [default: the likelier]",
)
@click.option(
    "--times",
    metavar="T,...",
    help="After net-fit --event: add the chances of no event by these times.",
)
@click.option(
    "--draws",
    type=click.IntRange(min=1),
    default=fitted.DEFAULT_DRAWS,
    show_default=True,
    metavar="N",
    help="The most networks to average over.",
)
@click.option("--allow-unseen", is_flag=True, help="Do not warn of categories new to the model.")
@click.option("--encode", is_flag=True, help="Print the rows as numbers, for FBM's commands.")
@reading_options
@precision_option
def command(
    log: str,
    table: str,
    score: bool,
    keep: tuple[str, ...],
    out: str | None,
    total: bool,
    by: tuple[str, ...],
    add: tuple[str, ...],
    above: str | None,
    quantiles: str | None,
    threshold: str | None,
    times: str | None,
    draws: int,
    allow_unseen: bool,
    encode: bool,
    reading: Reading,
    precision: str | None,
) -> None:
    """Predict each row of TABLE with the model in LOG, and print the predictions as CSV.

    LOG is from net-fit or net-export --model. TABLE needs the columns that the model learnt from,
    by name and in any order; others are ignored. - is standard input; on a pipe, each line is
    answered as it arrives.

    For classes, it prints the likeliest and the probability of each. For a quantity:

    \b
      mean          the prediction, in the target's units
      sd            how far off it may be, as a standard deviation, of two parts:
      function_sd     the model's own doubt, which more rows would reduce
      noise_sd        the scatter that the columns do not explain
      q05 q50 q95   the truth has a 5%, 50% and 95% chance of lying below these

    With several targets, each name begins with its target's, as in price_mean.

    \b
    Example:
      net-apply houses.h5 new.csv --keep id > predictions.csv
      net-apply houses.h5 new.csv --total --by town --above 5e6
      net-apply houses.h5 sold-since.csv --score
    """
    if score and encode:
        raise UserError("give --score or --encode, not both")
    if (score or encode) and (keep or quantiles or times or above or total or out is not None):
        raise UserError(
            f"{'--score' if score else '--encode'} prints no predictions, so it takes no --keep, "
            "--quantiles, --times, --above, --total or --out"
        )
    if (by or add) and not total:
        raise UserError(f"{'--by' if by else '--add'} needs --total")
    if total and (keep or threshold):
        raise UserError("--total prints no rows, so it takes no --keep or --threshold; try --by")
    if encode and threshold is not None:
        raise UserError("--encode predicts nothing, so it takes no --threshold")
    if encode:
        return _encode(log, table, allow_unseen, reading)
    question = Question(
        levels=None if quantiles is None else _levels(quantiles),
        threshold=None if threshold is None else _probability(threshold, "--threshold"),
        times={} if times is None else _times(times),
        above={} if above is None else _limits(above),
        is_total=total,
    )
    with Log(log) as opened:
        model = fitted.load_fitted(opened, draws)
        baselines = load_baselines(opened) if score else None
    asked, caveats = model.questions(question, log)
    for caveat in caveats:
        note(f"Warning: {caveat}")
    for target in (each for each in model.table.targets if each.unit):
        note(printable(f"'{target.name}' is in {target.unit}."))

    # A table's own row of totals must not be added to its total.
    with open_new_rows(table, model.table, reading, every_row=not (score or total)) as rows:
        kept = {name: rows.column(name) for name in (*keep, *by)}
        chunks = table_cases(model.table, rows, False, allow_unseen, model.most_rows, not total)

        def by_row() -> Iterator[list[Answer]]:
            for chunk, cases in chunks:
                answers = model.answers(cases, asked, precision, chunk.named_error)
                texts = {name: chunk.text(place) for name, place in kept.items()}
                yield after_kept(
                    texts, [it._replace(values=it.values[: len(chunk)]) for it in answers]
                )

        def summed() -> Iterator[list[Answer]]:
            from fbmpy.run.answers.totals import Totals

            totals = Totals(model, question, add, log, precision)
            for chunk, cases in chunks:
                texts = cache(lambda name, chunk=chunk: chunk.text(rows.column(name)))
                totals.add(cases, [*kept], texts, chunk.named_error)
            yield totals.answers([*kept])

        if baselines:
            scores = score_table(
                model, baselines, rows, allow_unseen, question.threshold, precision
            )
            print(json.dumps(with_nulls(scores)))
        else:
            write_table(summed() if total else by_row(), out, table)
    if model.from_warmup:
        note(f"Warning: {log} is hardly past its warm-up, so these are rough; net-mc continues it.")


def _encode(log: str, table: str, allow_unseen: bool, reading: Reading) -> None:
    with Log(log) as opened:
        spec = fitted.load_encoding(opened)
    with open_new_rows(table, spec, reading) as rows:
        for cases in cases_as_trained(spec, rows, allow_unseen):
            sys.stdout.write(prediction_table.encoded_rows(cases))


def _times(text: str) -> dict[str, float]:
    words = map(str.strip, text.split(","))
    return {f"s_{word}": parse_real(word, "a time", positive=True) for word in words}


def _limits(text: str) -> dict[str, float]:
    return {
        f"above_{word}": parse_real(word, "--above") for word in map(str.strip, text.split(","))
    }


def _levels(text: str) -> list[float]:
    words = [word.strip() for word in text.split(",") if word.strip()]
    return [*dict.fromkeys(_probability(word, "a quantile's level") for word in words)]


def _probability(word: str, name: str) -> float:
    if not (is_real(word) and 0 < float(word) < 1):
        raise UserError(f"{name} must lie between 0 and 1, not '{word}'")
    return float(word)
