"""The data specification: how many inputs and targets, from where, transformed how."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import accumulate
from typing import Any, Literal

from fbmpy.errors import UserError
from fbmpy.spec.network import Table
from fbmpy.spec.numbers import parse_whole
from fbmpy.spec.slashes import split_sections
from fbmpy.spec.source import Source
from fbmpy.spec.transform import IDENTITY, Transform, parse_transforms, tables_for

MAX_VARIABLES = 1_000_000  # inputs, and likewise targets

# None for real targets; K for 0 to K-1; "+" for 0 and up; "-" for any integer.
IntTarget = int | Literal["+", "-"] | None


@dataclass(frozen=True)
class DataSpec:
    inputs: int
    targets: int
    int_target: IntTarget = None
    train_words: tuple[str, ...] = (".", ".")  # the sources of inputs and targets, as typed
    test_words: tuple[str, ...] = ()  # none, inputs alone, or both
    input_transforms: tuple[Transform, ...] = ()  # one for each; left out, all are the identity
    target_transforms: tuple[Transform, ...] = ()
    copied: bool = True  # false after -n: the files are read when a command needs them
    weighted: bool = False  # a training case's weight follows its targets
    exposed: bool = False  # every case's exposure follows its inputs
    base_rate: float = 1.0  # the training cases' counts over their exposures, which it multiplies

    def __post_init__(self) -> None:
        for name, count in ("input_transforms", self.inputs), ("target_transforms", self.targets):
            object.__setattr__(self, name, tuple(getattr(self, name)) or (IDENTITY,) * count)

    @property
    def network_inputs(self) -> int:
        """With curves' details, and labels' indicators or embeddings."""
        return sum(self.input_widths)

    @property
    def input_widths(self) -> list[int]:
        return [transform.width for transform in self.input_transforms]

    @property
    def input_places(self) -> list[int]:
        """Where each input begins among the network's."""
        return [*accumulate(self.input_widths, initial=0)][:-1]

    def tables(self, first: int = 0) -> tuple[Table, ...]:
        """That a network must have, whose inputs from `first` on are these."""
        return tables_for(self.input_transforms, first)

    @classmethod
    def parse(
        cls, words: Sequence[str], weighted: bool = False, exposed: bool = False
    ) -> "DataSpec":
        """Read `INPUTS TARGETS [INT-TARGET] [-n] / SOURCES [/ TRANSFORMS [/ TRANSFORMS]]`."""
        sections = split_sections(words)
        if not 2 <= len(sections) <= 4:
            raise UserError("expected INPUTS TARGETS / SOURCES, and at most two more '/' sections")
        sizes, sources, input_words, target_words = [*sections, [], []][:4]
        copied = sizes[-1:] != ["-n"]
        inputs, targets, int_target = _parse_sizes(sizes if copied else sizes[:-1])
        if not 2 <= len(sources) <= 4:
            raise UserError(
                f"expected 2 to 4 data sources, such as 'train . test .', not '{' '.join(sources)}'"
            )
        spec = cls(
            inputs,
            targets,
            int_target,
            tuple(sources[:2]),
            tuple(sources[2:]),
            parse_transforms(input_words, inputs, "input"),
            parse_transforms(target_words, targets, "target"),
            copied,
            weighted,
            exposed,
        )
        if (weighted or exposed) and not copied:
            raise UserError("--weights and --exposure need the data, which -n leaves unread")
        spec.all_sources()  # refuses malformed ones
        for transform in spec.input_transforms + spec.target_transforms:
            if not copied and (transform.from_data or transform.treated):
                raise UserError(f"'{transform.word()}' needs the data, which -n leaves unread")
        if any(transform.curve for transform in spec.target_transforms):
            raise UserError("'~' is for inputs; for a skewed target, see model-spec's 'mixture'")
        if any(transform.labels or transform.treated for transform in spec.target_transforms):
            raise UserError("'T', like 'C', is for inputs; for classes, see model-spec's 'class'")
        if any(transform.scale == 0 for transform in spec.target_transforms):
            raise UserError("'x0' would erase a target, and could not be undone in predictions")
        return spec

    def words(self) -> list[str]:
        words = [str(self.inputs), str(self.targets)]
        words += [] if self.int_target is None else [str(self.int_target)]
        words += [] if self.copied else ["-n"]
        words += ["/", *self.train_words, *self.test_words]
        lists = [_shortest(self.input_transforms), _shortest(self.target_transforms)]
        while lists and not lists[-1]:
            lists.pop()
        return words + [word for listed in lists for word in ["/", *listed]]

    def options(self) -> list[str]:
        """What follows its words in data-spec."""
        return ["--weights"] * self.weighted + ["--exposure"] * self.exposed

    def sources(self, words: Sequence[str], training: bool = False) -> list[Source]:
        """The source of inputs and, if there are two words, that of targets."""
        if not 1 <= len(words) <= 2:
            raise UserError(f"expected sources of INPUTS [TARGETS], not '{' '.join(words)}'")
        inputs = Source.parse(words[0], self.inputs + self.exposed)
        width = self.targets + (self.weighted and training)
        return [inputs, *(Source.parse(word, width, inputs) for word in words[1:])]

    def all_sources(self) -> list[Source]:
        tests = self.sources(self.test_words) if self.test_words else []
        return self.sources(self.train_words, training=True) + tests

    def to_json(self) -> dict[str, Any]:
        unused = ["weighted"] * (not self.weighted) + ["exposed", "base_rate"] * (not self.exposed)
        return {
            **{name: value for name, value in vars(self).items() if name not in unused},
            "train_words": list(self.train_words),
            "test_words": list(self.test_words),
            "input_transforms": _transforms_to_json(self.input_transforms),
            "target_transforms": _transforms_to_json(self.target_transforms),
        }

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "DataSpec":
        stored = {field.name: value[field.name] for field in fields(cls) if field.name in value}
        for name in "train_words", "test_words":
            stored[name] = tuple(stored[name])
        for name in "input_transforms", "target_transforms":
            stored[name] = tuple(map(Transform.from_json, stored[name]))
        return cls(**stored)


def _parse_sizes(words: Sequence[str]) -> tuple[int, int, IntTarget]:
    """The numbers of inputs and of targets, and the range of integer targets."""
    if len(words) < 2:
        raise UserError("expected the numbers of inputs and of targets before '/'")
    if len(words) > 3:
        raise UserError(f"unexpected '{words[3]}' before '/'")
    inputs = parse_whole(words[0], "the number of inputs", 0, MAX_VARIABLES)
    targets = parse_whole(words[1], "the number of targets", 0, MAX_VARIABLES)
    if len(words) == 2:
        return inputs, targets, None
    if words[2] in ("+", "-"):
        return inputs, targets, "+" if words[2] == "+" else "-"
    return inputs, targets, parse_whole(words[2], "the targets' range, if not + or -,", 1)


def _shortest(transforms: Sequence[Transform]) -> list[str]:
    words = [transform.word() for transform in transforms]
    while len(words) > 1 and words[-1] == words[-2]:
        words.pop()
    if words[-1:] == ["I"]:
        return words[:-1]
    return words + ["..."] * (len(words) < len(transforms))


def _transforms_to_json(transforms: Sequence[Transform]) -> list[dict[str, Any]]:
    return [each.to_json() for each in transforms] if set(transforms) - {IDENTITY} else []
