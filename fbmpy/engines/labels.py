"""Embeddings as part of the particle of langevin.py, moved by kernels/labels.py."""

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.engines.cpu import Engine
from fbmpy.engines.native.loader import load_kernels
from fbmpy.engines.structs.langevin import Batches, Labels
from fbmpy.engines.structs.network import Lookup
from fbmpy.net.embeddings import label_counts

# A rare label feels its cases in rare, hard kicks. Its steps are short enough to bound these, in
# all of a case's embeddings together, and also the angle by which it turns between two of them.
KICK, TURN = 0.1, 0.2  # at a stepsize of 1


class LabelDynamics:
    """Each table is a pool, whose labels' squared slopes are in proportion to their counts."""

    def __init__(self, engine: Engine, batches: Batches, batch_size: int) -> None:
        layout, rows, self._tables = engine.layout, engine.rows, engine.layout.net.tables
        self._kernels = load_kernels("labels", engine.precision)
        columns = np.asarray(engine.network.lookups)[:, [*Lookup.fields].index("column")]
        self._counts = [
            label_counts(table, rows.inputs[:, column], rows.multiplicities)
            for table, column in zip(self._tables, columns, strict=True)
        ]
        self._drawn = batch_size / (rows.multiplicities.sum() or 1)  # each case, in a step
        self._sizes = np.array([each.size for each in self._tables])
        starts, real = np.cumsum([0, *map(len, self._counts)]), engine.case_numbers.dtype
        self._position, self._momentum = np.zeros((2, self._sizes.sum()), real)
        self._steps, self._squares = np.zeros(starts[-1], real), np.zeros(len(self._tables))
        self._system = Labels(
            network=batches.network,
            tables=engine.network.lookups,
            first_labels=starts,
            width=layout.sigma_width[0],
            position=self._position,
            momentum=self._momentum,
            steps=self._steps,
            reached=np.zeros(starts[-1], np.int64),
            clock=np.zeros(1, np.int64),
            squares=self._squares,
        )
        names = "set_codes", "kick_codes"
        batches.assign(labels=self._system, **{it: self._kernels.address_of(it) for it in names})

    def launch(self, weights: Floats, generator: np.random.Generator) -> None:
        self._position[:] = weights / self._system.width
        self._momentum[:] = generator.standard_normal(len(weights), self._momentum.dtype)

    def weights(self) -> Floats:
        return self._system.width * self._position.astype(float)

    def begin(self, stepsize: float, size: float, squares: Floats, margin: float) -> None:
        """A step is at most `size` over the root of the squared slopes and a margin."""
        steps, inputs = [], sum(each.width for each in self._tables)
        for counts, square in zip(self._counts, squares, strict=True):
            rates = np.minimum(self._drawn * counts, 1)  # at which batches have each label
            own = np.minimum(size, stepsize * KICK * np.sqrt(rates / inputs))
            own /= np.sqrt(square * counts / (counts.mean() or 1) + margin)
            steps.append(
                np.where(counts > 0, np.minimum(own, stepsize * TURN * rates), size / margin**0.5)
            )
        self._steps[:] = np.concatenate(steps)
        self._squares[:] = 0

    def end(self) -> Floats:
        """The sums of the squared slopes since `begin`, for an average parameter of each table."""
        self._kernels.catch_all_up(self._system.address)
        return self._squares / self._sizes
