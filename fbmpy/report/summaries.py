"""What `mean` and `series` print, in FBM's layouts."""

import math
from collections.abc import Iterator, Sequence

from fbmpy.arrays import Floats
from fbmpy.utilities.means import BatchMeans
from fbmpy.utilities.series import SeriesSummary

_FEW_EFFECTIVE_BATCHES = 10


def bare_mean_lines(result: BatchMeans) -> list[str]:
    pairs = list(zip(result.means, result.errors, strict=True))
    pairs = pairs or [(result.log_mean_weight, result.log_mean_weight_error)]
    return [f"{mean:+.13e} {error:.13e}" for mean, error in pairs]


def mean_lines(result: BatchMeans, weighted: bool) -> Iterator[str]:
    yield f"\nNumber of batches: {result.batches}"
    yield f"Number of lines per batch: {result.batch_size}\n"
    if weighted and result.batches > 1:
        reduction = 1 / (1 + result.weight_variance)
        adjusted = result.batches * reduction
        yield f"Variance of normalized weights: {result.weight_variance:g}"
        yield f"Adjusted sample size: {adjusted:.1f}  (reduction factor {reduction:.3f})\n"
        if adjusted < _FEW_EFFECTIVE_BATCHES:
            yield (
                f"WARNING: Adjusted sample size < {_FEW_EFFECTIVE_BATCHES}, "
                "results below may be unreliable\n"
            )
    if weighted:
        yield (
            f"Log of mean weight: {result.log_mean_weight:+.2f} "
            f"(standard error {result.log_mean_weight_error:.2f})\n"
        )
    if len(result.means):
        yield "         Mean        Standard error\n"
        for mean, error in zip(result.means, result.errors, strict=True):
            yield f"{mean:16.7f}  {error:14.7f}"
        yield ""


def echoed_series(realisations: Sequence[Floats]) -> Iterator[str]:
    for position, values in enumerate(realisations):
        if position:
            yield ""
        yield from (f"{value:20.8e}" for value in values)


def series_lines(summary: SeriesSummary, options: str) -> Iterator[str]:
    if "b" not in options:
        yield from _series_statistics(summary, options)
    if summary.autocorrelations is None or not {"a", "c"} & set(options):
        return
    singly, summed = "a" in options, "c" in options
    if "b" not in options:
        yield "\n  Lag  " + "Autocorr.  " * singly + "Cum. Corr." * summed + "\n"
    totals = 1 + 2 * summary.autocorrelations.cumsum()
    for lag, (single, total) in enumerate(zip(summary.autocorrelations, totals, strict=True), 1):
        yield f"{lag:5}  " + f"{single:9.6f} " * singly + f"{total:11.6f}" * summed


def _series_statistics(summary: SeriesSummary, options: str) -> Iterator[str]:
    yield f"\nNumber of realizations: {summary.realisations}  Total points: {summary.points}"
    if summary.presumed_mean is not None:
        yield f"\nPresumed mean: {summary.presumed_mean:f}"
    if "m" in options:
        line = f"\nSample mean: {summary.mean:f}  "
        if summary.error_from_submeans is not None:
            line += f"S.E. from submeans: {summary.error_from_submeans:f}  "
        if summary.error_from_correlations is not None:
            line += f"S.E. from correlations: {summary.error_from_correlations:f}"
        yield line
    variance = f"Variance: {summary.variance:f}  " * ("v" in options)
    deviation = f"Standard deviation: {math.sqrt(summary.variance):f}  " * ("s" in options)
    if variance or deviation:
        yield f"\n{variance}{deviation}"
