"""Targets of different kinds, each with its own likelihood on a run of the outputs."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from fbmpy.arrays import AnyArray, Floats
from fbmpy.cases import Cases, Faults, Observations
from fbmpy.errors import UserError
from fbmpy.net.likelihoods.base import Given, Likelihood
from fbmpy.spec.numbers import parse_whole


class Part(NamedTuple):
    likelihood: Likelihood
    outputs: slice
    columns: slice  # of the coded targets, and of the means

    @property
    def size(self) -> int:
        return self.outputs.stop - self.outputs.start

    def given(self, whole: Given) -> Given:
        return Given(self.likelihood, whole.outputs[:, self.outputs], whole.noise)


class Several(Likelihood):
    word, title, twin = "several", "Several targets", "several"
    usage = """several N MODEL + N MODEL ...
                   a target for each MODEL, which takes the next N outputs"""
    examples, unsuitable_options = (), "mEdDqQ"

    def __init__(self, words: Sequence[str]) -> None:
        from fbmpy.net.likelihoods import parse_model

        self.parts: list[Part] = []
        outputs = columns = 0
        for count, *own in ([*run] for is_plus, run in groupby(words, "+".__eq__) if not is_plus):
            size, model = parse_whole(count, "a number of outputs", 1), parse_model(own)
            model.check_outputs(size)
            if (
                model.noise
                or model.censors
                or isinstance(model, Several)
                or model.target_count(size) != 1
            ):
                raise UserError(f"'{count} {model.word}' cannot be one of several targets")
            width = model.columns(size)
            self.parts.append(
                Part(model, slice(outputs, outputs + size), slice(columns, columns + width))
            )
            outputs, columns = outputs + size, columns + width
        if len(self.parts) < 2:
            raise UserError(
                "'several' needs two or more models, as in: several 1 binary + 2 varying"
            )

    @classmethod
    def of(cls, models: Sequence[tuple[int, Likelihood]]) -> "Several":
        return cls([word for size, model in models for word in (str(size), *model.words(), "+")])

    def words(self) -> list[str]:
        own = (word for it in self.parts for word in ("+", str(it.size), *it.likelihood.words()))
        return [self.word, *[*own][1:]]

    def check_outputs(self, outputs: int) -> None:
        if outputs != (needed := self.parts[-1].outputs.stop):
            raise UserError(f"these models need {needed} outputs, but the network has {outputs}")

    def widths(self, outputs: int) -> tuple[float, ...]:
        own = (it.likelihood.widths(it.size) or (1.0,) * it.size for it in self.parts)
        return tuple(width for each in own for width in each)

    def columns(self, outputs: int) -> int:
        return self.parts[-1].columns.stop

    def target_count(self, outputs: int) -> int:
        return len(self.parts)

    def faults(self, targets: Floats) -> Faults:
        for place, (model, *_) in enumerate(self.parts):
            own, is_own = targets[:, place, None], np.arange(len(self.parts)) == place
            for wrong, problem in model.faults(own):
                yield wrong & is_own, problem
            if count := model.class_count(self.parts[place].size):
                is_class = np.isin(own, range(count)) | np.isnan(own)
                yield ~is_class & is_own, f"is not a class from 0 to {count - 1}"

    def observe(self, cases: Cases, outputs: int) -> Observations:
        own = (
            it.likelihood.observe(cases.of_target(n), it.size) for n, it in enumerate(self.parts)
        )
        return replace(Observations(**vars(cases)), targets=np.hstack([it.targets for it in own]))

    def by_column(self, targets: Any, outputs: int) -> Floats:
        pairs = zip(self.parts, targets.T, strict=True)
        return np.hstack([it.likelihood.by_column(own[:, None], it.size) for it, own in pairs])

    def has_density(self, targets: Floats) -> np.ndarray:
        pairs = zip(self.parts, targets.T, strict=True)
        return np.column_stack([it.likelihood.has_density(own) for it, own in pairs])

    def row_losses(
        self, outputs: AnyArray, targets: AnyArray, noise: AnyArray = 1.0, xp: Any = np
    ) -> AnyArray:
        return sum(
            model.row_losses(outputs[:, own], targets[:, columns], 1.0, xp)
            for model, own, columns in self.parts
        )

    def _terms(self, outputs: AnyArray, targets: AnyArray, noise: AnyArray, xp: Any) -> AnyArray:
        raise NotImplementedError("each part masks its own missing targets, in row_losses")

    def row_constants(self, targets: Floats) -> Floats:
        own = (model.row_constants(targets[:, columns]) for model, _, columns in self.parts)
        return sum(own, np.zeros(1))

    def curvatures(self, rows: Observations) -> Floats:
        own = (
            it.likelihood.curvatures(replace(rows, targets=rows.targets[:, it.columns]))
            for it in self.parts
        )
        return np.concatenate([*own])

    def means(self, given: Given) -> Floats:
        return np.concatenate([it.given(given).means for it in self.parts], axis=1)

    def variances(self, given: Given) -> Floats:
        return np.concatenate([it.given(given).variances for it in self.parts], axis=1)

    def draw(self, given: Given, generator: "np.random.Generator") -> Floats:
        return np.concatenate(
            [it.likelihood.draw(it.given(given), generator) for it in self.parts], axis=1
        )
