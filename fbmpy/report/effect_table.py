"""Effects as CSV that is safe to open in a spreadsheet."""

from collections.abc import Iterable, Iterator

import numpy as np

from fbmpy.data.targets.base import DIGITS
from fbmpy.report.spreadsheet import as_text, csv_text
from fbmpy.run.inspection.effects import FIELDS, Effect


def lines(effects: Iterable[Effect]) -> Iterator[str]:
    """The header waits for the first effect, so that a mistake prints nothing."""
    header = csv_text([FIELDS])
    for effect in effects:
        yield header + csv_text(_rows(effect))
        header = ""


def _rows(effect: Effect) -> Iterator[list[str]]:
    style = f".{_digits(np.array([effect.mean, effect.low, effect.high]))}g"
    for name, text, share, output, *band in effect.rows():
        point = as_text(name), as_text(text), f"{share:.3g}", as_text(output)
        yield [*point, *(format(number, style) for number in band)]


def _digits(numbers: np.ndarray) -> int:
    """More for predictions, such as times, that vary little beside their size."""
    finite = numbers[np.isfinite(numbers)]
    spread = np.ptp(finite) if len(finite) else 0
    excess = int(np.log10(max(1, np.abs(finite).max() / spread))) if spread else 0
    return min(17, DIGITS + excess)
