"""The rows to try next, chosen one at a time, each allowing for what those before it would show.

To optimise, a row is worth its expected improvement: the mean over the networks of how far it beats
the best row so far by that same network, times its chance of meeting the requirements. To learn, it
is worth the information that it gives, if the networks' predictions are taken as jointly Gaussian.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.data.columns.label_spellings import label_key
from fbmpy.data.table_spec import TableSpec
from fbmpy.data.targets.base import Answer, Question
from fbmpy.errors import UserError, listing
from fbmpy.net import gaussian
from fbmpy.net.transforms import transformed
from fbmpy.predict.fine_structure import MOST_TRIALS, FineStructure
from fbmpy.predict.neighbours import coordinates
from fbmpy.run.answers.search_space import Span
from fbmpy.run.fitting.fitted import FittedModel
from fbmpy.spec.numbers import parse_real

MOST_BATCH, CANDIDATES, MOST_TRIED = 1000, 2000, 2000
LEADERS, CHILDREN, REACHES = 8, 32, (0.15, 0.04, 0.01)  # of a local search, in units of the ranges
APART = 0.01  # the least distance between the rows of a batch, likewise
TRACE = 1e-6
FAIR_SHARE = 0.25  # of the best row's chance of meeting the requirements, which any must have
NOISE_DRAWS = 16  # for each network, where several requirements are correlated
LEAST_CHANCE = 0.002
ROWS = 500  # at a time


class Aim(NamedTuple):
    """A target's value, or the chance of one of its classes, times a sign."""

    target: int
    label: int | None
    sign: float
    limit: float = 0.0  # that a requirement wants it to pass


@dataclass(frozen=True)
class Wish:
    objective: Aim | None  # None is to learn the most
    requirements: dict[str, Aim]  # by their words
    batch: int

    @classmethod
    def parse(
        cls,
        table: TableSpec,
        log: str,
        most: str | None,
        least: str | None,
        required: Sequence[str],
        batch: int,
    ) -> "Wish":
        if most is not None and least is not None:
            raise UserError("give --maximize or --minimize, not both")
        if not 1 <= batch <= MOST_BATCH:
            raise UserError(f"a batch has from 1 to {MOST_BATCH:,} rows, not {batch}")
        text = least if most is None else most
        objective = None if text is None else _aim(table, log, text, -1 if most is None else 1)
        return cls(objective, {each: _requirement(table, log, each) for each in required}, batch)


def _aim(table: TableSpec, log: str, text: str, sign: float) -> Aim:
    """Of TARGET, or TARGET=CLASS. Of two classes the second is meant."""
    is_whole = "=" not in text or any(each.name == text for each in table.targets)
    name, _, label = (text, "", "") if is_whole else text.rpartition("=")
    target = table.targets[place := table.target_place(name.strip().rstrip("="), log)]
    if not target.classes and label:
        raise UserError(f"'{target.name}' is a quantity, and has no class '{label}'")
    if not target.classes or (len(target.classes) == 2 and not label):
        return Aim(place, 1 if target.classes else None, sign)
    keys = [label_key(each, False, True) for each in target.classes]
    if label in target.classes or (key := label_key(label, False, True)) in keys:
        return Aim(
            place, target.classes.index(label) if label in target.classes else keys.index(key), sign
        )
    raise UserError(
        f"write '{target.name}=CLASS' with one of {listing(target.classes)}, not '{text}'"
    )


def _requirement(table: TableSpec, log: str, text: str) -> Aim:
    found = re.fullmatch(r"([^=]+?) *([<>])=? *(.+)", text)
    aim = _aim(table, log, found[1] if found else text, -1 if found and found[2] == "<" else 1)
    if bool(found) != (aim.label is None):
        right = "=CLASS" if found else "<LIMIT"
        raise UserError(
            f"'{text}' is no requirement; write '{table.targets[aim.target].name}{right}'"
        )
    return (
        aim._replace(limit=aim.sign * parse_real(found[3], f"the limit in '{text}'"))
        if found
        else aim
    )


class _Judged(NamedTuple):
    """Each is networks by rows."""

    values: Floats  # of the objective; to learn, with a further axis for all the targets' outputs
    noise: Floats  # their variances
    chances: Floats  # of meeting the requirements

    def take(self, rows: np.ndarray) -> "_Judged":
        return _Judged(*(each[:, rows] for each in self))


