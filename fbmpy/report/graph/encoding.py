"""From a graph's inputs, one for each column, to those of the networks."""

from typing import Any, NamedTuple

import numpy as np

from fbmpy.arrays import Floats, look_up
from fbmpy.data.columns import Column, special_days
from fbmpy.data.columns.date import Date
from fbmpy.data.columns.label import UNSEEN, Label
from fbmpy.data.columns.label_spellings import WHOLE
from fbmpy.data.files.cells import MISSING, Cells
from fbmpy.data.files.table import Setting
from fbmpy.data.new_rows import column_reader
from fbmpy.data.table_spec import TableSpec
from fbmpy.net import curves, transforms
from fbmpy.net.propensity import with_propensities
from fbmpy.report.graph.tracing import Graph, Tensor
from fbmpy.run.fitting.fitted import FittedModel
from fbmpy.spec.transform import Transform

A_DAY = 86_400
CALENDAR = np.arange("1900", "2200", dtype="M8[D]").astype(float)  # that has special days


class Encoded(NamedTuple):
    inputs: Any  # rows by the network's inputs
    marks: Any  # rows by sorts of doubtful cell
    stand_ins: list[tuple[range, Floats]]  # of each sort: its inputs, and their values in turn


def encoded(graph: Graph, model: FittedModel) -> Encoded:
    table, own = model.table, model.data.input_transforms
    values = [_column_values(graph, table, column) for column in table.columns]
    raw: list[Any] = [
        column.encode(each) for column, each in zip(table.columns, values, strict=True)
    ]
    by_input = [each[:, n] for each in raw for n in range(each.sample.shape[1])]
    inputs: Any = np.hstack([*map(_network_inputs, own, by_input)])
    if any(each.treated for each in own):  # which adds a linear function of the inputs
        units = inputs.sample.shape[1]
        constant = with_propensities(own, np.zeros((1, units)))
        inputs = inputs @ (with_propensities(own, np.eye(units)) - constant) + constant

    # A row of gaps, and one of new labels, show every sort of doubt.
    odd = [np.array([np.nan, UNSEEN if isinstance(it, Label) else 0]) for it in table.columns]
    cases, owners = table.cases(odd, {}), table.input_columns()
    found = transforms.transformed(cases, model.data).stand_ins
    if cases.stand_ins is None or found is None:
        return Encoded(inputs, None, [])
    columns = (values[owners[each.start]] for each in cases.stand_ins.inputs)
    pairs = zip(columns, found.marks[0], strict=True)
    marks = np.column_stack([np.isnan(it) if is_gap else it == UNSEEN for it, is_gap in pairs])
    replaced = np.zeros((len(found.inputs), model.layout.net.sizes[0]))
    for row, units in zip(replaced, found.inputs, strict=True):
        row[units] = not any(each.first == units.start for each in model.layout.net.tables)
    inputs = np.where(marks @ replaced > 0, 0, inputs)
    return Encoded(inputs, marks, [*zip(found.inputs, found.values, strict=True)])


def _column_values(graph: Graph, table: TableSpec, column: Column) -> Any:
    if not isinstance(column, Label):
        numbers = graph.input(column.name, np.zeros(1))
        return numbers / A_DAY if isinstance(column, Date) else numbers
    names = [*(column.categories[place] for place in column.shown), *sorted(MISSING), "NaN"]
    names += table.reading.missing if table.reading else ()
    # Columns of whole numbers gain a .0 in pandas if they have gaps.
    names += [each[:-2] if "." in each else f"{each}.0" for each in names if WHOLE.fullmatch(each)]
    spelt = (spell(each) for each in names for spell in (str, str.lower, str.upper, str.title))
    texts = [*dict.fromkeys(" ".join(each.split()) for each in spelt)]
    read = column_reader(table, column, Setting(), is_input=True)(Cells(texts)).tolist()
    places = [float(column.places.get(*each)) for each in zip(texts, read, strict=True)]
    count = 1 + max(len(each.split()) for each in texts)
    keys = [" ".join((each.split() + [""] * count)[:count]) for each in texts]
    options = {"keys_strings": keys, "values_floats": places, "default_float": UNSEEN}
    labels = _first_words(graph, graph.input(column.name, np.array([""], object)), count)
    sample = np.zeros(1, np.float32)
    return graph.apply("LabelEncoder", sample, labels, domain="ai.onnx.ml", **options).astype(float)


def _first_words(graph: Graph, texts: Tensor, count: int) -> Tensor:
    """Joined by single spaces, even where they are empty. No operator of ONNX trims a text."""
    words, space = graph.words(texts, count), np.array([" "], object)
    found = words[:, 0]
    for place in range(1, count):
        for part in space, words[:, place]:
            found = graph.apply("StringConcat", found.sample, found, part)
    return found


def _network_inputs(transform: Transform, raw: Any) -> Any:
    table, curve = transforms.input_table(transform), transform.curve
    if transform.labels and not transform.labels.embedding:
        return look_up(raw.astype(int) + 1, table)
    values = np.log(raw) if transform.log else raw
    values = curves.bend(values, curve.anchor, curve.width) if curve and curve.width else values
    values = (values[:, None] + transform.shift) * transform.scale
    values = curves.rein_in(values) if curve else values
    if not transform.details:
        return values * table[1]
    passed = np.clip((values - table[:-1, 0]) / np.diff(table[:, 0]), 0, 1)
    return table[0] + passed @ np.diff(table, axis=0)


@special_days.shifts.register
def _special_shifts(days: Tensor, special: Any, sizes: Any) -> Any:
    by_day = np.pad(special_days.shifts(CALENDAR, special, sizes), 1)
    distinct, codes = np.unique(by_day, return_inverse=True)
    places = np.clip(np.floor(days) - CALENDAR[0] + 1, 0, len(by_day) - 1).astype(int)
    return look_up(look_up(places, codes.astype(np.uint8)).astype(int), distinct)
