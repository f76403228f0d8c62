"""What to call any log's inputs, targets and classes: net-fit's names, or else numbers."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from fbmpy.data.columns.base import Column, Input
from fbmpy.data.columns.label import ManyLabels
from fbmpy.data.columns.number import Number
from fbmpy.data.table_spec import TableSpec
from fbmpy.data.targets.classes import Classes
from fbmpy.data.targets.quantity import Quantity
from fbmpy.log import Log
from fbmpy.net import transforms
from fbmpy.net.layout import Layout
from fbmpy.run.stored.cases import load_data_spec
from fbmpy.run.stored.network import data_sizes
from fbmpy.spec.transform import IDENTITY, Transform


@dataclass(frozen=True)
class Names:
    table: TableSpec  # without net-fit, a column of numbers for each input
    inputs: list[str]  # of a case
    targets: list[str]
    classes: list[str]  # none unless the model is binary or class
    input_units: list[str]  # time comes first among these if the hazard is piecewise
    output_units: list[str]
    unit_columns: list[int]  # the table's column behind each input unit but time
    input_sets: list[str]  # each named after the column, or else the input, that it begins with

    @property
    def is_binary(self) -> bool:
        """Whether each output is a target's probability of being in the second class."""
        return bool(self.classes) and self.output_units != self.classes


def load_table_spec(log: Log) -> TableSpec | None:
    """None unless net-fit made the log."""
    stored = log.spec("table")
    return None if stored is None else TableSpec.from_json(stored)


def load_names(log: Log, layout: Layout) -> Names:
    (input_count, target_count), likelihood = data_sizes(layout), layout.likelihood
    class_count = likelihood.class_count(layout.net.sizes[-1])
    spec = load_data_spec(log)
    own = spec.input_transforms if spec else ()
    if sum(each.width for each in own) != input_count:
        own = (IDENTITY,) * input_count
    table = load_table_spec(log) or TableSpec(
        tuple(_unnamed(f"input {number}", each) for number, each in enumerate(own, 1)),
        (
            Classes("target", _class_numbers(log, class_count))
            if class_count
            else Quantity("target"),
        ),
    )
    target, inputs = table.targets[0], table.input_names()
    classes, targets = (
        list(target.classes * (not likelihood.parts)),
        [it.name for it in table.targets],
    )
    if target_count > len(targets):
        targets = [f"{target.name} {number + 1}" for number in range(target_count)]
    time = ["time"] * (layout.net.sizes[0] - input_count)
    columns = classes if likelihood.exclusive else targets
    outputs = [name + role for name in columns for role in likelihood.output_roles]
    if likelihood.parts:
        pairs = zip(targets, likelihood.parts, strict=True)
        outputs = [f"{name}, output {n + 1}" for name, part in pairs for n in range(part.size)]
    units = [*time]
    given = [each for column in table.columns for each in column.inputs]
    for each, transform in zip(given, own, strict=True):
        units += _unit_names(each, transform)
    unit_columns = np.repeat(
        table.input_columns(), np.array([it.width for it in own], int)
    ).tolist()
    owners = time + [table.columns[place].name for place in unit_columns]
    firsts = np.unique(layout.net.set_of_input, return_index=True)[1]
    shared = Counter(owners[first] for first in firsts)
    sets = [(owners if shared[owners[first]] == 1 else units)[first] for first in firsts]
    return Names(table, inputs, targets, classes, units, outputs, unit_columns, sets)


def _unnamed(name: str, transform: Transform) -> Column:
    if transform.labels is None:
        return Number(name)
    numbers = range(transform.labels.count)
    return ManyLabels(name, categories=tuple(map(str, numbers)), counts=(1,) * len(numbers))


def _unit_names(given: Input, transform: Transform) -> list[str]:
    if transform.treated:
        own = _unit_names(given, replace(transform, propensity=None))
        return [name + role for role in ("", ", unshrunk", ", propensity") for name in own]
    if transform.labels is None:
        return [given.name, *(f"{given.name}, detail {n + 1}" for n in range(transform.details))]
    if transform.labels.embedding:
        return [f"{given.name}, embedding {n + 1}" for n in range(transform.width)]
    return [f"{given.name} = {label}" for label in given.labels]


def _class_numbers(log: Log, count: int) -> tuple[str, ...]:
    """As the data file has them, before any shift."""
    numbers, spec = np.arange(count, dtype=float)[:, None], load_data_spec(log)
    if spec is not None and spec.targets == 1:
        numbers = transforms.invert(spec.target_transforms, numbers)
    return tuple(f"{number:.10g}" for number in numbers[:, 0])
