"""net-suggest: the rows to try next."""

import click
import numpy as np

from fbmpy.cases import Cases
from fbmpy.cli.options import precision_option, subcommand
from fbmpy.cli.reading import reading_options
from fbmpy.data.new_rows import open_new_rows, table_cases
from fbmpy.data.targets.base import after_kept
from fbmpy.errors import UserError, note
from fbmpy.log import Log
from fbmpy.report.prediction_table import print_table
from fbmpy.run.answers.search_space import as_written, spans
from fbmpy.run.answers.suggestions import Suggester, Wish
from fbmpy.run.fitting.fitted import load_fitted
from fbmpy.run.stored.cases import load_sample
from fbmpy.spec.reading import Reading


@subcommand
@click.argument("path", metavar="LOG")
@click.option("--maximize", metavar="TARGET[=CLASS]", help="Seek the greatest value, or chance.")
@click.option("--minimize", metavar="TARGET[=CLASS]", help="Seek the least.")
@click.option("--batch", type=int, default=1, show_default=True, metavar="N", help="How many rows.")
@click.option(
    "--range",
    "ranges",
    multiple=True,
    metavar="COLUMN=LOW:HIGH",
    help="Search here, or among listed values, as in town=Ely,March; repeatable.  "
    "[default: as in training]",
)
@click.option(
    "--fix", multiple=True, metavar="COLUMN=VALUE", help="Hold a column there; repeatable."
)
@click.option("--from", "table", metavar="TABLE", help="Pick among these rows instead.")
@click.option(
    "--require",
    multiple=True,
    metavar="'TARGET<LIMIT'",
    help="Or with >, or TARGET=CLASS; repeatable.",
)
@reading_options
@precision_option
def command(
    path: str,
    maximize: str | None,
    minimize: str | None,
    batch: int,
    ranges: tuple[str, ...],
    fix: tuple[str, ...],
    table: str | None,
    require: tuple[str, ...],
    reading: Reading,
    precision: str | None,
) -> None:
    """Print the rows to try next, with their predictions, as CSV.

    LOG is from net-fit or net-export --model. With neither --maximize nor --minimize, they are the
    rows that would teach the model most. Try them, add them to the table, and fit again.

    A column whose values were whole stays so, unless its range has a point, as in 0.0:10. A range
    of times is LOW..HIGH. `p_required` is the chance that a row meets every --require.

    \b
    Example:
      net-suggest trials.h5 --maximize yield --batch 4 --range heat=150:220 --require 'cost<25'
      net-suggest trials.h5 --from candidates.csv --batch 10
    """
    if table is not None and (ranges or fix):
        raise UserError("--from picks among its own rows, so it takes no --range or --fix")
    with Log(path) as log:
        model, sample = load_fitted(log), load_sample(log, "train")
    wish = Wish.parse(model.table, path, maximize, minimize, require, batch)
    suggester = Suggester(model, wish, sample and sample.cases, precision)
    if table is None:
        columns, chosen = suggester.within(
            spans(model.table, _settings(ranges), _settings(fix), path)
        )
        pairs = zip(model.table.columns, columns, strict=True)
        kept = {it.name: as_written(model.table, it, own) for it, own in pairs}
    else:
        with open_new_rows(table, model.table, reading) as rows:
            chunks, cases = zip(*table_cases(model.table, rows, False), strict=True)
        places = suggester.among(candidates := Cases.joined(cases))
        texts = ([cell for chunk in chunks for cell in chunk.text(n)] for n in range(rows.width))
        kept = {name: [own[n] for n in places] for name, own in zip(rows.names, texts, strict=True)}
        chosen = candidates.take(np.array(places))
    print_table([after_kept(kept, suggester.predictions(chosen))])
    if len(chosen) < batch:
        note(f"There are only {len(chosen)} different row(s) to suggest.")


def _settings(words: tuple[str, ...]) -> dict[str, str]:
    if lacking := [word for word in words if "=" not in word]:
        raise UserError(f"expected a column, = and its values, not '{lacking[0]}'")
    return {name.strip(): text for name, _, text in (word.partition("=") for word in words)}
