"""The transformation of one input or target: FBM's `[L][+T][xS]`, a curve, or labels."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from fbmpy.errors import UserError
from fbmpy.spec.curve import MAX_DETAILS, Curve
from fbmpy.spec.network import MAX_CONNECTIONS, Table
from fbmpy.spec.numbers import parse_whole

_AMOUNT = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_TRANSFORM = re.compile(
    rf"(?P<log>L)?(?P<shift>[-+](?:@|{_AMOUNT}))?(?:x(?P<scale>@|[-+]?{_AMOUNT}))?", re.ASCII
)


MAX_INDICATORS, MAX_EMBEDDING = 1000, 64


@dataclass(frozen=True)
class Labels:
    """An input that is one of `count` labels, numbered from 0, or -1 for one that is unknown.

    It becomes an indicator of each, less its share. Or else it is repeated for an embedding.
    """

    count: int
    embedding: int = 0  # its width
    shares: tuple[float, ...] = ()  # of the training cases

    @classmethod
    def parse(cls, word: str) -> "Labels":
        count, is_embedded, width = word[1:].partition(":")
        most = MAX_CONNECTIONS if is_embedded else MAX_INDICATORS
        labels = parse_whole(count, f"the number of labels in '{word}'", 1, most)
        if not is_embedded:
            return cls(labels)
        return cls(labels, parse_whole(width, f"the width in '{word}'", 1, MAX_EMBEDDING))

    def word(self) -> str:
        return f"C{self.count}" + f":{self.embedding}" * bool(self.embedding)


@dataclass(frozen=True)
class Transform:
    """Takes the logarithm if `log`, or a curve's bend; adds `shift`, and multiplies by `scale`."""

    log: bool = False
    shift: float = 0.0
    scale: float = 1.0
    centred: bool = False  # the shift is `@`: it comes from the training data
    standardised: bool = False  # likewise the scale
    curve: Curve | None = None
    labels: Labels | None = None
    # Of a treatment: for each of its inputs, an intercept and a slope by each of the network's.
    propensity: tuple[tuple[float, ...], ...] | None = None

    def __hash__(self) -> int:
        return hash((self.shift, self.scale))  # its curve's would be slow

    @property
    def from_data(self) -> bool:
        return self.centred or self.standardised or bool(self.labels and not self.labels.embedding)

    @property
    def details(self) -> int:
        return self.curve.details if self.curve else 0

    @property
    def width(self) -> int:
        """How many of the network's inputs it makes."""
        own = self.labels.embedding or self.labels.count if self.labels else 1 + self.details
        return own + 2 * self.treated

    @property
    def treated(self) -> int:
        """The inputs of a treatment. Copies follow them, and then their propensities."""
        return 0 if self.propensity is None else self.labels.count if self.labels else 1

    @classmethod
    def parse(cls, word: str) -> "Transform":
        if word.endswith("T") and "T" not in word[:-1]:
            plain = cls.parse(word[:-1] or "I")
            if plain.details or (plain.labels and plain.labels.embedding):
                raise UserError(f"'{word}': a treatment can have neither details nor an embedding")
            return replace(plain, propensity=())
        if word.startswith("C"):
            return cls(labels=Labels.parse(word))
        if word.startswith("~"):
            count, wanders = word[1:].removesuffix("t"), word.endswith("t")
            details = parse_whole(
                count, f"the number of details in '{word}'", 2 * wanders, MAX_DETAILS
            )
            return cls(centred=True, standardised=True, curve=Curve(details, wanders=wanders))
        match = _TRANSFORM.fullmatch("" if word == "I" else word)
        if not match or not word:
            problem = f"'{word}' is not a transformation such as I, L, -2.5x0.1 or +@x@"
            hint = "; a shell turns ~0 into a folder unless it is quoted" * word.startswith("/")
            raise UserError(problem + hint)
        shift, scale = match["shift"] or "0", match["scale"] or "1"
        transform = cls(
            log=bool(match["log"]),
            shift=0.0 if "@" in shift else float(shift),
            scale=1.0 if "@" in scale else float(scale),
            centred="@" in shift,
            standardised="@" in scale,
        )
        if math.isinf(transform.shift) or math.isinf(transform.scale):
            raise UserError(f"transformation '{word}' holds too large a number")
        return transform

    def word(self) -> str:
        """The word as it is typed."""
        if self.propensity is not None:
            return replace(self, propensity=None).word() + "T"
        if self.labels:
            return self.labels.word()
        if self.curve:
            return f"~{self.details}" + "t" * self.curve.wanders
        shift = "+@" if self.centred else f"{self.shift:+}" if self.shift else ""
        scale = "x@" if self.standardised else f"x{self.scale}" if self.scale != 1 else ""
        return "L" * self.log + shift + scale or "I"

    def to_json(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if value is not None}
        return fields | {name: vars(fields[name]) for name in fields.keys() & {"curve", "labels"}}

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Transform":
        curve = Curve.from_json(value["curve"]) if "curve" in value else None
        if labels := value.get("labels"):
            labels = Labels(**labels | {"shares": tuple(labels["shares"])})
        propensity = tuple(map(tuple, value["propensity"])) if "propensity" in value else None
        return replace(cls(**value), curve=curve, labels=labels, propensity=propensity)


IDENTITY, STANDARDISED = Transform(), Transform(centred=True, standardised=True)


def tables_for(transforms: Sequence[Transform], first: int = 0) -> tuple[Table, ...]:
    starts = accumulate((each.width for each in transforms), initial=first)
    return tuple(
        Table(each.labels.count, each.width, start)
        for each, start in zip(transforms, starts, strict=False)
        if each.labels and each.labels.embedding
    )


def parse_transforms(words: Sequence[str], count: int, role: str) -> tuple[Transform, ...]:
    """One transformation for each of `count` variables; a final `...` repeats the last."""
    repeats = len(words) > 1 and words[-1] == "..."
    listed = words[:-1] if repeats else words
    if "..." in listed:
        raise UserError("'...' must follow a transformation and end its list")
    transforms = [Transform.parse(word) for word in listed]
    if len(transforms) > count:
        raise UserError(f"'{listed[count]}' is one transformation too many for {count} {role}s")
    return (*transforms, *[transforms[-1] if repeats else IDENTITY] * (count - len(transforms)))
