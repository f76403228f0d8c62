"""What can be predicted with no inputs at all, which gives a model's scores their scale.

It knows only the training targets: the classes' shares, or the mean and the quantiles. Densities
come from the model's own likelihood, with the constant outputs that fit those targets best.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases, Observations
from fbmpy.engines.cpu import Engine
from fbmpy.errors import UserError
from fbmpy.log import Log
from fbmpy.log.format import BY_TARGET
from fbmpy.net import transforms
from fbmpy.net.forward import exposed
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import Given
from fbmpy.net.parts import alone
from fbmpy.predict.scores import LEVELS, Forecast
from fbmpy.run.stored.cases import load_sample, require_data_spec
from fbmpy.run.stored.network import load_layout
from fbmpy.spec.data import DataSpec
from fbmpy.spec.network import GroupSpec, NetSpec
from fbmpy.spec.prior import Prior

MOST_CASES = 20_000  # that the outputs are fitted to
NUDGE = 0.01  # of the log noise, to find the slope by it
PRIOR_WIDTH = 10.0  # of an output; it matters only where the best would be infinite


@dataclass(frozen=True)
class Baseline:
    """Classes have only `shares`, and other targets only the rest."""

    shares: Sequence[float] = ()
    mean: float = 0
    quantiles: Sequence[float] = ()  # at LEVELS
    outputs: Sequence[list[float]] = ()  # for each piece of time, and last the log of any noise

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @np.errstate(all="ignore")
    def forecast(self, layout: Layout, spec: DataSpec, raw: Cases) -> Forecast:
        """A target of NaN is one that the likelihood rules out."""
        assert raw.targets is not None
        count, is_possible = len(raw), ~np.isnan(raw.targets[:, 0])
        if self.shares:
            logs = np.log(self.shares)[np.nan_to_num(raw.targets[:, 0]).astype(np.int64)]
            return Forecast(np.where(is_possible, logs, -np.inf), np.tile(self.shares, (count, 1)))

        cases = transforms.without_inputs(raw, spec)
        assert cases.targets is not None
        rows = layout.observe(cases)
        losses = _losses(layout, rows, np.array(self.outputs)[_pieces(layout, rows)])
        logs = -(losses if rows.case_of_row is None else np.bincount(rows.case_of_row, losses))
        jacobians = transforms.log_jacobian(spec.target_transforms, cases.targets)
        logs += (jacobians * layout.likelihood.has_density(cases.targets))[:, 0]
        logs = np.where(is_possible, logs, -np.inf)
        if cases.exposures is None:
            quantiles = np.tile(np.array(self.quantiles)[:, None], count)
            return Forecast(logs, np.full(count, self.mean), quantiles)
        # Transformed exposures are the counts that the overall rate leads one to expect.
        return Forecast(logs, cases.exposures, self._exposed_quantiles(layout, cases.exposures))

    def _exposed_quantiles(self, layout: Layout, exposures: Floats) -> Floats:
        distinct, places = np.unique(exposures, return_inverse=True)
        constants = np.array(self.outputs)[:, :-1]
        # The overall rate, as for the mean. The likeliest rate heeds small exposures too much.
        constants[:, 0] = 0
        outputs = exposed(layout, constants, distinct)
        given = Given(layout.likelihood, outputs.T[None], np.empty((1, 0)))
        return np.array([layout.likelihood.quantiles(given, each)[0, 0, places] for each in LEVELS])


def load_baselines(log: Log) -> list[Baseline]:
    """For each target. An exported model stores them; a log has the cases to make them from."""
    if stored := log.spec("baseline"):
        return [Baseline(**each) for each in stored.get(BY_TARGET, {"": stored}).values()]
    train = load_sample(log, "train")
    if train is None:
        raise UserError(f"{log.path} has no training cases")
    layout, spec = load_layout(log), require_data_spec(log)
    parts = [alone(layout, spec, n)[:2] for n in range(len(layout.likelihood.parts))]
    parts = parts or [(layout, spec)]
    return [
        fit_baseline(*it, train.outcomes.of_target(n).with_known_targets())
        for n, it in enumerate(parts)
    ]


def fit_baseline(layout: Layout, spec: DataSpec, raw: Cases) -> Baseline:
    assert raw.targets is not None
    targets, shares = raw.targets[:, 0], raw.multiplicities / raw.total_weight
    if classes := layout.likelihood.class_count(layout.net.sizes[-1]):
        return Baseline(shares=np.bincount(targets.astype(np.int64), shares, classes).tolist())
    order = np.argsort(targets)
    quantiles = targets[order[np.searchsorted(np.cumsum(shares[order]), LEVELS)]]
    some = np.random.default_rng(0).permutation(len(raw))[:MOST_CASES]
    rows = layout.observe(transforms.without_inputs(raw.take(some), spec))
    pieces = _pieces(layout, rows)
    outputs = [
        _best_outputs(layout, rows.take(np.flatnonzero(pieces == piece)))
        for piece in range(layout.piece_count)
    ]
    return Baseline(mean=float(shares @ targets), quantiles=quantiles.tolist(), outputs=outputs)


@np.errstate(all="ignore")
def _best_outputs(layout: Layout, rows: Observations) -> list[float]:
    from scipy.optimize import minimize

    # A network of biases alone, as the compiled gradient is a hundred times as quick.
    outputs, biases = layout.net.sizes[-1], GroupSpec("biases", 1, Prior(PRIOR_WIDTH))
    weights = rows.multiplicities / (rows.multiplicities.mean() if len(rows) else 1)
    rows = replace(rows, inputs=np.zeros((len(rows), 1)), case_weights=weights)
    engine = Engine(Layout(NetSpec((1, outputs), (), (biases,)), layout.model), rows)

    def cost(constants: Floats) -> tuple[float, Floats]:
        own, noise = constants[:-1], np.full(outputs, np.exp(constants[-1]))
        loss, slopes = engine.loss_gradient(own, noise)
        above, below = (engine.loss(own, noise * np.exp(side * NUDGE)) for side in (1, -1))
        slopes = np.append(slopes, (above - below) / (2 * NUDGE)) + constants / PRIOR_WIDTH**2
        loss += float(constants @ constants) / (2 * PRIOR_WIDTH**2)
        return loss / (len(rows) + 1), slopes / (len(rows) + 1)

    return minimize(cost, np.zeros(outputs + 1), jac=True, method="L-BFGS-B").x.tolist()


def _losses(layout: Layout, rows: Observations, constants: Floats) -> Floats:
    """`constants` has each row's outputs and log noise."""
    outputs = exposed(layout, constants[:, :-1], rows.exposures)
    return layout.likelihood.row_losses(outputs, rows.targets, np.exp(constants[:, -1:]))


def _pieces(layout: Layout, rows: Observations) -> Integers:
    """The piece of time that each row is about."""
    if layout.piece_count == 1:
        return np.zeros(len(rows), np.int64)
    return np.searchsorted(layout.likelihood.time_inputs, rows.inputs[:, 0])
