"""What a model of censored times adds to predictions: chances of surviving, and their ranking."""

from collections.abc import Sequence

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.data.transforms import transformed
from fbmpy.predict.outputs import Predictor
from fbmpy.predict.quantiles import mixture_cdf
from fbmpy.run.fitting.fitted import FittedModel

OUTLOOK_TIMES = 0.4, 1.0, 2.0  # in the network's unit, which is the median time of an event


def survival_chances(
    model: FittedModel, raw: Cases, times: Sequence[float], precision: str | None = None
) -> Floats:
    """Cases by times, which are in the target's own unit."""
    (transform,) = model.data.target_transforms
    predictor = Predictor(model.layout, transformed(raw.without_targets(), model.data), precision)
    points = np.multiply.outer(np.multiply(times, transform.scale), np.ones((1, len(raw))))
    with np.errstate(all="ignore"):
        ended = mixture_cdf(predictor, model.networks, points).cdf[:, 0].T
    return np.clip(1 - ended, 0, 1)


def outlooks(model: FittedModel, raw: Cases, precision: str | None = None) -> Floats:
    """What concordance ranks: the chance of outlasting a typical event of the training cases.

    The mean time would do worse, as it depends most on the hazard beyond the last observation.
    """
    times = np.divide(OUTLOOK_TIMES, model.data.target_transforms[0].scale).tolist()
    return survival_chances(model, raw, times, precision).mean(axis=1)
