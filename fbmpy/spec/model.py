"""The data model: how targets depend on a network's outputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, cast, get_args

from fbmpy.errors import UserError, suggestion
from fbmpy.spec.numbers import parse_real, real_word
from fbmpy.spec.prior import Prior

ModelKind = Literal["real", "binary", "class", "count", "survival"]
MODEL_KINDS: tuple[str, ...] = get_args(ModelKind)
MAX_TIME_POINTS = 1000


@dataclass(frozen=True)
class ModelSpec:
    kind: ModelKind
    noise: Prior | None = None  # of a real model; a finite third alpha gives t noise
    time_points: tuple[float, ...] = ()  # of a piecewise constant hazard; none if it is constant
    log_time: bool = False

    @classmethod
    def parse(cls, words: Sequence[str]) -> "ModelSpec":
        kind, *rest = words or [""]
        if kind not in MODEL_KINDS:
            hint = suggestion(kind, MODEL_KINDS) or f"; the models are {', '.join(MODEL_KINDS)}"
            raise UserError(f"unknown model '{kind}'{hint}")
        if kind == "real":
            return cls("real", _parse_noise(rest))
        if kind == "survival":
            return _parse_survival(rest)
        _refuse_more(rest, kind)
        return cls(cast(ModelKind, kind))

    def words(self) -> list[str]:
        if self.noise is not None:
            return [self.kind, self.noise.word()]
        if self.time_points:
            points = map(real_word, self.time_points)
            return [self.kind, "pw-const-hazard", *["log"] * self.log_time, *points]
        return [self.kind, "const-hazard"] if self.kind == "survival" else [self.kind]

    def to_json(self) -> dict[str, Any]:
        return {"words": self.words()}

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "ModelSpec":
        return cls.parse(value["words"])


def _parse_noise(words: list[str]) -> Prior:
    if not words:
        raise UserError("'real' needs a prior for the noise, as in: real 0.05:0.5")
    for option in ("acf", "last-binary"):
        if option in words:
            raise UserError(f"FBM's '{option}' option is not supported; it is not for networks")
    _refuse_more(words[1:], words[0])
    noise = Prior.parse(words[0])
    if noise.scaled:
        raise UserError(f"the noise prior '{words[0]}' cannot be scaled with 'x'")
    return noise


def _parse_survival(words: list[str]) -> ModelSpec:
    hazard, *rest = words or [""]
    if hazard == "const-hazard":
        _refuse_more(rest, hazard)
        return ModelSpec("survival")
    if hazard != "pw-const-hazard":
        raise UserError(f"'survival' needs const-hazard or pw-const-hazard, not '{hazard}'")
    log_time = rest[:1] == ["log"]
    points = tuple(parse_real(word, "a time point", positive=True) for word in rest[log_time:])
    if not 2 <= len(points) <= MAX_TIME_POINTS:
        raise UserError(f"'{hazard}' needs from 2 to {MAX_TIME_POINTS} time points")
    for earlier, later in pairwise(points):
        if later <= earlier:
            raise UserError(f"time points must increase, but '{later:g}' follows '{earlier:g}'")
    return ModelSpec("survival", None, points, log_time)


def _refuse_more(words: list[str], after: str) -> None:
    if words:
        raise UserError(f"unexpected '{words[0]}' after '{after}'")
