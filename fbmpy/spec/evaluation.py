"""The words of `net-eval`: what to show, for which networks, at which inputs."""

import math
import re
from dataclasses import dataclass

from fbmpy.errors import UserError
from fbmpy.spec.numbers import parse_real, parse_whole
from fbmpy.spec.ranges import IterationRange, split_logs_and_ranges
from fbmpy.spec.slashes import split_sections

MAX_GRID_POINTS = 10**9


@dataclass(frozen=True)
class GridAxis:
    low: float
    high: float
    steps: int


@dataclass(frozen=True)
class EvaluationSpec:
    log: str
    span: IterationRange | None
    source: str | None  # of the inputs, unless they form a grid
    grid: tuple[GridAxis, ...]
    inputs: bool
    hidden: tuple[int, ...] | None  # the hidden layers to show; None for all
    outputs: bool
    targets: bool  # random ones, in place of the outputs

    @classmethod
    def parse(cls, words: list[str]) -> "EvaluationSpec":
        head, *axes = split_sections(words)
        flags = []
        while head and head[0].startswith("-"):
            if not re.fullmatch(r"-([iot]|h[0-9]{0,9})", head[0]):
                raise UserError(f"unknown flag '{head[0]}'; the flags are -i, -h, -hN, -o and -t")
            flags.append(head.pop(0)[1:])
        if "o" in flags and "t" in flags:
            raise UserError("-o hides the outputs and -t replaces them, so give only one")
        logs = split_logs_and_ranges(head)
        if len(logs) > 1:
            raise UserError(f"expected a range or '/' after the log, not '{logs[1].path}'")
        if not axes:
            raise UserError("give the inputs after a '/': a file, or LOW HIGH STEPS for each")
        source = axes[0][0] if [len(axis) for axis in axes] == [1] else None
        grid = () if source else tuple(map(_axis, axes))
        if math.prod(axis.steps + 1 for axis in grid) > MAX_GRID_POINTS:
            raise UserError(f"a grid may have at most {MAX_GRID_POINTS:,} points")
        layers = sorted({int(flag[1:]) for flag in flags if flag[1:]})
        return cls(
            log=logs[0].path,
            span=logs[0].span,
            source=source,
            grid=grid,
            inputs="i" not in flags,
            hidden=None if "h" in flags else tuple(layers),
            outputs="o" not in flags,
            targets="t" in flags,
        )


def _axis(words: list[str]) -> GridAxis:
    if len(words) != 3:
        raise UserError(f"'/ {' '.join(words)}' is not a grid's LOW HIGH STEPS")
    low, high = parse_real(words[0], "a grid's LOW"), parse_real(words[1], "a grid's HIGH")
    return GridAxis(low, high, parse_whole(words[2], "a grid's STEPS"))
