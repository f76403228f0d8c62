"""Sampled optimisation: random subsets and batches of the cases (Nortje 2001, section 2.1.4)."""

import numpy as np

from fbmpy.arrays import Floats, Integers


class CaseSampler:
    """Draws cases without replacement; if stratified, in the proportions of their classes."""

    def __init__(self, targets: Floats, stratified: bool) -> None:
        self.strata = [np.arange(len(targets))]
        if stratified:
            labels = np.nan_to_num(targets, nan=-1)
            classes = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
            ends = np.cumsum(np.bincount(classes))
            self.strata = np.split(np.argsort(classes, kind="stable"), ends[:-1])
        self.bounds = np.cumsum([0, *map(len, self.strata)])

    def draw(self, size: int, generator: np.random.Generator) -> Integers:
        # Rounding all bounds with one random shift gives each class its share, to within a case,
        # and exactly on average: a rare class is still seen in batches of one.
        total = self.bounds[-1]
        counts = np.diff((self.bounds * size + generator.integers(total)) // total)
        return np.concatenate(
            [
                generator.choice(self.strata[stratum], counts[stratum], replace=False)
                for stratum in np.flatnonzero(counts)
            ]
        )