class Suggester:
    """`tried` has the training rows, if the model came with them."""

    def __init__(
        self, model: FittedModel, wish: Wish, tried: Cases | None, precision: str | None
    ) -> None:
        self._model, self._wish, self._tried, self._precision = model, wish, tried, precision
        self._generator = np.random.default_rng(0)
        self._known: list[Floats] = []  # to learn: each chosen row's scaled deviations
        self._finer: FineStructure | None = None
        if tried is not None and wish.objective:
            self._finer = self._fine_structure(tried, wish.objective)

    def _fine_structure(self, tried: Cases, aim: Aim) -> FineStructure | None:
        """For a quantity that few rows have, each of which is one whole trial."""
        own, part = tried.of_target(aim.target).with_known_targets(), self._model.parts[aim.target]
        is_plain = not (part.data.weighted or part.data.exposed or part.layout.likelihood.censors)
        if aim.label is not None or not is_plain or len(own) > MOST_TRIALS:
            return None
        assert own.targets is not None
        means, noise, _ = self._judged(own)
        return FineStructure(self._points(own), aim.sign * own.targets[:, 0], means, noise)

    def _points(self, cases: Cases) -> Floats:
        layout, seen = self._model.layout, transformed(Cases(cases.inputs), self._model.data)
        return coordinates(layout, seen.inputs)[:, ~layout.net.is_detail]

    def _begin(self, judged: _Judged, bounds: Floats | None = None) -> None:
        """With some candidates. Trials beyond the `bounds` of the inputs set no mark to beat."""
        self._best = judged.values.min(axis=1, keepdims=True)
        self._scale = judged.values.std() or 1.0
        self._fair_chance = FAIR_SHARE * judged.chances.mean(axis=0).max()
        if (tried := self._tried) is None or (aim := self._wish.objective) is None:
            return
        assert tried.targets is not None
        own = tried.targets[:, aim.target]
        rows = np.argsort(-aim.sign * (own if aim.label is None else own == aim.label))
        if bounds is not None:
            middle, reach = bounds.mean(axis=0), np.ptp(bounds, axis=0) * (0.5 + APART)
            rows = rows[(np.abs(tried.inputs[rows] - middle) <= reach).all(axis=1)]
        if len(rows):
            self._note(self._judged(tried.take(rows[:MOST_TRIED])))

    def among(self, candidates: Cases) -> list[int]:
        """The places of a batch. Copies of a training row, or of each other, are passed over."""
        seen = {row.tobytes() for row in self._tried.inputs} if self._tried else set()
        firsts = {row.tobytes(): n for n, row in reversed([*enumerate(candidates.inputs)])}
        rows = np.sort([n for key, n in firsts.items() if key not in seen] or [*firsts.values()])
        judged = self._judged(candidates.take(rows))
        self._check(judged)
        self._begin(judged)
        chosen: list[int] = []
        while len(chosen) < min(self._wish.batch, len(rows)):
            worths = self._worths(judged)
            worths[chosen] = -np.inf
            chosen.append(int(worths.argmax()))
            self._note(judged.take(np.array(chosen[-1:])))
        return rows[chosen].tolist()

    def within(self, spans: Sequence[Span]) -> tuple[list[Floats], Cases]:
        """A batch as columns, and as cases. It is smaller if there are too few different rows."""
        table, generator = self._model.table, self._generator

        def cases_at(levels: Floats) -> Cases:
            return table.cases(
                [span.at(own) for span, own in zip(spans, levels.T, strict=True)], {}
            )

        def snapped(levels: Floats) -> Floats:
            pairs = zip(spans, levels.clip(0, 1).T, strict=True)
            return np.column_stack([span.levels(span.at(own)) for span, own in pairs])

        pool = snapped(generator.random((CANDIDATES, len(spans))))
        cases, batch = cases_at(pool), pool[:0]
        judged = self._judged(cases)
        self._begin(judged, np.array([cases.inputs.min(axis=0), cases.inputs.max(axis=0)]))
        for _ in range(self._wish.batch):
            levels, own = pool, judged
            for reach in (*REACHES, 0):
                worths = np.where(_are_apart(levels, batch), self._worths(own), -np.inf)
                leaders = np.argsort(-worths, kind="stable")[:LEADERS]
                if reach:
                    steps = generator.normal(0, reach, (LEADERS * CHILDREN, len(spans)))
                    # So that a label may change too.
                    is_redrawn = generator.random(steps.shape) < reach / len(spans)
                    moved = np.resize(levels[leaders], steps.shape) + steps
                    moved = np.where(is_redrawn, generator.random(steps.shape), moved)
                    levels = np.vstack([levels[leaders], snapped(moved)])
                    own = self._judged(cases_at(levels))
            if not len(batch):
                self._check(own)
            if worths[leaders[0]] == -np.inf:
                break
            batch = np.vstack([batch, levels[leaders[0]]])
            self._note(own.take(leaders[:1]))
        return [span.at(own) for span, own in zip(spans, batch.T, strict=True)], cases_at(batch)

    def predictions(self, batch: Cases) -> list[Answer]:
        answers = self._model.answers(batch, [Question()] * len(self._model.parts), self._precision)
        chance = Answer("p_required", self._judged(batch).chances.mean(axis=0))
        return answers + [chance] * bool(self._wish.requirements)

    def _judged(self, cases: Cases) -> _Judged:
        pieces = np.array_split(np.arange(len(cases)), 1 + len(cases) // ROWS)
        cases = replace(cases.without_targets(), exposures=None)
        found = (self._judged_piece(cases.take(rows)) for rows in pieces)
        return _Judged(*(np.concatenate(each, axis=1) for each in zip(*found, strict=True)))

    def _judged_piece(self, cases: Cases) -> _Judged:
        means, variances, chances = [], [], {}
        for place, part in enumerate(self._model.parts):
            measure = part.measure()
            blocks = [*part.predict(cases, self._precision).mixture.evaluations()]
            means.append(measure.all_means(blocks))
            variances.append(np.concatenate([*map(measure.variances, blocks)]))
            for words, aim in self._wish.requirements.items():
                if aim.target == place and aim.label is None:
                    above = part.measure([aim.sign * aim.limit]).all_means(blocks)[:, :, 0]
                    chances[words] = above if aim.sign > 0 else 1 - above
                elif aim.target == place:
                    chances[words] = _of_label(means[-1], aim.label)
        met = self._jointly([chances[each] for each in self._wish.requirements], means[0].shape[:2])
        if (objective := self._wish.objective) is None:
            return _Judged(np.concatenate(means, axis=2), np.concatenate(variances, axis=2), met)
        values = objective.sign * _of_label(means[objective.target], objective.label)
        if self._finer:
            values = self._finer(self._points(cases), values)
        return _Judged(values, variances[objective.target][:, :, -1], met)

    def _jointly(self, chances: list[Floats], shape: tuple[int, ...]) -> Floats:
        """The chance of all the requirements, by the noise's Gaussian copula."""
        if len(chances) < 2:
            return chances[0] if chances else np.ones(shape)
        size = NOISE_DRAWS, shape[0], len(self._model.parts)
        normals = np.random.default_rng(0).standard_normal(size)
        normals = normals @ np.linalg.cholesky(self._model.correlations).T
        met = np.ones((NOISE_DRAWS, *shape), bool)
        for aim, own in zip(self._wish.requirements.values(), chances, strict=True):
            side = -1 if aim.label == 0 else aim.sign
            met &= gaussian.cdf(-side * normals[:, :, aim.target, None]) < own
        # The product keeps a slope towards the rows that no draw finds.
        return 0.999 * met.mean(axis=0) + 0.001 * np.prod(chances, axis=0)

    def _check(self, judged: _Judged) -> None:
        if judged.chances.mean(axis=0).max() < LEAST_CHANCE:
            raise UserError(f"no row has a real chance of {' and '.join(self._wish.requirements)}")

    def _worths(self, judged: _Judged) -> Floats:
        values, noise, chances = judged
        if self._wish.objective is None:
            variances = (self._unexplained(values) ** 2).sum(axis=0)
            gains = np.log1p(variances / (noise.mean(axis=0) + 1e-300)).sum(axis=1)
        else:
            # A trace of worth below the mark ranks rows where no network sees any improvement.
            excess = (values - self._best) / self._scale
            gains = np.maximum(excess, 0) + TRACE / (1 + np.maximum(-excess, 0))
        return (chances * gains).mean(axis=0) * (chances.mean(axis=0) >= self._fair_chance)

    def _unexplained(self, values: Floats) -> Floats:
        """The networks' deviations, less what the chosen rows would reveal of them."""
        deviations = (values - values.mean(axis=0)) / np.sqrt(len(values))
        for direction in self._known:
            deviations = deviations - direction[:, None] * np.einsum(
                "no,nro->ro", direction, deviations
            )
        return deviations

    def _note(self, judged: _Judged) -> None:
        """Allow for rows whose outcomes are, or will be, known."""
        values, noise, chances = judged
        if self._wish.objective is None:
            own, noise = self._unexplained(values)[:, 0], noise.mean(axis=0)[0]
            whole = (own**2).sum(axis=0) + noise + 1e-300  # as in Potter's square-root filter
            self._known.append(own / np.sqrt(whole + np.sqrt(noise * whole)))
        else:
            met = np.where(chances > 0.5, values, -np.inf)
            self._best = np.maximum(self._best, met.max(axis=1, keepdims=True))


def _of_label(means: Floats, label: int | None) -> Floats:
    if means.shape[2] == 1:
        return 1 - means[:, :, 0] if label == 0 else means[:, :, 0]
    return means[:, :, label]


def _are_apart(levels: Floats, batch: Floats) -> np.ndarray:
    return (np.abs(levels[:, None] - batch).max(axis=2, initial=0) > APART).all(axis=1)
