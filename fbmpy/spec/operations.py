"""The operations of one Markov chain iteration, as mc-spec takes them.

To add one, give its arguments in GRAMMAR here, and its move in fbmpy/samplers/moves.py.
One that is a whole sampler goes in SAMPLER_GRAMMAR, and in fbmpy/samplers/registry.py.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from fbmpy.errors import UserError, suggestion
from fbmpy.spec.integrators import Integrator
from fbmpy.spec.operation_arguments import (
    ADAPTIVE_STEPSIZE,
    COORDINATES,
    EXCURSION,
    FIXED_LENGTH,
    LENGTH,
    MAX_STEPS,
    REJECT_ABOVE,
    SHRINKAGE,
    STEPSIZE,
    Argument,
    adaptation,
    non_negative,
    parse_arguments,
    real,
    show_arguments,
    switch,
    usage_of,
    whole,
)
from fbmpy.spec.schedule import MAX_TEMPERATURES
from fbmpy.spec.slashes import split_at_slash

MAX_OPERATIONS = 200
MAX_REPEATS = 10_000_000  # of any one operation in an iteration, nested repeats multiplied
MAX_REFINEMENTS = 1000  # each halves a width, and no float outlasts many more
MAX_WARMUP = 100_000_000
DEFAULT_WARMUP = 1000
ANCHORS_KEPT, MOST_ANCHORED_WEIGHTS = 3, 512  # the states in auto's rows, if a network is small
DEFAULT_AUTO_STEPS = 1000  # the most leapfrog steps in one of auto's iterations

_BARKER, _AT_RANDOM = switch("barker", "-b"), switch("one_at_random", "-r")
_WHOLE_GROUP = whole("group", 0, 1_000_000, default=0)
_GROUP = replace(  # FBM shows it with decimals, and what is shown can be typed again
    _WHOLE_GROUP,
    read=lambda word: _WHOLE_GROUP.read(word.removesuffix(".0000")),
    show="{:.4f}".format,
)
_STEPS = whole("steps", 1, MAX_STEPS)
_INTERVALS = whole("intervals", -MAX_STEPS, MAX_STEPS, default=0)
_VALUE = replace(real("value"), show="{:.4f}".format)
_DYNAMIC = [switch("record", "-D"), REJECT_ABOVE, adaptation(0.01), _STEPS, ADAPTIVE_STEPSIZE]
_SPIRAL = [real("temper", 0), _STEPS, STEPSIZE]

# Each of these is a whole iteration, and so stands alone.
SAMPLER_GRAMMAR: dict[str, list[Argument]] = {
    "auto": [
        whole("warmup", 0, MAX_WARMUP, default=DEFAULT_WARMUP),
        whole("steps", 1, MAX_STEPS, default=DEFAULT_AUTO_STEPS),
    ],
    "langevin": [
        whole("warmup", 0, MAX_WARMUP, default=50),
        whole("steps", 1, MAX_STEPS, default=200),
        whole("batch", 1, 10**12, default=128),
        real("stepsize", 0, default=1.5),
    ],
}
GRAMMAR: dict[str, list[Argument]] = SAMPLER_GRAMMAR | {
    "repeat": [whole("times", 1, MAX_REPEATS)],
    "end": [],
    "heatbath": [real("decay", 0, 1, default=0.0)],
    "radial-heatbath": [],
    "mix-momentum": [non_negative("factor")],
    "negate": [],
    "set-momentum": [_VALUE],
    "multiply-momentum": [replace(real("factor", 0), show="{:.8f}".format)],
    "dynamic": _DYNAMIC,
    "permuted-dynamic": _DYNAMIC,
    "hybrid": [adaptation(0.1), LENGTH, ADAPTIVE_STEPSIZE, COORDINATES],
    "tempered-hybrid": [real("temper", 0), FIXED_LENGTH, STEPSIZE, COORDINATES],
    "spiral": _SPIRAL,
    "double-spiral": _SPIRAL,
    "metropolis": [_BARKER, STEPSIZE],
    "met-1": [_BARKER, _AT_RANDOM, STEPSIZE, COORDINATES],
    "binary-gibbs": [_AT_RANDOM, COORDINATES],
    "gaussian-gibbs": [_AT_RANDOM, COORDINATES],
    "slice-1": [_AT_RANDOM, SHRINKAGE, STEPSIZE, _INTERVALS, COORDINATES],
    "slice-over": [
        _AT_RANDOM,
        whole("refinements", 0, MAX_REFINEMENTS, default=0),
        replace(real("refresh", 0, 1, default=0.0), show="{:.5f}".format),
        STEPSIZE,
        _INTERVALS,
        COORDINATES,
    ],
    "slice": [switch("steepest", "-g"), switch("steep", "-G"), STEPSIZE],
    "slice-gaussian": [switch("by_energy", "-e"), STEPSIZE],
    "slice-inside": [_STEPS, STEPSIZE],
    "slice-outside": [EXCURSION, STEPSIZE],
    "set-value": [_VALUE, COORDINATES],
    "plot": [],
    "set-adaptive-factor": [real("value", 0)],
    "multiply-stepsizes": [real("factor", 0), COORDINATES],
    "slevel": [real("drift", -1, 1, default=None), real("jitter", 0, 1, default=0.0)],
    "sample-hyper": [_GROUP],
    "sample-noise": [],
    "sample-sigmas": [],
    "sample-lower-hyper": [_GROUP],
    "sample-lower-noise": [],
    "sample-lower-sigmas": [],
    "AIS": [],
    "sim-temp": [],
    "rand-dir": [],
    "neg-dir": [],
    "set-temp": [whole("index", 0, MAX_TEMPERATURES)],
    "temp-trans": [],
}
ALIASES = {"met": "metropolis", "ais": "AIS"}
OPEN_A_GROUP = {"repeat", "temp-trans"}  # which `end`, or the end of the list, closes
NEED_SCHEDULE = {"AIS", "sim-temp", "rand-dir", "neg-dir", "set-temp", "temp-trans"}
# Each acts on what follows it, and on the way back of a tempered transition that would differ.
_SETTINGS = {"slevel", "multiply-stepsizes", "set-adaptive-factor"}

LEFT_OUT = {  # they serve to couple chains
    *("rgrid-met", "rgrid-met-1"),
    *("rgrid-upper-hyper", "rgrid-upper-noise", "rgrid-upper-sigmas"),
}


@dataclass(frozen=True)
class Operation:
    name: str
    arguments: dict[str, Any]  # by the keys in GRAMMAR, defaults included

    def text(self) -> str:
        """As FBM displays it, without the defaults that can be left off."""
        return " ".join([self.name, *show_arguments(GRAMMAR[self.name], self.arguments)])


@dataclass(frozen=True)
class McSpec:
    operations: tuple[Operation, ...]  # flat: what opens and ends a group is among them
    integrator: Integrator | None = None  # if one was stated
    typed: tuple[str, ...] = field(default=(), compare=False)  # the operations' words

    @classmethod
    def parse(cls, words: Sequence[str], previous: "McSpec | None" = None) -> "McSpec":
        """With only a trajectory after the slash, the operations are those of `previous`."""
        listed, trajectory = split_at_slash(words)
        typed = tuple(listed) or (previous.typed if previous else ())
        integrator = Integrator.parse(trajectory) if "/" in words else None
        left, operations = deque(typed), []
        while left:
            operations.append(_parse_operation(left))
        _check_list(operations, integrator)
        return cls(tuple(operations), integrator, typed)

    def words(self) -> list[str]:
        return [*self.typed, *(["/", *self.integrator.words()] if self.integrator else [])]

    def to_json(self) -> dict[str, Any]:
        return {"words": self.words()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "McSpec":
        return cls.parse(stored["words"])

    @property
    def names(self) -> set[str]:
        return {operation.name for operation in self.operations}

    @property
    def caveat(self) -> str:
        """Why operations that are meant to be exact are not; or else nothing."""
        hybrids = sorted(self.names & {"hybrid", "tempered-hybrid"})
        if not hybrids or self.integrator is None or self.integrator.is_symmetric:
            return ""
        method = self.integrator.method
        return f"{hybrids[0]} does not keep the posterior exactly unless {method} is given 'sym'"


def _parse_operation(left: deque[str]) -> Operation:
    """Take an operation and its arguments off the front of the words."""
    word = left.popleft()
    name = ALIASES.get(word, word)
    if name in LEFT_OUT:
        raise UserError(f"FBM's operation '{word}' is not supported")
    if name not in GRAMMAR:
        raise UserError(f"unknown operation '{word}'{suggestion(word, [*GRAMMAR, 'met'])}")
    try:
        arguments = parse_arguments(GRAMMAR[name], left)
        if arguments.get("adaptation"):
            if "length" in arguments and arguments["length"].enough:
                raise UserError("-a does not go with MAX-STEPS/MAX-OK")
            arguments["stepsize"] = arguments["stepsize"]._replace(adaptive=True)
    except UserError as error:
        usage = " ".join([name, *map(usage_of, GRAMMAR[name])])
        raise UserError(f"{error} (usage: {usage})") from None
    if "record" in arguments and (arguments["adaptation"] or arguments["reject_above"]):
        arguments["record"] = True
    return Operation(name, arguments)


def _check_list(operations: list[Operation], integrator: Integrator | None) -> None:
    """Refuse operations that are each valid, but not together."""
    if not operations:
        raise UserError("give at least one operation")
    if len(operations) > MAX_OPERATIONS:
        raise UserError(f"{len(operations):,} operations are over the limit of {MAX_OPERATIONS}")
    names = [operation.name for operation in operations]
    for name in SAMPLER_GRAMMAR.keys() & names:
        if len(operations) > 1 or integrator:
            raise UserError(f"'{name}' stands alone, with no other operation or trajectory")
    if {"AIS", "sim-temp"} <= set(names):
        raise UserError("AIS's weights would be wrong if sim-temp changed the temperature too")
    _check_groups(operations)


def _check_groups(operations: list[Operation]) -> None:
    groups: list[Operation] = []  # those that are open
    for operation in operations:
        name = operation.name
        if name in NEED_SCHEDULE | _SETTINGS and any(g.name == "temp-trans" for g in groups):
            raise UserError(f"'{name}' cannot be inside temp-trans; is an 'end' missing before it?")
        if name in OPEN_A_GROUP:
            groups.append(operation)
            if math.prod(group.arguments.get("times", 1) for group in groups) > MAX_REPEATS:
                raise UserError(f"nested repeats multiply to over the limit of {MAX_REPEATS:,}")
        elif name == "end":
            if not groups:
                raise UserError("an 'end' has no 'repeat' or 'temp-trans' to close")
            groups.pop()


DEFAULT_SPEC = McSpec.parse(["auto"])
