"""Look up a list of quantities, and compute them side by side for blocks of iterations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.errors import UserError
from fbmpy.predict.quantities import cases, chain, parameters
from fbmpy.predict.quantities.series import (
    Definition,
    Rows,
    Series,
    Source,
    Unavailable,
    require,
    whole_network,
)
from fbmpy.spec.quantities import Quantity

_PLAIN = cases.DEFINITIONS | chain.DEFINITIONS | parameters.DEFINITIONS
_WITH_MODIFIER: dict[str, Definition] = {  # these letters mean something else without a number
    "i": cases.inputs,
    "I": cases.inputs,
    "t": cases.targets,
    "T": cases.targets,
    "C": chain.acceptances,
    "s": chain.step_size,
    "m": chain.spiral_place,
}


def _define(quantity: Quantity, source: Source) -> Series:
    symbol = quantity.symbol
    if symbol.startswith("{"):
        return chain.stored(quantity, source)
    if symbol in "nN":
        define = cases.entropy if source.layout.likelihood.exclusive else parameters.noise
        return define(quantity, source)
    if quantity.modifier is not None and symbol in _WITH_MODIFIER:
        return _WITH_MODIFIER[symbol](quantity, source)
    require(symbol in _PLAIN, "is unknown")
    return _PLAIN[symbol](quantity, source)


def _elements(quantity: Quantity, series: Series) -> range:
    length = series.length
    if length is None:
        require(not quantity.is_array, "is a single value, and takes no '@'")
        return range(1)
    require(quantity.is_array, f"is an array: write {quantity.name}@")
    low = quantity.low or 0
    end = length - 1 if series.open_end is None else max(series.open_end, low)
    high = end if quantity.high is None else quantity.high
    require(low <= high < length, f"runs from 0 to {length - 1}")
    return range(low, high + 1)


class _Part(NamedTuple):
    series: Series
    elements: slice  # of the series
    columns: slice  # of the table, where those go


class QuantityTable:
    """A column for each scalar and for each element of an array."""

    def __init__(self, quantities: Sequence[Quantity], source: Source) -> None:
        self.source = source
        self.labels: list[str] = []
        self._parts: list[_Part] = []
        for quantity in quantities:
            try:
                series = _define(quantity, source)
                elements = _elements(quantity, series)
            except Unavailable as reason:
                raise UserError(f"quantity '{quantity.word()}' {reason}") from None
            columns = slice(len(self.labels), len(self.labels) + len(elements))
            self._parts.append(_Part(series, slice(elements.start, elements.stop), columns))
            self.labels += [quantity.name + f"@{n}" * quantity.is_array for n in elements]
        network = whole_network(source.layout)
        reads = max(network if part.series.side else part.series.reads for part in self._parts)
        self.row_values = reads + len(self.labels)  # the memory that an iteration takes

    def first_column(self, place: int) -> int:
        """Where the columns of the quantity at this place in the list begin."""
        return self._parts[place].columns.start

    def evaluate(self, rows: Rows) -> Floats:
        table = np.empty((len(rows), len(self.labels)))
        with np.errstate(all="ignore"):  # a diverged network shows as inf or nan
            for side in dict.fromkeys(part.series.side for part in self._parts):
                predictor = self.source.predictor(side) if side else None
                start = 0
                for block in predictor.blocks([rows.networks()]) if predictor else [rows]:
                    stop = start + len(block)
                    for series, elements, columns in self._parts:
                        if series.side == side:
                            values = series.evaluate(block).reshape(len(block), -1)
                            table[start:stop, columns] = values[:, elements]
                    start = stop
        return table
