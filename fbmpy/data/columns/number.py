"""A column of numbers, which is one input; and settling what its cells leave in doubt."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.blurring import blurred
from fbmpy.data.columns.axes import Axis, grid_of, label_axis
from fbmpy.data.columns.base import CellReader, Column, Input, RawColumn, Sample, SpeltReader
from fbmpy.data.columns.wild import wild_note, wild_values
from fbmpy.data.files import numbers
from fbmpy.data.files.cells import LITERAL, BadCell, Cells, refuse_unsaved, sample_of, shapes
from fbmpy.data.files.notes import shown
from fbmpy.data.files.table import Setting
from fbmpy.spec.reading import Spelling

QUANTILES = 16
_PLAIN_TYPES = {float, int, np.float64, np.int64, type(None)}
FAR = 0.5  # beyond a column's values in training, as a share of their range
AS_WRITTEN = "either"  # the first release's decimal mark: 1.050 is 1.05, and 1,050 too after a ;
_MARKS = "[.,．]"
BOUND = re.compile(r"(?P<sign>[<>]=?|[≤≥]) ?(?P<number>.*\d.*)|(?P<least>\d[\d.,]*)\+")
YEARS, LONGEST_CYCLE = (1500, 2200), 60
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|idx|key|row|no|nr|serial|uuid)\.?$|^id[\W_]|^(index|number)$)|[a-z]I[dD]$"
)
_TIMES = "t|time|period|(day|week|month|quarter|year)s?|yr"
_TIME_NAME = re.compile(_TIMES, re.IGNORECASE)
_ORDER_NAME = re.compile(rf"(?i)(^|[\W_])({_TIMES}|x|hours?|age|rank|step|epoch|cycle)($|[\W_])")


@dataclass(frozen=True)
class Number(Column):
    kind, noun, word = "number", "numeric", "numbers"

    wild: tuple[float, ...] = ()  # values that count as missing
    extent: tuple[float, ...] = ()  # the least and greatest of the others in training
    quantiles: tuple[float, ...] = ()  # of those, at even levels

    @classmethod
    def from_cells(cls, sample: Sample) -> RawColumn | None:
        return read_numbers(sample)

    @classmethod
    def from_array(cls, values: np.ndarray) -> Floats | None:
        if values.dtype.kind == "m":  # as estimators of format 1 took durations
            return values / np.timedelta64(1, "D")
        is_plain = values.dtype.kind in "fiub" and not np.isinf(values).any()
        return values.astype(float) if is_plain else None

    @classmethod
    def learn(cls, raw: RawColumn, keep_wild: bool) -> "Number":
        column = cls(raw.name, wild=() if keep_wild else wild_values(raw.values, common_codes=True))
        filled = raw.values[~column.gaps(raw.values)]
        column = replace(column.suited_to(filled), marks_gaps=len(filled) < len(raw.values))
        if not len(filled):
            return replace(column, fills=(0.0,))
        inputs = column.encode_filled(filled)
        # Clipped, as the computed mean of a constant could differ from it a little.
        means = np.clip((inputs / len(inputs)).sum(axis=0), inputs.min(axis=0), inputs.max(axis=0))
        extent = float(filled.min()), float(filled.max())
        ranks = (np.arange(QUANTILES) + 0.5) * len(filled) / QUANTILES
        quantiles = blurred(np.sort(filled)[ranks.astype(int)], filled).tolist()
        return replace(column, fills=(*means.tolist(),), extent=extent, quantiles=(*quantiles,))

    def suited_to(self, filled: Floats) -> "Number":
        """With any choice of inputs that depends on the training values."""
        return self

    @classmethod
    def fault(cls, raw: RawColumn) -> str:
        if cls is Number and not raw.is_declared and _numbers_the_rows(raw):
            return "it only numbers the rows; --numeric overrules that"
        return super().fault(raw)

    def wild_note(self, raw: RawColumn) -> str:
        return wild_note(raw, self.wild, "it counts as missing", self.text) if self.wild else ""

    def text(self, value: float) -> str:
        return f"{value:.10g}"

    def cell(self, value: float, unit: str) -> str:
        if unit == "%":
            return self.text(100 * value) + unit
        return self.text(value) + f" {unit}" * bool(unit and not numbers.is_currency(unit))

    def own_inputs(self) -> list[Input]:
        # A day or a month may well be a place in a cycle.
        is_time = _TIME_NAME.fullmatch(self.name) and max(self.extent, default=0) > LONGEST_CYCLE
        return [Input(self.name, "time" if is_time else "number")]

    def encode_filled(self, values: Floats) -> Floats:
        return values[:, None]

    def gaps(self, values: Floats) -> np.ndarray:
        return np.isnan(values) | np.isin(values, self.wild) if self.wild else np.isnan(values)

    def reader(
        self, setting: Setting, learnt: Spelling, match_case: bool, is_input: bool
    ) -> CellReader:
        reader = NumberReader(self.name, setting, learnt, self)
        return lambda cells: reader.read([cells])

    def from_memory(self, values: np.ndarray) -> Floats | None:
        if values.dtype.kind == "O" and _PLAIN_TYPES.issuperset(map(type, values)):
            with suppress(OverflowError):
                values = values.astype(float)
        return self.from_array(values)

    def values_at(self, levels: Floats) -> Floats:
        kept = np.array(self.quantiles or [np.nan])
        return kept[(levels * len(kept)).astype(int)]

    def tally(self, filled: Floats) -> Floats:
        """Those below each quantile, and then those above."""
        ordered = np.sort(filled)
        below, up_to = (ordered.searchsorted(self.quantiles, side) for side in ("left", "right"))
        return np.append(below, len(filled) - up_to).astype(float)

    def shift(self, shares: Floats) -> tuple[str, float, float] | None:
        if not self.quantiles or self.inputs[0].style == "time":  # which is meant to move on
            return None
        trained = self.tally(np.array(self.quantiles)) / QUANTILES + 0.5 / QUANTILES
        is_above, place = divmod(most := int(np.argmax(shares - trained)), QUANTILES)
        side = "above" if is_above else "below"
        return f"{side} {self.text(self.quantiles[place])}", shares[most], trained[most]

    @np.errstate(over="ignore")
    def far_rows(self, values: Floats) -> Integers:
        if not self.extent:
            return super().far_rows(values)
        least, greatest = self.extent
        is_far = np.maximum(least - values, values - greatest) > FAR * (greatest - least)
        return np.flatnonzero(is_far & ~self.gaps(values))

    def far_caveat(self, count: int, first_place: str, first_value: float) -> str:
        value, least, greatest = map(self.text, (first_value, *self.extent))
        return (
            f"{shown(self.name)} is far outside its training values ({least} to {greatest}) in "
            f"{count:,} row(s), first at {first_place} ({value}); those predictions are "
            "extrapolations"
        )

    def own_axes(self, inputs: Integers, encoded: Floats, points: int, evenly: bool) -> list[Axis]:
        cases = encoded[:, 0] if evenly else blurred(encoded[:, 0])
        if len(distinct := np.unique(cases[~np.isnan(cases)])) <= 2:
            texts = [f"{value:.15g}" for value in distinct]
            places = np.where(np.isnan(cases), np.nan, np.searchsorted(distinct, cases))
            return [label_axis(self.name, inputs, distinct[:, None], texts, places)]
        grid = grid_of(cases, points, evenly)
        texts = [f"{value:.15g}" for value in grid]
        return [Axis(self.name, "number", inputs, grid[:, None], grid, texts, cases)]


def read_numbers(sample: Sample) -> RawColumn:
    reader = NumberReader(sample.name, sample.setting)
    return RawColumn(sample.name, Number, reader.read(sample.parts), spelling=reader.spelling)


def _numbers_the_rows(raw: RawColumn) -> bool:
    """A file that was sorted by its target and then numbered would give the target away."""
    values = raw.values[~np.isnan(raw.values)]
    if len(values) < 5 or (values % 1).any():
        return False
    distinct = np.unique(values)
    if _IDENTIFIER_NAME.search(raw.name):
        return len(distinct) >= 0.9 * len(values)
    are_years = distinct[0] >= YEARS[0] and distinct[-1] <= YEARS[1]
    if len(distinct) < len(values) or are_years or _ORDER_NAME.search(raw.name):
        return False
    # Measurements this close together would have ties, and a design's levels have wider steps.
    is_dense = distinct[-1] - distinct[0] < len(values) * max(1, len(values) / 20)
    return bool(is_dense and np.diff(distinct).min() == 1)


class NumberReader(SpeltReader):
    def __init__(
        self,
        name: str,
        setting: Setting,
        learnt: Spelling | None = None,
        trained: Number | None = None,
        has_options: bool = True,
    ) -> None:
        super().__init__(name, setting, learnt)
        self._trained, self._has_options = trained, has_options
        self._units: dict[str, str] = {}  # with an example of each

    def read(self, parts: Sequence[Cells], gaps: Collection[str] | None = None) -> Floats:
        """Finite numbers, and NaN for gaps: the usual ones, or only those that are listed."""
        if not self.spelling.decimal:
            self.spelling = replace(self.spelling, decimal=self._find_mark(parts))
        mark, found = self.spelling.decimal or ".", []
        for cells in parts:
            values, units, is_plain = numbers.converted(cells, mark)
            if not (is_plain and gaps is None) and not np.isfinite(values).all():
                values = self._with_bounds(cells, values, mark) if gaps is None else values
                self._require_gaps(cells, ~np.isfinite(values), gaps, mark)
            for unit, cell in units.items():
                if unit not in self._units:
                    self._admit_unit(unit, cell, cells)
            found.append(values)
        return np.concatenate(found)

    def _with_bounds(self, cells: Cells, values: Floats, mark: str) -> Floats:
        """`<0.5` lies beyond its bound by half its last digit, which keeps it positive."""
        texts, codes = cells.coded
        beyond = np.full(len(texts), np.nan)
        for code in np.unique(codes[~np.isfinite(values)]).tolist():
            if found := BOUND.fullmatch(texts[code]):
                text, sign = found["number"] or found["least"], found["sign"]
                (bound,), units, _ = numbers.converted(Cells([text]), mark)
                digits = re.search(rf"[{mark}](\d*)", text)
                half = 0.5 / 10 ** (len(digits[1] if digits else "") + 2 * ("%" in units))
                half = min(half, abs(bound) / 2 or half)
                beyond[code] = bound + half * {"<": -1, ">": 1}.get(sign, 0)
                if np.isfinite(bound):
                    self._note(f"{shown(texts[code])} is read as {beyond[code]:.10g}")
        return np.where(np.isfinite(values), values, beyond[codes])

    def _require_gaps(
        self, cells: Cells, rows: np.ndarray, gaps: Collection[str] | None, mark: str
    ) -> None:
        texts, codes = cells.coded
        for code in np.unique(codes[rows]).tolist():
            cell = texts[code]
            is_gap = self._is_gap(cell) if gaps is None else cell.rstrip(LITERAL) in gaps
            if not is_gap:
                refuse_unsaved([cell])
                raise BadCell(cell, numbers.number_fault(cell, mark))

    def _find_mark(self, parts: Sequence[Cells]) -> str:
        """By the column's own cells, or else by the option, by training, or by other columns."""
        first = next((cells for cells in parts if cells.contains(_MARKS)), None)
        if first is None:
            return ""
        if mark := numbers.evident_mark(first.part(slice(10)).texts(), any_unit=True):
            return mark
        sample = [*sample_of([first, *parts])]
        if mark := numbers.evident_mark(sample, any_unit=True):
            return mark
        for cell, shape in zip(sample, shapes(sample), strict=True):
            if (form := numbers.form_of(shape)) and form.sign:
                return self._settle_mark(cell, form, sample)
        return ""

    def _settle_mark(self, cell: str, form: numbers.Form, sample: list[str]) -> str:
        """For a column whose cells, like this one, allow either mark."""
        setting, sign = self._setting, form.sign
        given = setting.options.decimal or self._learnt.decimal
        if given in (".", ","):
            return given
        if given == AS_WRITTEN and (sign == "." or setting.separator == ";"):
            return sign
        option = "give --decimal point or --decimal comma"
        advice = option if self._has_options else "write numbers with no thousands separator"
        mark = _likely_mark(sample, sign, setting.separator, setting.mark)
        if numbers.is_currency(form.unit) and not setting.mark:  # money seldom has three decimals
            mark = "." if re.match(r"\W?[$£¥₹]", cell) and (sign == "," or mark == ".") else ""
        is_plain_csv = (sign, setting.separator) == (".", ",")
        if not is_plain_csv and _needs_thousands(sample, sign, self._trained):
            mark = "." if sign == "," else ","
        if not mark:
            problem = f"the '{sign}' in {shown(cell)} may mark decimals or thousands"
            raise BadCell(cell, problem, f"; {advice}")
        if mark != sign or (setting.separator == ";" and not setting.mark):
            meaning = "decimals" if mark == sign else "thousands"
            self._note(
                f"the '{sign}' in {shown(cell)} is taken to mark {meaning}; if not, {advice}"
            )
        return mark

    def _admit_unit(self, unit: str, cell: str, cells: Cells) -> None:
        """A column has one unit, and only a currency's sign may be left out of some cells."""
        for other_unit, other in self._units.items():
            if (unit and other_unit) or not numbers.is_currency(unit or other_unit):
                odd, usual = (cell, other) if unit else (other, cell)
                problem = f"{shown(odd)} is not a number in the unit of {shown(usual)}"
                raise BadCell(odd if odd in cells.coded.texts else cell, problem)
        self._units[unit] = cell
        trained = self._learnt.unit
        if unit and trained not in ("", unit):
            raise BadCell(cell, f"{shown(cell)} is not in '{trained}', as it was in training")
        if unit:
            self.spelling = replace(self.spelling, unit=unit)
            (value,) = numbers.converted(Cells([cell]), self.spelling.decimal or ".").values
            self._note(f"{shown(cell)} is read as {value:.15g}")
        elif trained == "%":
            self._note(f"training had percentages, and {shown(cell)} has no %, so 1 means 100%")


