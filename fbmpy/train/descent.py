"""Plain gradient descent on minus the log posterior with fixed sigmas, as FBM's net-gd does it."""

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.engines.cpu import Engine
from fbmpy.engines.online import OnlineDescent
from fbmpy.engines.posterior import Posterior
from fbmpy.errors import UserError
from fbmpy.net.layout import Group, Layout
from fbmpy.spec.descent import DescentSpec

START_RANGE = 0.01  # random starting weights are uniform within this of zero


def weight_stepsizes(layout: Layout, spec: DescentSpec) -> Floats:
    """Each weight's step size. Groups of adjustments have no weights, so theirs may be left out."""
    if len(spec.stepsizes) == 1:
        return np.full(layout.weight_count, spec.stepsizes[0])
    sizes = [group.size for group in layout.groups]
    if len(spec.stepsizes) != len(sizes):
        sizes = [group.size for group in layout.groups if group.spec.kind != "adjustments"]
    if len(spec.stepsizes) != len(sizes):
        raise UserError(
            f"give one step size, or one for each of the {len(layout.groups)} groups, "
            f"not {len(spec.stepsizes)}"
        )
    return np.repeat(spec.stepsizes, sizes)


def differential_groups(layout: Layout, spec: DescentSpec) -> list[Group]:
    for number in spec.differential:
        if number > len(layout.groups):
            raise UserError(f"there is no group {number}; the network has {len(layout.groups)}")
        if layout.groups[number - 1].configured is not None:
            raise UserError(f"group {number} is configured, so cannot have differential step sizes")
    named = [layout.groups[number - 1] for number in sorted(set(spec.differential))]
    return [group for group in named if group.size]


class Descent:
    def __init__(
        self,
        layout: Layout,
        spec: DescentSpec,
        cases: Cases,
        sigmas: Floats,
        precision: str | None = None,
        threads: int = 1,
    ) -> None:
        def posterior(row_count: int, threads: int) -> Posterior:
            target = Posterior(
                Engine(layout, rows.first(row_count), precision=precision, threads=threads)
            )
            target.sigmas[:] = sigmas
            return target

        rows = layout.observe(cases)
        self.case_count = len(cases)
        self.rates = weight_stepsizes(layout, spec) / (cases.total_weight + 1)
        self.differential = differential_groups(layout, spec)
        self.posterior, self.prior = posterior(len(rows), threads), posterior(0, 1)
        self.online = None
        if spec.method == "online":
            self.online = OnlineDescent(layout, rows, sigmas[layout.output_noise], precision)

    def iterate(self, weights: Floats, last_gradient: Floats | None) -> Floats:
        """Update the weights in place, and return the total gradient that was followed.

        On-line descent sets its differential step sizes by that of the iteration before.
        """
        if self.online is None:
            gradient = self.posterior.energy_gradient(weights)[1]
            weights -= self._rates_for(gradient) * gradient
            return gradient
        if last_gradient is None:
            last_gradient = self.posterior.energy_gradient(weights)[1]
        # As in FBM, the prior's gradient is that at the start of the pass.
        prior_share = self.prior.energy_gradient(weights)[1] / self.case_count
        return self.online.descend(weights, self._rates_for(last_gradient), prior_share)

    def _rates_for(self, gradient: Floats) -> Floats:
        """Slow the weights out of each unit by the fourth power of their gradient's length."""
        rates = self.rates.copy() if self.differential else self.rates
        for group in self.differential:
            squares = (gradient[group.weights].reshape(len(group.sources), -1) ** 2).sum(axis=1)
            if squares.max() > 0:
                rates[group.weights] *= np.repeat((squares / squares.max()) ** 2, group.units)
        return rates
