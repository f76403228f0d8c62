"""The thesis' t test, a valid paired test, and a measure of burn-in."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

LEVEL = 0.01  # the thesis' level of significance


def thesis_t(mean_a, sd_a, mean_b, sd_b, count):
    """Equations 3.30 to 3.33, which take the samples to be independent."""
    return (mean_a - mean_b) / np.sqrt((sd_a**2 + sd_b**2) / count)


def curves_t(a, b):
    """The thesis' test, with the accuracies at each size of two averages as its samples."""
    return thesis_t(a.mean(), a.std(ddof=1), b.mean(), b.std(ddof=1), min(len(a), len(b)))


def thesis_threshold():
    return stats.norm.isf(LEVEL)


@dataclass(frozen=True)
class Paired:
    """How much larger one result is than another, over independent data sets."""

    lead: float
    low: float  # the bounds of its confidence interval
    high: float
    p: float  # two-sided
    wins: int

    @classmethod
    def of(cls, a, b):
        test = stats.ttest_rel(a, b)
        interval = test.confidence_interval(1 - LEVEL)
        return cls(np.mean(a - b), *interval, test.pvalue, int((a > b).sum()))

    @property
    def verdict(self):
        """On the claim that the first is larger."""
        if self.p < LEVEL:
            return "holds" if self.lead > 0 else "the reverse holds"
        return "not shown"


def burn_in(trace):
    """The first iteration whose quantities all lie in the range of the chain's second half."""
    iterations, quantities = trace[:, 0], trace[:, 1:]
    settled = quantities[len(trace) // 2 :]
    inside = (quantities >= settled.min(axis=0)) & (quantities <= settled.max(axis=0))
    return iterations[inside.all(axis=1).argmax()]
