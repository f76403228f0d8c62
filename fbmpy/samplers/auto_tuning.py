"""What `auto` learns of the posterior's shape, and the coordinates and scales that follow."""

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.engines.interfaces import AnyJointPosterior
from fbmpy.net.layout import Layout
from fbmpy.rows import Row
from fbmpy.samplers.starts import noise_precision

CENTRING = 0.01  # the share of the curvature that the coordinates allow for; 0 is non-centred

TUNED_BY_SIGMA = (
    "tuned_curvatures",  # of the loss along the sigma's weights, at unit noise
    "tuned_log_sigmas",  # typical values
    "tuned_sigma_curvatures",  # of the energy along the log of the sigma
)


def stiffness(layout: Layout, row: Row) -> Floats:
    """For each sigma's weights, the loss's curvature over the prior's, at typical sigmas."""
    curvatures = row["tuned_curvatures"] * noise_precision(layout, row["sigmas"])
    return curvatures * np.exp(2 * row["tuned_log_sigmas"])


def prior_distance(layout: Layout, row: Row, share: float = 1.0) -> float:
    """A typical weight's prior scale over its spread, if this share of the stiffness limits it."""
    return float(np.sqrt(1 + share * stiffness(layout, row))[layout.weight_sigma].mean())


class Placement:
    """Gives the target a row's noise and coordinates; returns its position there, and `spreads`."""

    def __init__(self, target: AnyJointPosterior) -> None:
        self._target, self._has_noise = target, target.engine.layout.has_noise
        self._tuning: object = None

    def __call__(self, row: Row) -> tuple[Floats, Floats]:
        target = self._target
        # After the warm-up only a noise changes these, and they cost a tenth of a quick iteration.
        if self._has_noise or row["tuned_curvatures"] is not self._tuning:
            precision = noise_precision(target.engine.layout, row["sigmas"])
            self._tuning, self._spreads = row["tuned_curvatures"], spreads(target, row)
            self._curvatures = CENTRING * precision * row["tuned_curvatures"]
        target.sigmas[:], target.curvatures[:] = row["sigmas"], self._curvatures
        return target.position(row["weights"]), self._spreads


def spreads(target: AnyJointPosterior, row: Row) -> Floats:
    """Each coordinate's conditional spread at typical sigmas, so not at the present ones."""
    layout = target.engine.layout
    stiff = stiffness(layout, row)
    of_weights = np.sqrt((1 + CENTRING * stiff) / (1 + stiff))[layout.weight_sigma]
    of_sigmas = row["tuned_sigma_curvatures"][target.coordinates.free] ** -0.5
    return np.concatenate([of_weights, of_sigmas])
