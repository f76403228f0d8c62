"""Reading FBM's data sources into cases, and checking each value while its place is known."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases, Faults
from fbmpy.data import transforms
from fbmpy.data.table import open_table
from fbmpy.errors import UserError, note
from fbmpy.spec.data import DataSpec
from fbmpy.spec.source import Source
from fbmpy.spec.transform import Transform

MAX_MAGNITUDE = 1e30  # after transformation; single precision ends at 3e38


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

    def check_logarithms(self, listed: Sequence[Transform]) -> None:
        logs = np.array([transform.log for transform in listed], dtype=bool)
        if logs.any():
            self.refuse(logs & (self.raw <= 0), "is not positive, so it has no logarithm (L)")

    def transformed(self, listed: Sequence[Transform]) -> Floats:
        self.check_logarithms(listed)
        values = transforms.apply(listed, self.raw)
        too_large = (values > MAX_MAGNITUDE) | (values < -MAX_MAGNITUDE)
        self.refuse(too_large, f"is beyond ±{MAX_MAGNITUDE:g}; scale it down", values)
        return values


@dataclass(frozen=True, eq=False)
class SourcedCases:
    inputs: Values
    targets: Values | None = None

    @property
    def raw(self) -> Cases:
        return Cases(self.inputs.raw, self.targets.raw if self.targets else None)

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


def read_sources(inputs: Source, targets: Source | None = None) -> SourcedCases:
    """Read inputs and any targets, in one pass if they share their lines. `?` is no target."""
    parts: list[tuple[Source, tuple[str, ...]]] = [(inputs, ())]
    if targets is None:
        return SourcedCases(*_read(parts))
    parts.append((targets, ("?",)))
    if (inputs.file, inputs.lines) == (targets.file, targets.lines):
        return SourcedCases(*_read(parts))
    first, second = (_read([part])[0] for part in parts)
    if len(first.lines) != len(second.lines):
        raise UserError(
            f"{inputs.file} gives {len(first.lines)} rows of inputs, "
            f"but {targets.file} gives {len(second.lines)} rows of targets"
        )
    return SourcedCases(first, second)


def _read(parts: Sequence[tuple[Source, tuple[str, ...]]]) -> list[Values]:
    """Sources of one file and range, each with the cells that count as missing in it."""
    shared = parts[0][0]
    blocks: list[list[Floats]] = [[np.empty((0, len(source.columns)))] for source, _ in parts]
    lines = [np.empty(0, dtype=np.int64)]
    if shared.file != os.devnull:  # FBM's way to ask for no cases, and so for the prior
        path = shared.file.removeprefix("%")
        with open_table(path, shared.lines, named=False, command=shared.is_command) as table:
            for chunk in table:
                lines.append(chunk.lines)
                for (source, missing), found in zip(parts, blocks, strict=True):
                    picks = np.array(source.columns, dtype=int)
                    found.append(np.zeros((len(chunk), len(picks))))
                    found[-1][:, picks > 0] = chunk.numbers(
                        (picks[picks > 0] - 1).tolist(), missing
                    )
        if table.heading_lines:
            first, last = table.heading_lines[0], table.heading_lines[-1]
            span = f"line {first}" if first == last else f"lines {first} to {last}"
            note(f"{table.name}: skipped the heading on {span}")
    all_lines = np.concatenate(lines)
    return [Values(source, np.concatenate(blocks.pop(0)), all_lines) for source, _ in parts]
