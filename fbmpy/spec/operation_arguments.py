"""The kinds of argument that Markov chain operations take: how each is read and displayed."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from fbmpy.errors import UserError
from fbmpy.mcmc.arguments import Adaptation, Coordinates, Excursion, Length, Shrinkage, StepRule
from fbmpy.spec.numbers import parse_real, parse_whole

MAX_STEPS = 10_000_000  # in one trajectory
MAX_DECADES = 100  # of a random step size's spread
REQUIRED: Any = object()


@dataclass(frozen=True)
class Argument:
    key: str  # the keyword under which the operation's move gets the value
    usage: str
    read: Callable[[str], Any]
    show: Callable[[Any], str] = str
    default: Any = REQUIRED
    flag: str = ""  # of an option; `read` gets what follows it
    takes_word: bool = False  # the option's value is the next word


def parse_arguments(grammar: list[Argument], left: deque[str]) -> dict[str, Any]:
    """Take options, and then positional values, off the front of the words."""
    values = {argument.key: argument.default for argument in grammar}
    options = {argument.flag: argument for argument in grammar if argument.flag}
    while left and re.match("-[A-Za-z]", left[0]):
        word = left.popleft()
        option = options.get(word[:2])
        if option is None or (option.takes_word and word != option.flag):
            raise UserError(f"unknown option '{word}'")
        if option.takes_word and not left:
            raise UserError(f"'{word}' needs a value")
        values[option.key] = option.read(left.popleft() if option.takes_word else word[2:])
    for argument in grammar:
        if not argument.flag and left and _is_value(left[0]):
            values[argument.key] = argument.read(left.popleft())
        elif values[argument.key] is REQUIRED:
            raise UserError(f"{argument.usage} is missing" + (f" at '{left[0]}'" if left else ""))
    if left and _is_value(left[0]):
        raise UserError(f"'{left[0]}' is one argument too many")
    return values


def _is_value(word: str) -> bool:
    return re.match(r"[-+.^0-9]", word) is not None


def show_arguments(grammar: list[Argument], values: dict[str, Any]) -> list[str]:
    """A positional default is shown only where a later value needs it to keep its place."""
    words: list[str] = []
    held_back: list[str] = []
    for argument in grammar:
        value = values[argument.key]
        if value != argument.default:
            words += [*held_back, argument.show(value)]
            held_back = []
        elif not argument.flag and value is not None:
            held_back.append(argument.show(value))
    return words


def usage_of(argument: Argument) -> str:
    return argument.usage if argument.default is REQUIRED else f"[{argument.usage}]"


def real(
    key: str, low: float | None = None, high: float | None = None, default: Any = REQUIRED
) -> Argument:
    """A number from `low` to `high`, or above `low` if there is no `high`."""

    def read(word: str) -> float:
        value = parse_real(word, key, positive=low == 0 and high is None)
        if low is not None and high is not None and not low <= value <= high:
            raise UserError(f"{key} must be from {low} to {high}, not '{word}'")
        return value

    return Argument(key, key.upper(), read, "{:f}".format, default)


def non_negative(key: str) -> Argument:
    def read(word: str) -> float:
        if (value := parse_real(word, key)) < 0:
            raise UserError(f"{key} must be at least 0, not '{word}'")
        return value

    return Argument(key, key.upper(), read, "{:f}".format)


def whole(key: str, low: int, high: int, default: Any = REQUIRED) -> Argument:
    read = partial(parse_whole, what=key, low=low, high=high)
    return Argument(key, key.upper(), read, default=default)


def switch(key: str, flag: str) -> Argument:
    """An option with no value: true if it is given."""

    def read(rest: str) -> bool:
        if rest:
            raise UserError(f"unknown option '{flag}{rest}'")
        return True

    return Argument(key, flag, read, lambda _: flag, False, flag)


def adaptation(default_aim: float) -> Argument:
    """The option -a, which tunes the adaptive factor."""
    usage = "-a[AIM][%RATE][/ALARM]"

    def read(rest: str) -> Adaptation:
        parts = re.fullmatch(r"([^%/]+)?(?:%([^%/]+))?(?:/([^%/]+))?", rest)
        if not parts:
            raise UserError(f"'-a{rest}' is not of the form {usage}")
        aim, rate, alarm = (
            default if word is None else parse_real(word, "each part of -a", positive=True)
            for word, default in zip(parts.groups(), (default_aim, 0.01, 10.0), strict=True)
        )
        if aim > 1 or rate > 1:
            raise UserError(f"the aim and the rate in '-a{rest}' must be at most 1")
        return Adaptation(aim, rate, alarm)

    show = "-a{0.aim:.4f}%{0.rate:.4f}/{0.alarm:.1f}".format
    return Argument("adaptation", usage, read, show, None, "-a")


def _read_stepsize(word: str, may_adapt: bool) -> StepRule:
    adaptive = word.startswith("^")
    if adaptive and not may_adapt:
        raise UserError(
            f"only the dynamic operations and hybrid take an adaptive step size such as '{word}'"
        )
    first, colon, second = word.removeprefix("^").partition(":")
    factor = 1.0 if adaptive and not first else parse_real(first, "the step size")
    shape = parse_real(second, "the step size's alpha") if colon else 0.0
    if factor == 0 or (colon and shape == 0):
        raise UserError(f"no part of the step size '{word}' may be zero")
    if shape < -MAX_DECADES:
        raise UserError(f"the step size '{word}' spreads over more than {MAX_DECADES} decades")
    return StepRule(factor, shape, adaptive)


def _show_stepsize(stepsize: StepRule) -> str:
    factor, shape, adaptive = stepsize
    return "^" * adaptive + f"{factor:.4f}" + (f":{shape:.4f}" if shape else "")


def _read_length(word: str, may_end_early: bool) -> Length:
    parts = re.fullmatch(r"([^:/]+)(?:([:/])([^:/]+)(?::([^:/]+))?)?", word)
    if not parts or (parts[2] == "/" and not may_end_early):
        raise UserError(f"'{word}' is not of the form STEPS[:WINDOW[:JUMP]]")
    steps = parse_whole(parts[1], "steps", 1, MAX_STEPS)
    jump = parse_whole(parts[4] or "1", "the jump", 1, steps)
    if steps % jump:
        raise UserError(f"the steps in '{word}' must be a multiple of the jump")
    if parts[2] == "/":
        return Length(steps, jump=jump, enough=parse_whole(parts[3], "max-ok", 1, steps))
    return Length(steps, parse_whole(parts[3] or "1", "the window", 1, steps // jump + 1), jump)


def _show_length(length: Length, in_full: bool = False) -> str:
    steps, window, jump, enough = length
    if length == Length(steps):
        return str(steps)
    middle = f"/{enough}" if enough else f":{window}"
    return f"{steps}{middle}" + (f":{jump}" if jump > 1 or in_full else "")


def _read_excursion(word: str) -> Excursion:
    first, slash, inside = word.partition("/")
    steps = parse_whole(first, "steps", 1, MAX_STEPS)
    return Excursion(steps, parse_whole(inside, "in-steps", 1, steps) if slash else steps)


def _show_excursion(excursion: Excursion) -> str:
    steps, most_inside = excursion
    return str(steps) if most_inside == steps else f"{steps}/{most_inside}"


def _read_coordinates(word: str) -> Coordinates:
    first, colon, last = word.partition(":")
    low = parse_whole(first, "the first coordinate")
    return Coordinates(low, parse_whole(last, "the last coordinate", low) if colon else low)


def _read_shrinkage(word: str) -> Shrinkage:
    first, slash, threshold = word.partition("/")
    parts = parse_whole(first, "the factor of -s", -MAX_STEPS, MAX_STEPS)
    if parts == 0:
        raise UserError(f"the factor in '-s {word}' may not be zero")
    return Shrinkage(parts, parse_real(threshold, "the threshold of -s") if slash else 0.0)


STEPSIZE = Argument(
    "stepsize", "STEPSIZE", partial(_read_stepsize, may_adapt=False), _show_stepsize, StepRule()
)
ADAPTIVE_STEPSIZE = Argument(
    "stepsize",
    "[^]STEPSIZE",
    partial(_read_stepsize, may_adapt=True),
    lambda stepsize: "^" if stepsize == StepRule(adaptive=True) else _show_stepsize(stepsize),
    STEPSIZE.default,
)
LENGTH = Argument(
    "length", "STEPS[:WINDOW[:JUMP]]", partial(_read_length, may_end_early=True), _show_length
)
FIXED_LENGTH = Argument(
    "length",
    LENGTH.usage,
    partial(_read_length, may_end_early=False),
    partial(_show_length, in_full=True),
)
EXCURSION = Argument("excursion", "STEPS[/IN-STEPS]", _read_excursion, _show_excursion)
COORDINATES = Argument(
    "among",
    "FIRST[:LAST]",
    _read_coordinates,
    lambda among: ":".join(map(str, sorted(set(among)))),
    None,
)
REJECT_ABOVE = Argument(
    "reject_above",
    "-r[RISE]",
    lambda rest: parse_real(rest or "10", "the rise of -r", positive=True),
    "-r{:.1f}".format,
    None,
    "-r",
)
SHRINKAGE = Argument(
    "shrinkage",
    "-s [-]FACTOR[/THRESHOLD]",
    _read_shrinkage,
    lambda given: f"-s {given.parts}" + (f"/{given.threshold:f}" if given.threshold else ""),
    Shrinkage(),
    "-s",
    takes_word=True,
)
