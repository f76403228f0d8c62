"""net-apply: predictions for the rows of a table, from a log that net-fit made."""

import json
import sys

import click

from fbmpy.cli.options import precision_option, subcommand
from fbmpy.cli.reading import reading_options
from fbmpy.data.new_rows import cases_as_trained, open_new_rows, table_cases
from fbmpy.data.targets.base import Question
from fbmpy.data.targets.quantity import USUAL_LEVELS
from fbmpy.errors import UserError, note
from fbmpy.log import Log
from fbmpy.nulls import with_nulls
from fbmpy.report import prediction_table
from fbmpy.report.printable import printable
from fbmpy.run.fitting import fitted
from fbmpy.run.fitting.baseline import load_baseline
from fbmpy.run.fitting.scoring import score_table
from fbmpy.spec.numbers import is_real, parse_real
from fbmpy.spec.reading import Reading


@subcommand
@click.argument("log")
@click.argument("table")
@click.option(
    "--keep", multiple=True, metavar="COLUMN", help="Copy a column to the output; repeatable."
)
@click.option(
    "--score",
    is_flag=True,
    help="Compare with the true targets in TABLE, and print only scores, as JSON. Those called "
    "baseline are of a guess that uses no column.",
)
@click.option(
    "--quantiles",
    metavar="P,...",
    help=f"The chances for the q columns.  [default: {','.join(map(str, USUAL_LEVELS))}]",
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
    by name and in any order; others are ignored. - is standard input.

    For classes, it prints the likeliest and the probability of each. For a quantity:

    \b
      mean          the prediction, in the target's units
      sd            how far off it may be, as a standard deviation, of two parts:
      function_sd     the model's own doubt, which more rows would reduce
      noise_sd        the scatter that the columns do not explain
      q05 q50 q95   the truth has a 5%, 50% and 95% chance of lying below these

    \b
    Example:
      net-apply houses.h5 new.csv --keep id > predictions.csv
      net-apply houses.h5 sold-since.csv --score
    """
    if score and encode:
        raise UserError("give --score or --encode, not both")
    if (score or encode) and (keep or quantiles or times):
        raise UserError(
            f"{'--score' if score else '--encode'} prints no predictions, so it takes no --keep, "
            "--quantiles or --times"
        )
    if encode and threshold is not None:
        raise UserError("--encode predicts nothing, so it takes no --threshold")
    if encode:
        return _encode(log, table, allow_unseen, reading)
    question = Question(
        levels=None if quantiles is None else _levels(quantiles),
        threshold=None if threshold is None else _probability(threshold, "--threshold"),
        times={} if times is None else _times(times),
    )
    with Log(log) as opened:
        model = fitted.load_fitted(opened, draws)
        baseline = load_baseline(opened) if score else None
    target = model.table.sole_target
    for caveat in target.check_question(question, log):
        note(f"Warning: {caveat}")

    if target.unit:
        note(printable(f"'{target.name}' is in {target.unit}."))

    with open_new_rows(table, model.table, reading, every_row=not score) as rows:
        kept = [*map(rows.column, keep)]
        if baseline:
            scores = score_table(model, baseline, rows, allow_unseen, question.threshold, precision)
            print(json.dumps(with_nulls(scores)))
        else:
            chunks = table_cases(model.table, rows, False, allow_unseen, model.most_rows)
            for number, (chunk, cases) in enumerate(chunks):
                answers = target.answers(
                    model.predict(cases, precision, chunk.named_error), question
                )
                # The header waits for the first rows, so that a wrong table prints nothing.
                header = "" if number else prediction_table.header(answers, keep)
                copied = [*map(chunk.text, kept)]
                sys.stdout.write(header + prediction_table.rows(model, answers, copied))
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


def _levels(text: str) -> list[float]:
    words = [word.strip() for word in text.split(",") if word.strip()]
    return [*dict.fromkeys(_probability(word, "a quantile's level") for word in words)]


def _probability(word: str, name: str) -> float:
    if not (is_real(word) and 0 < float(word) < 1):
        raise UserError(f"{name} must lie between 0 and 1, not '{word}'")
    return float(word)