def _likely_mark(sample: list[str], sign: str, separator: str, usual: str) -> str:
    """The decimal mark of a column whose cells, like `1.050`, allow both; empty if in doubt."""
    sizes = np.abs(numbers.converted(Cells(sample), sign).values)
    signed = np.array([sign in cell for cell in sample])
    whole = sizes[~signed & (sizes > 0)].tolist()
    may_group = max(whole, default=0) < 1000
    # 990 beside 1.050 looks like thousands; and who writes 1.050 for 1.05 would write 2.000 for 2.
    like_thousands = bool(whole) and may_group and median(whole) > 10 * np.nanmedian(sizes[signed])
    is_padded = bool(whole) and may_group and any(re.search(r"[.,]\d\d0", cell) for cell in sample)
    other = "." if sign == "," else ","
    if usual == other:  # but between commas, a cell such as "1,2" may be a list
        return other if may_group and (sign, separator) != (".", ",") else ""
    if like_thousands:
        return other if sign == separator == "," and not usual else ""
    if usual == sign or (whole and not may_group and sign == "."):
        return sign
    if separator == ";":
        return "" if whole else sign
    return "." if sign == "." and not is_padded else ""


def _needs_thousands(sample: list[str], sign: str, trained: Number | None) -> bool:
    """Whether cells like `28.408` resemble training's numbers only if the sign marks thousands."""
    if trained is None or not trained.extent:
        return False
    sizes = np.abs(numbers.converted(Cells(sample), sign).values)
    size = np.nanmedian(sizes[[sign in cell for cell in sample]])
    least, greatest = trained.extent
    is_unlike = size < least or least % 1 == greatest % 1 == 0  # a fraction among whole numbers
    # 30 is about half way, as a factor, between the two readings.
    return bool(
        is_unlike and 30 < abs(trained.fills[0]) / size < 30_000 and np.nanmax(sizes) < 1000
    )
