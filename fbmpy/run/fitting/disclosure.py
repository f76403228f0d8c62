"""What a shared model must not give away: labels that few rows have, and single rows' values."""

import zlib
from dataclasses import replace

import numpy as np

from fbmpy.arrays import Integers
from fbmpy.blurring import FEWEST_SHARING, blurred, rounded
from fbmpy.data.columns import Column
from fbmpy.data.columns.label import Label, ManyLabels, withheld_name
from fbmpy.data.columns.number import Number
from fbmpy.data.columns.wild import is_sentinel
from fbmpy.data.table_spec import TableSpec
from fbmpy.data.targets import Target
from fbmpy.data.targets.lifetime import Lifetime
from fbmpy.data.targets.quantity import Quantity
from fbmpy.errors import listing
from fbmpy.net.layout import Layout
from fbmpy.run.stored.cases import Sample
from fbmpy.spec.data import DataSpec


class Shared:
    """A fit's specifications as they may be shared, and the order that its weights then take.

    Rare labels lose their names, and change places, as their sorted order would tell them too.
    """

    def __init__(
        self, table: TableSpec, data: DataSpec, layout: Layout, sample: Sample, all_labels: bool
    ) -> None:
        self.data, self._layout, self._sample = data, layout, sample
        self.order, self.withheld = np.arange(layout.weight_count), dict[str, int]()
        # The same log gives the same file, but by a seed that only the log has.
        self._generator = np.random.default_rng(zlib.crc32(sample.cases.inputs.tobytes()))
        starts = np.searchsorted(table.input_columns(), range(len(table.columns))).tolist()
        columns = [
            it if all_labels and isinstance(it, Label) else self._column(it, start)
            for it, start in zip(table.columns, starts, strict=True)
        ]
        self.table = replace(table, columns=(*columns,), targets=(*map(_target, table.targets),))

    def _column(self, column: Column, start: int) -> Column:
        if isinstance(column, Label):
            return self._label(column, start)
        assert isinstance(column, Number)
        values = column.decoded(self._sample.cases.inputs[:, start : start + len(column.inputs)])
        values = np.append(values, column.extent)
        own, curve = [*self.data.input_transforms], self.data.input_transforms[start].curve
        if curve and curve.width and np.isclose(values, curve.anchor, 1e-12, 0).any():  # an old fit
            anchor = float(rounded(curve.anchor, curve.width / 30))
            own[start] = replace(own[start], curve=replace(curve, anchor=anchor))
            self.data = replace(self.data, input_transforms=tuple(own))
        extent = blurred(np.array(column.extent), values).tolist()
        return replace(column, wild=_codes(column.wild), extent=(*extent,))

    def _label(self, column: Label, start: int) -> Label:
        outcomes = self._sample.outcomes
        if not len(rare := np.flatnonzero(column.are_rare(len(outcomes), outcomes.heaviness))):
            return column
        self.withheld[column.name], names = len(rare), [*column.categories]
        for number, place in enumerate(rare):
            names[place] = withheld_name(number)
        column = replace(column, categories=(*names,))
        if not isinstance(column, ManyLabels):
            return column
        places = np.arange(len(column.inputs[0].labels))
        places[rare] = self._generator.permutation(rare)
        self._reorder(start, places)
        return replace(column, counts=tuple(column.counts[n] for n in places[: len(names)]))

    def _reorder(self, place: int, labels: Integers) -> None:
        """Of one input, so that each label takes on all that another had."""
        transforms, first = [*self.data.input_transforms], self.data.input_places[place]
        first += (timed := int(self._layout.piece_count > 1))  # time comes first
        own = transforms[place].labels
        assert own is not None
        if own.embedding:
            places = next(it for table, it in self._layout.tables() if table.first == first)
            self.order[places] = self.order[places].reshape(len(labels), -1)[labels].ravel()
            return
        units, width = np.arange(self._layout.net.sizes[0]), transforms[place].width
        units[first : first + width] = first + (np.c_[: width : len(labels)] + labels).ravel()
        for group in self._layout.groups:
            if group.spec.kind == "weights" and not group.spec.source:
                rows = self.order[group.weights].reshape(len(group.sources), -1)
                moved = group.sources.searchsorted(units[group.sources])
                self.order[group.weights] = rows[moved].ravel()
        shares = tuple(own.shares[n] for n in labels)
        transforms[place] = replace(transforms[place], labels=replace(own, shares=shares))
        slopes = np.append(0, 1 + units[timed:] - timed)
        for number, each in enumerate(transforms):
            if each.propensity:
                rows = np.array(each.propensity)[:, slopes]
                rows = rows[labels] if number == place else rows
                transforms[number] = replace(each, propensity=tuple(map(tuple, rows.tolist())))
        self.data = replace(self.data, input_transforms=tuple(transforms))

    def remarks(self) -> list[str]:
        said = [
            "It holds no training row. It has the networks, the names of the columns, of the "
            "classes and of common labels, and rounded summaries of the columns and the target."
        ]
        if self.withheld:
            counts = listing([f"{n:,} of '{name}'" for name, n in self.withheld.items()])
            said.append(
                f"Labels that under {FEWEST_SHARING} rows have are left unnamed ({counts}), so it "
                "takes them as new; --rare-labels keeps them."
            )
        return said


def _target(target: Target) -> Target:
    if isinstance(target, Quantity):
        target = replace(target, wild=_codes(target.wild))
    if isinstance(target, Lifetime):
        least, longest = (
            float(rounded(it, it / 10)) for it in (target.least_time, target.longest_time)
        )
        target = replace(target, least_time=least, longest_time=longest)
    return target


def _codes(wild: tuple[float, ...]) -> tuple[float, ...]:
    """Such as -999, which are nobody's values."""
    return tuple(filter(is_sentinel, wild))
