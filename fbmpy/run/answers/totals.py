"""The predictive distribution of a sum over rows, for all of them or for each group.

Each network has its own sum, so doubt about the function is shared among the rows. The mean and the
sd are exact. Quantiles come from sums of simulated outcomes, though past a group's first rows the
noise is taken as Gaussian, which by then its sum nearly is.
"""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases
from fbmpy.data.columns.frames import row_error
from fbmpy.data.files.cells import is_missing
from fbmpy.data.targets.base import Answer, CellError, Question, after_kept, level_name
from fbmpy.data.targets.quantity import USUAL_LEVELS
from fbmpy.errors import UserError
from fbmpy.run.fitting.fitted import FittedModel

SIMULATIONS, SIMULATED_ROWS = 2000, 300  # of each total; and of each group
MOST_TOTALS = 50_000  # groups times classes
SUM = "sum"
Texts = Callable[[str], Sequence[str]]  # the cells of a named column


class _Sums:
    """Of one target. Its arrays end in networks, groups and outputs."""

    def __init__(self, networks: int, outputs: int) -> None:
        self.moments = np.zeros((3, networks, 0, outputs))  # means, variances, those not simulated
        self.simulated = np.zeros((-(-SIMULATIONS // networks), networks, 0, outputs), np.float32)

    def add(self, groups: Integers, moments: Floats, early: np.ndarray, noise: Floats) -> None:
        """`noise` is of the `early` rows: each simulated outcome less its mean."""
        if (lacking := groups.max() + 1 - self.moments.shape[2]) > 0:
            room = (0, 0), (0, 0), (0, max(lacking, self.moments.shape[2] // 2)), (0, 0)
            self.moments, self.simulated = np.pad(self.moments, room), np.pad(self.simulated, room)
        _add_by_group(self.moments, groups, np.array([*moments, moments[1] * ~early[:, None]]))
        _add_by_group(self.simulated, groups[early], noise)

    def answers(self, groups: int, question: Question, is_whole: bool) -> list[Answer]:
        """Each has groups by outputs."""
        means, variances, unsimulated = self.moments[:, :, :groups]
        simulated, generator = self.simulated[:, :, :groups], np.random.default_rng(0)
        normals = generator.standard_normal((*simulated.shape[:2], 1, 1))
        levels = USUAL_LEVELS if question.levels is None else question.levels
        quantiles = np.empty((len(levels), *means.shape[1:]))
        chances = np.empty((len(question.above), *means.shape[1:]))
        for own in np.array_split(np.arange(groups), 1 + means[0].size // 1000):
            sums = means[:, own] + simulated[:, :, own] + np.sqrt(unsimulated[:, own]) * normals
            sums = sums.reshape(-1, *sums.shape[2:])
            # Single precision leaves a trace of the mean in a sum that is zero.
            sums = (
                sums.round() + 0.0 if is_whole else sums * (np.abs(sums) > 1e-5 * sums.std(axis=0))
            )
            quantiles[:, own] = np.quantile(sums, levels, axis=0, method="inverted_cdf")
            for found, limit in zip(chances, question.above.values(), strict=True):
                found[own] = (sums > limit).mean(axis=0)
        return [
            Answer("mean", means.mean(axis=0), is_located=True),
            Answer("sd", np.sqrt(means.var(axis=0) + variances.mean(axis=0))),
            *(Answer(level_name(it), own, True) for it, own in zip(levels, quantiles, strict=True)),
            *map(Answer, question.above, chances),
        ]


def _add_by_group(sums: Floats, groups: Integers, values: Floats) -> None:
    if len(groups):
        order = np.argsort(groups, kind="stable")
        present, starts = np.unique(groups[order], return_index=True)
        sums[:, :, present] += np.add.reduceat(values[:, :, order], starts, axis=2)


class Totals:
    """Is shown some rows at a time. `added` names targets whose sum is wanted too."""

    def __init__(
        self,
        model: FittedModel,
        question: Question,
        added: Sequence[str],
        log: str,
        precision: str | None,
    ) -> None:
        self._model, self._question, self._precision = model, question, precision
        self._added = [*dict.fromkeys(model.table.target_place(name, log) for name in added)]
        if added and (
            len(self._added) < 2 or any(model.table.targets[n].classes for n in self._added)
        ):
            raise UserError("--add needs two or more targets, each a quantity")
        self._measures = [part.measure([*question.times.values()]) for part in model.parts]
        self._outputs = [
            [*question.times] or [*part.table.sole_target.classes] or [""] for part in model.parts
        ]
        networks = sum(map(len, model.networks))
        self._sums = [_Sums(networks, len(each)) for each in self._outputs + [[SUM]] * bool(added)]
        self._groups: dict[tuple[str, ...], int] = {}
        self._counts, self._generator = np.zeros(0, np.int64), np.random.default_rng(0)

    def add(
        self, raw: Cases, by: Sequence[str], texts: Texts, error: CellError = row_error
    ) -> None:
        """The columns `by` form the groups."""
        rows = zip(*map(texts, by), strict=True) if by else [()] * len(raw)
        groups = np.array([self._groups.setdefault(each, len(self._groups)) for each in rows])
        if len(self._groups) * sum(map(len, self._outputs)) > MOST_TOTALS:
            raise UserError(f"these groups are over the limit of {MOST_TOTALS:,} totals")
        raw, early = self._told_apart(raw, texts), self._are_early(groups)
        found = [self._moments_and_noise(n, raw, early, error) for n in range(len(self._measures))]
        if self._added:
            found.append(self._together([found[n] for n in self._added], early))
        for sums, (moments, noise) in zip(self._sums, found, strict=True):
            sums.add(groups, moments, early, noise)

    def _are_early(self, groups: Integers) -> np.ndarray:
        """Whether each row is among the first of its group. It counts them too."""
        before = np.pad(self._counts, (0, len(self._groups) - len(self._counts)))
        order, places = np.argsort(groups, kind="stable"), np.empty(len(groups), np.int64)
        places[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
        self._counts = before + np.bincount(groups, minlength=len(before))
        return before[groups] + places < SIMULATED_ROWS

    def _told_apart(self, raw: Cases, texts: Texts) -> Cases:
        """Rows with one new label share its stand-in. Other labels and gaps have their own."""
        if raw.stand_ins is None:
            return raw
        offsets = self._generator.integers(1 << 30, size=raw.stand_ins.marks.shape)
        columns, owners = self._model.table.columns, self._model.table.input_columns()
        names = [columns[owners[each.start]].name for each in raw.stand_ins.inputs]
        for row, sort in np.argwhere(raw.stand_ins.marks).tolist():
            if not is_missing(text := texts(names[sort])[row]):
                offsets[row, sort] = zlib.crc32(text.encode(errors="replace"))
        return replace(raw, stand_ins=replace(raw.stand_ins, offsets=offsets))

    def _moments_and_noise(
        self, place: int, raw: Cases, early: np.ndarray, error: CellError
    ) -> tuple[Floats, Floats]:
        measure, moments, noise = self._measures[place], [], []
        prediction = self._model.parts[place].predict(raw, self._precision, error)
        for block in prediction.mixture.evaluations():
            moments.append([measure.means(block), measure.variances(block)])
            some, means = block.of_cases(np.flatnonzero(early)), moments[-1][0][:, early]
            outcomes = (measure.draw(some, self._generator) for _ in self._sums[place].simulated)
            noise.append(np.array([each - means for each in outcomes], np.float32))
        own, drawn = np.concatenate(moments, axis=1, dtype=float), np.concatenate(noise, axis=1)
        if len(self._outputs[place]) == own.shape[3]:
            return own, drawn
        of_first = np.array([1 - own[0], own[1]])  # two classes have one chance
        return np.concatenate([of_first, own], axis=3), np.concatenate([-drawn, drawn], axis=3)

    def _together(
        self, found: list[tuple[Floats, Floats]], early: np.ndarray
    ) -> tuple[Floats, Floats]:
        """Of some targets' sum. Mixing their independent noises gives them their covariances."""
        (means, variances), noise = (
            np.concatenate(each, axis=3) for each in zip(*found, strict=True)
        )
        root = np.linalg.cholesky(
            np.array(self._model.correlations)[np.ix_(self._added, self._added)]
        )
        loadings = (sds := np.sqrt(variances)) @ root
        moments = np.array([means, loadings**2]).sum(axis=3, keepdims=True)
        mixed = noise * (loadings / np.maximum(sds, 1e-300))[:, early]
        return moments, mixed.sum(axis=3, keepdims=True)

    def answers(self, by: Sequence[str]) -> list[Answer]:
        """A line for each group, in the order met; with a single target, for each class too."""
        parts, by_target = self._model.parts, []
        for part, sums in zip(parts, self._sums, strict=False):
            is_whole = part.layout.likelihood.discrete or bool(self._question.times)
            by_target.append(sums.answers(len(self._groups), self._question, is_whole))
        if len(parts) == 1:
            outputs = self._outputs[0]
            named = self._model.named(
                [[it._replace(values=it.values.ravel()) for it in by_target[0]]]
            )
        else:
            outputs = [""]
            named = self._model.named([*map(_side_by_side, by_target, self._outputs)])
        if self._added:
            named += _side_by_side(
                self._sums[-1].answers(len(self._groups), self._question, False), [SUM]
            )
        keys = {
            name: [key[n] for key in self._groups for _ in outputs] for n, name in enumerate(by)
        }
        kind = Answer("output" if self._question.times else "class", outputs * len(self._groups))
        rows = Answer("rows", self._counts.repeat(len(outputs)), digits=17)
        return after_kept(keys, [kind] * any(outputs) + [rows, *named])


def _side_by_side(answers: Sequence[Answer], outputs: Sequence[str]) -> list[Answer]:
    return [
        each._replace(name=f"{output}_" * bool(output) + each.name, values=each.values[:, place])
        for place, output in enumerate(outputs)
        for each in answers
    ]
