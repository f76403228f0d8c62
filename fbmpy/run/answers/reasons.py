"""Why a row gets its prediction: each column's Shapley value, against the training rows.

A walk starts at a background row, and takes on the row's own columns one at a time. A column's
value is the mean change that it makes. Each order is also walked backwards, which is exact for
effects of one column or of two. Each walk is by a few of the networks. So the changes add up to
nearly the whole prediction, and the little that is left is shared out by their sizes.
"""

import math
from dataclasses import replace
from itertools import permutations

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases
from fbmpy.data.columns.frames import row_error
from fbmpy.data.table_spec import TableSpec
from fbmpy.data.targets.base import Answer, CellError
from fbmpy.net.propensity import with_propensities
from fbmpy.net.transforms import transformed
from fbmpy.predict.outputs import Evaluation, Networks, Predictor
from fbmpy.run.fitting.fitted import FittedModel

STEPS, FEWEST_STARTS, MOST_STARTS = 2500, 8, 200  # of all a row's walks; and background rows
WALKING_NETWORKS, CANDIDATES = 3, 2000
ROWS = 2000  # at a time, which stay in the caches
ALL_ORDERS = 4  # columns, up to which every order is walked


class Reasons:
    """For a model of one target. Without some `training` rows, its columns' summaries serve."""

    def __init__(
        self,
        model: FittedModel,
        training: Cases | None,
        time: float | None,
        log: str,
        precision: str | None,
    ) -> None:
        self._model, self._precision, generator = model, precision, np.random.default_rng(0)
        self._measure, self._outputs = model.single_measure(time, log)
        if training is None:
            training = _like_training(model.table, generator)
        rows = training.typical_rows(CANDIDATES, generator)
        candidates = transformed(Cases(training.inputs[rows]), model.data)
        columns, networks = len(model.table.columns), Networks.joined(model.networks)
        orders = math.factorial(columns) if columns <= ALL_ORDERS else 2
        count = int(np.clip(STEPS // (orders * columns), FEWEST_STARTS, MOST_STARTS))
        blocks = Predictor(model.layout, candidates, precision).blocks(
            [networks[:: 1 + len(networks) // 8]]
        )
        self._walks: list[tuple[Floats, Integers, Networks]] = []
        turns = generator.permutation(len(networks))
        for row in _herded(candidates.inputs, self._measure.all_means(blocks).mean(axis=0), count):
            order = generator.permutation(columns)
            for own in map(np.array, permutations(order) if orders > 2 else (order, order[::-1])):
                places = WALKING_NETWORKS * len(self._walks) + np.arange(WALKING_NETWORKS)
                self._walks.append(
                    (candidates.inputs[row], own, networks[turns[places % len(turns)]])
                )
        owners = np.repeat(model.table.input_columns(), model.data.input_widths)
        self._units = [np.flatnonzero(owners == column) for column in range(columns)]

    def answers(self, raw: Cases, error: CellError = row_error) -> list[Answer]:
        """Among three or more classes, the chance of each row's likeliest is explained."""
        model, raw = self._model, replace(raw, exposures=None)
        prediction = model.predict(raw, self._precision, error)
        means = self._measure.all_means(prediction.mixture.evaluations()).mean(axis=0)
        base, changes = self._walked(prediction.cases.inputs)
        chosen, rows = means.argmax(axis=1), np.arange(len(raw))
        means, base, changes = means[rows, chosen], base[chosen], changes[:, rows, chosen]
        sizes = np.abs(changes) + 1e-300
        changes += (means - base - changes.sum(axis=0)) * (sizes / sizes.sum(axis=0))
        own = [Answer("prediction", means, True), Answer("base", base, True)]
        fixed = [Answer("output", [self._outputs[n] for n in chosen]), *model.named([own])]
        taken = {each.name for each in fixed}
        names = (f"table_{it.name}" if it.name in taken else it.name for it in model.table.columns)
        return [*fixed, *map(Answer, names, changes)]

    def _walked(self, inputs: Floats) -> tuple[Floats, Floats]:
        """The mean prediction at the starts, and the mean changes: columns by rows by outputs."""
        own = self._model.data.input_transforms
        predictor = Predictor(self._model.layout, Cases(inputs), self._precision)
        by_unit, everything = np.ascontiguousarray(inputs.T), np.arange(inputs.shape[1])
        is_treated = any(each.treated for each in own)
        base = np.zeros(len(self._outputs))
        changes = np.zeros((len(self._units), len(inputs), len(base)))

        def predicted(networks: Networks) -> Floats:
            return self._measure.means(Evaluation(predictor, networks)).mean(axis=0, dtype=float)

        for start, order, networks in self._walks:
            predictor.change_inputs(everything, start[:, None])
            here = np.tile(start, (len(inputs), 1)) if is_treated else start
            before = predicted(networks)
            base += before[0]
            for column in order:
                predictor.change_inputs(units := self._units[column], by_unit[units])
                if is_treated:  # its propensity follows the other columns
                    here[:, units] = inputs[:, units]
                    predictor.change_inputs(everything, with_propensities(own, here).T)
                after = predicted(networks)
                changes[column], before = changes[column] + after - before, after
        return base / len(self._walks), changes / len(self._walks)


def _herded(inputs: Floats, predictions: Floats, count: int) -> list[int]:
    """Rows whose mean inputs and predictions are closer to those of all than random ones'."""
    if len(inputs) <= count:
        return [*range(len(inputs))]
    inputs = inputs / np.maximum(inputs.std(axis=0), 1)  # a label's number is large
    predictions = predictions * (np.sqrt(inputs.var(axis=0).sum()) / (predictions.std() or 1))
    features = np.hstack([inputs, predictions])
    features -= features.mean(axis=0)
    excess, rows = np.zeros(features.shape[1]), []
    left = np.random.default_rng(0).permutation(len(inputs))
    # Each is the best of a few, since the best of all would always lie near the middle.
    for some in np.array_split(left, count):
        rows.append(int(some[np.argmin(features[some] @ excess)]))
        excess += features[rows[-1]]
    return rows


def _like_training(table: TableSpec, generator: np.random.Generator) -> Cases:
    """Rows whose columns are independent, and each distributed as in training."""
    levels = (np.arange(CANDIDATES) + 0.5) / CANDIDATES
    return table.cases(
        [generator.permutation(it.like_training(levels)) for it in table.columns], {}
    )
