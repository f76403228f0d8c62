"""Reading FBM's data sources into cases, and checking each value while its place is known."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import MAX_MAGNITUDE, MAX_WEIGHT, Cases, Faults
from fbmpy.data.fbm.source_files import source_numbers
from fbmpy.errors import UserError
from fbmpy.net import transforms
from fbmpy.spec.data import DataSpec
from fbmpy.spec.source import ALL_LINES, Source
from fbmpy.spec.transform import Transform


@dataclass(frozen=True, eq=False)
class Values:
    """The raw values of one source, and the lines that they came from."""

    source: Source
    raw: Floats
    lines: Integers

    def refuse(self, faults: np.ndarray, problem: str, seen: Floats | None = None) -> None:
        """Name the first of the `faults`, if any, and what it became if that was `seen`."""
        if not faults.any():
            return
        row, position = np.unravel_index(faults.argmax(), faults.shape)
        value = f"{self.raw[row, position]:.15g}"
        if seen is not None and seen[row, position] != self.raw[row, position]:
            value += f", transformed to {seen[row, position]:.15g},"
        place = (
            f"{self.source.file}, line {self.lines[row]}, column {self.source.columns[position]}"
        )
        raise UserError(f"{place}: {value} {problem}")

    def split_last(self) -> tuple["Values", "Values"]:
        """The other columns, and the last."""
        others, last = (
            Values(
                replace(self.source, columns=self.source.columns[part]),
                self.raw[:, part],
                self.lines,
            )
            for part in (slice(-1), slice(-1, None))
        )
        return others, last

    def check_domains(self, listed: Sequence[Transform]) -> None:
        logs = np.array([transform.log for transform in listed], dtype=bool)
        if logs.any():
            self.refuse(logs & (self.raw <= 0), "is not positive, so it has no logarithm (L)")
        if any(transform.labels for transform in listed):
            problem = "is not the number of one of its labels (C), from 0, or -1 for none"
            self.refuse(transforms.not_labels(listed, self.raw), problem)

    def transformed(self, listed: Sequence[Transform]) -> Floats:
        self.check_domains(listed)
        values = transforms.apply(listed, self.raw)
        too_large = (values > MAX_MAGNITUDE) | (values < -MAX_MAGNITUDE)
        self.refuse(too_large, f"is beyond ±{MAX_MAGNITUDE:g}; scale it down", values)
        return values


@dataclass(frozen=True, eq=False)
class SourcedCases:
    inputs: Values
    targets: Values | None = None
    case_weights: Floats | None = None
    exposures: Floats | None = None

    @property
    def raw(self) -> Cases:
        targets = self.targets.raw if self.targets else None
        return Cases(self.inputs.raw, targets, self.case_weights, self.exposures)

    def check(self, spec: DataSpec, target_faults: Callable[[Floats], Faults]) -> None:
        """Refuse any value that the specification, with its `@` resolved, or the model forbids."""
        self.inputs.transformed(spec.input_transforms)
        if self.targets is None:
            return
        values = self.targets.transformed(spec.target_transforms)
        for wrong, problem in target_faults(values):
            self.targets.refuse(wrong, problem, values)
        if spec.int_target is None:
            return
        whole = values.round()
        faults = np.abs(values - whole) > 1e-9 * (values != self.targets.raw)
        if spec.int_target == "-":
            self.targets.refuse(faults, "is not an integer", values)
        elif spec.int_target == "+":
            self.targets.refuse(faults | (whole < 0), "is not a count (0, 1, 2, ...)", values)
        else:
            problem = f"is not a class from 0 to {spec.int_target - 1}"
            if np.nanmin(whole, initial=2) == 1 and np.nanmax(whole, initial=0) == spec.int_target:
                problem += "; if they start at 1, add the target transformation '/ / -1'"
            self.targets.refuse(faults | (whole < 0) | (whole >= spec.int_target), problem, values)


def read_specified(spec: DataSpec, words: Sequence[str], training: bool = False) -> SourcedCases:
    """Cases from typed sources, with the exposures and weights that the specification asks for."""
    cases = read_sources(*spec.sources(words, training))
    inputs, targets, case_weights, exposures = cases.inputs, cases.targets, None, None
    if spec.weighted and training and targets:
        targets, last = targets.split_last()
        is_known = ~np.isnan(targets.raw).all(axis=1, keepdims=True)
        last.refuse(is_known & ~(last.raw >= 0), "is not a weight, which is 0 or more")
        last.refuse(last.raw > MAX_WEIGHT, f"is over the limit of {MAX_WEIGHT:g} for a weight")
        case_weights = np.nan_to_num(last.raw[:, 0]).clip(0)
        if len(case_weights) and not case_weights.any():
            raise UserError(f"every weight in {last.source.file} is 0")
    if spec.exposed:
        inputs, last = inputs.split_last()
        last.refuse(last.raw < 0, "is not an exposure, which is 0 or more")
        if targets:
            is_known = ~np.isnan(targets.raw).all(axis=1, keepdims=True)
            last.refuse(is_known & (last.raw == 0), "is no exposure, so the target must be ?")
        exposures = last.raw[:, 0]
    return SourcedCases(inputs, targets, case_weights, exposures)


def read_sources(inputs: Source, targets: Source | None = None) -> SourcedCases:
    """Read inputs and any targets, in one pass if they share their lines. `?` is no target."""
    if targets is None:
        return SourcedCases(_read(inputs, inputs.columns, ())[0])
    if (inputs.file, inputs.lines) == (targets.file, targets.lines):
        first, second = _read(inputs, inputs.columns, targets.columns)
        return SourcedCases(first, second)
    first, second = _read(inputs, inputs.columns, ())[0], _read(targets, (), targets.columns)[1]
    if len(first.lines) != len(second.lines):
        raise UserError(
            f"{inputs.file} gives {len(first.lines)} rows of inputs, "
            f"but {targets.file} gives {len(second.lines)} rows of targets"
        )
    return SourcedCases(first, second)


def _read(source: Source, inputs: tuple[int, ...], targets: tuple[int, ...]) -> list[Values]:
    """The inputs and the targets among a source's columns. Column 0 holds zeros."""
    columns = sorted({*inputs, *targets} - {0})
    optional = [column - 1 for column in {*targets} - {*inputs}]
    places = [np.searchsorted([0, *columns], picks) for picks in (inputs, targets)]
    # A bytearray grows in place, where joining blocks would hold every value twice.
    line_bytes, value_bytes = bytearray(), [bytearray(), bytearray()]
    if source.file != os.devnull:  # FBM's way to ask for no cases, and so for the prior
        for lines, values in source_numbers(source, [column - 1 for column in columns], optional):
            line_bytes += lines.astype(np.int64).tobytes()
            padded = np.column_stack([np.zeros(len(values)), values])
            for held, picked in zip(value_bytes, places, strict=True):
                held += padded.take(picked, axis=1).tobytes()
        if not line_bytes:
            where = "" if source.lines == ALL_LINES else f" in the range {source.lines}"
            raise UserError(f"{source.file} has no rows of data{where}")
    lines = np.frombuffer(line_bytes, np.int64)
    found = []
    for picks, held in zip((inputs, targets), value_bytes, strict=True):
        raw = np.frombuffer(held).reshape(len(lines), len(picks))
        found.append(Values(replace(source, columns=picks), raw, lines))
    return found
