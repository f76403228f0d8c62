"""What every likelihood in the registry must do. Each is tried on its own `examples`."""

from dataclasses import replace

import numpy as np
import pytest

from fbmpy.cases import Cases
from fbmpy.engines.cpu import Engine
from fbmpy.engines.online import OnlineDescent
from fbmpy.engines.step_scales import StepScales
from fbmpy.errors import UserError
from fbmpy.net.forward import exposed, network_outputs
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import REGISTRY, Given, parse_model
from fbmpy.net.likelihoods.squares import Squares
from fbmpy.predict.outputs import Networks, Predictor
from fbmpy.spec.network import NetSpec
from tests.support.networks import finite_differences
from tests.support.predictions import mixture, quantiles

DRAWS = 40_000
LEVELS = 0.02, 0.3, 0.5, 0.9

EXAMPLES = [words for likelihood in REGISTRY for words in likelihood.examples]
ORDERED = [words for words in EXAMPLES if not parse_model(words.split()).classifies]
each_example = pytest.mark.parametrize("words", EXAMPLES)


class Problem:
    """A random linear network for one target."""

    def __init__(self, words):
        self.model, self.generator = parse_model(words.split()), np.random.default_rng(0)
        self.outputs = 3 if self.model.exclusive else len(self.model.output_roles)
        self.layout = Layout(NetSpec.parse(f"2 {self.outputs} / io=1 bo=1".split()), self.model)
        self.weights = self.generator.normal(0, 0.5, self.layout.weight_count)
        self.sigmas = np.full(self.layout.sigma_count, 0.7)
        self.noise = self.sigmas[self.layout.output_noise] if self.model.noise else np.ones(1)
        self.point = self.inputs(1)

    def inputs(self, count):
        return self.generator.normal(size=(count, 2 - bool(self.model.time_points)))

    def evaluate(self, inputs, targets=None):
        predictor = Predictor(self.layout, Cases(inputs, targets), "double")
        return next(predictor.blocks([Networks.of(self.weights, self.sigmas)]))

    def draw(self, inputs):
        return self.model.draw(self.evaluate(inputs).given, self.generator)[0].T

    def cases(self):
        inputs = self.inputs(45)
        targets = self.draw(inputs)
        if self.model.censors:
            targets[::3] *= -1
        targets[::7] = np.nan
        return Cases(inputs, targets)

    def rows(self):
        return self.layout.observe(self.cases())

    def weighted_cases(self):
        """With whole weights from 0 to 3, and exposures if the model takes them."""
        exposures = self.generator.lognormal(size=45) if self.model.takes_exposure else None
        return replace(self.cases(), case_weights=np.arange(45.0) % 4, exposures=exposures)

    def losses(self, rows, weights):
        outputs = network_outputs(self.layout, weights, rows.inputs)
        outputs = exposed(self.layout, outputs, rows.exposures)
        return self.model.row_losses(outputs, rows.targets, self.noise)

    def masses(self):
        """Increasing values of the target at `point`, and the probability of each one's cell."""
        values = np.arange(self.model.class_count(self.outputs) or 1000.0)
        widths = np.ones(len(values))
        if not self.model.discrete:
            above = np.concatenate([[0], np.exp(np.arange(-20, 8, 5e-4))])
            edges = np.concatenate([-above[::-1], above])  # with an empty cell at zero
            atoms = np.array([-1, 0.5, 1.5, 2])  # and at any bounds and heaps
            edges = np.sort(np.concatenate([edges, atoms, atoms]))
            values, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
        allowed = (values >= 0) | (not self.model.censors)
        for wrong, _ in self.model.faults(values):
            allowed &= ~wrong
        widths = np.where(self.model.has_density(values), widths, 1)[allowed]
        block = self.evaluate(self.point.repeat(allowed.sum(), axis=0), values[allowed, None])
        return values[allowed], widths * np.exp(block.log_probabilities[0])


@each_example
def test_its_words_give_it_again(words):
    model = parse_model(words.split())
    assert model.words() == words.split()
    assert model.word in model.usage and model.title
    with pytest.raises(UserError):
        parse_model([*words.split(), "more"])


@pytest.mark.parametrize("precision, tolerance", [("single", 3e-5), ("double", 1e-10)])
@each_example
def test_its_twin_matches_the_reference_and_its_finite_differences(words, precision, tolerance):
    problem = Problem(words)
    rows, weights, noise = problem.rows(), problem.weights, problem.noise
    engine, losses = Engine(problem.layout, rows, None, precision), problem.losses(rows, weights)
    assert (losses[np.isnan(rows.targets[:, 0])] == 0).all()
    assert engine.row_losses(weights, noise) == pytest.approx(losses, tolerance, tolerance)

    slopes = finite_differences(lambda at: problem.losses(rows, at).sum(), weights)
    close = pytest.approx(slopes, abs=max(tolerance, 1e-8) * abs(slopes).max())
    assert engine.loss_gradient(weights, noise) == (pytest.approx(losses.sum(), tolerance), close)
    still = np.zeros(len(weights))
    online = OnlineDescent(problem.layout, rows, noise, precision)
    assert online.descend(weights.copy(), still, still) == close


@pytest.mark.parametrize("precision, tolerance", [("single", 3e-5), ("double", 1e-10)])
@each_example
def test_a_weight_counts_as_repeated_rows_do_in_the_reference(words, precision, tolerance):
    problem = Problem(words)
    layout, weights, noise = problem.layout, problem.weights, problem.noise
    cases = problem.weighted_cases()
    repeated = cases.take(np.arange(45).repeat(cases.case_weights.astype(int)))
    rows, copies = layout.observe(cases), layout.observe(replace(repeated, case_weights=None))

    slopes = finite_differences(lambda at: problem.losses(copies, at).sum(), weights)
    close = pytest.approx(slopes, abs=max(tolerance, 1e-8) * abs(slopes).max())
    engine, loss = Engine(layout, rows, None, precision), problem.losses(copies, weights).sum()
    assert engine.loss_gradient(weights, noise) == (pytest.approx(loss, tolerance), close)
    own = engine.row_losses(weights, noise)
    assert own == pytest.approx(problem.losses(rows, weights), tolerance, tolerance)
    online, still = OnlineDescent(layout, rows, noise, precision), np.zeros(len(weights))
    assert online.descend(weights.copy(), still, still) == close
    scales = [StepScales(layout, each).compute(problem.sigmas) for each in (rows, copies)]
    assert scales[0] == pytest.approx(scales[1], 1e-12)


@pytest.mark.parametrize("offset", [-6, 6])
def test_a_mixtures_twin_has_the_slopes_of_gaussians_that_its_reach_holds(offset):
    problem = Problem("mixture 2 floor=0.2 reach=-0.1,0.2")
    problem.weights[-3:] = 2, offset, 2  # the second Gaussian's biases
    rows, weights = problem.rows(), problem.weights
    slopes = finite_differences(lambda at: problem.losses(rows, at).sum(), weights, 1e-6)
    engine, losses = Engine(problem.layout, rows, None, "double"), problem.losses(rows, weights)
    assert engine.loss_gradient(weights, problem.noise) == (
        pytest.approx(losses.sum()),
        pytest.approx(slopes, abs=1e-6),
    )
    block = problem.evaluate(rows.inputs)
    assert block.means == pytest.approx(problem.model.moments(block.given)[0])


@pytest.mark.parametrize("words", [w for w in EXAMPLES if parse_model(w.split()).takes_exposure])
def test_its_mean_is_proportional_to_the_exposure(words):
    problem, exposures = Problem(words), np.array([1, 0, 0.25, 40])
    cases = Cases(problem.point.repeat(4, axis=0), exposures=exposures)
    networks = [Networks.of(problem.weights, problem.sigmas)]
    block = next(Predictor(problem.layout, cases, "double").blocks(networks))
    assert block.means.ravel() == pytest.approx(
        exposures * problem.evaluate(problem.point).means.item()
    )
    medians = quantiles(problem.layout, cases, networks, [0.5], "double").ravel()
    assert medians[1] == 0 < medians[0] + 1 < medians[3]


@each_example
def test_jax_differentiates_its_reference(words, jax_back_end):
    from fbmpy.engines.gpu.engine import GpuEngine

    problem = Problem(words)
    rows, at = problem.layout.observe(problem.weighted_cases()), (problem.weights, problem.noise)
    loss, gradient = Engine(problem.layout, rows, None, "double").loss_gradient(*at)
    found = GpuEngine(problem.layout, rows, "double").loss_gradient(*at)
    assert found == (pytest.approx(loss, 1e-10), pytest.approx(gradient, 1e-8))


@pytest.mark.parametrize(
    "words", [words for words in EXAMPLES if parse_model(words.split()).has_derivatives]
)
def test_its_derivatives_for_ebl_match_finite_differences(words):
    problem = Problem(words)
    model, rows, (noise,) = problem.model, problem.rows(), problem.noise
    outputs = network_outputs(problem.layout, problem.weights, rows.inputs)
    still = np.zeros(problem.outputs)
    first, second = model.derivatives(outputs, rows.targets, noise)
    slopes = finite_differences(
        lambda by: model.row_losses(outputs + by, rows.targets, noise), still
    )
    bends = finite_differences(
        lambda by: model.derivatives(outputs + by, rows.targets, noise)[0], still
    )
    np.testing.assert_allclose(first, slopes.T, atol=1e-7)
    np.testing.assert_allclose(second, bends.transpose(1, 0, 2), atol=1e-7)


@each_example
def test_its_density_sums_to_one_and_gives_its_moments(words):
    problem = Problem(words)
    (values, masses), given = problem.masses(), problem.evaluate(problem.point).given
    columns = problem.model.by_column(values[:, None], problem.outputs)
    means = masses @ columns
    assert masses.sum() == pytest.approx(1, 2e-4)
    assert given.means.ravel() == pytest.approx(means, 1e-3)
    variances = problem.model.variances(given).ravel()
    assert given.variances.ravel() == pytest.approx(variances, 1e-8)  # which may be compiled
    assert given.means == pytest.approx(problem.model.means(given), 1e-8)
    assert variances == pytest.approx(masses @ (columns - means) ** 2, 3e-3)


@pytest.mark.parametrize("words", ORDERED)
def test_its_cdf_and_quantiles_are_those_of_its_density(words):
    problem = Problem(words)
    (values, masses), given = problem.masses(), problem.evaluate(problem.point).given
    cumulative, model = masses.cumsum(), problem.model
    for level in LEVELS:
        place = np.searchsorted(cumulative, level)
        point = values[place].reshape(1, 1)
        assert model.quantiles(given, level).item() == pytest.approx(point.item(), 2e-3, 1e-4)
        cdf, density = model.cdf_and_density(given, point)
        assert cdf.item() == pytest.approx(cumulative[place], abs=1e-3)
        if model.has_density(point):
            truth = np.exp(problem.evaluate(problem.point, point).log_probabilities.item())
            assert density.item() == pytest.approx(truth, 5e-3)


@pytest.mark.parametrize("words", ORDERED)
def test_pooled_quantiles_are_where_the_pooled_cdf_reaches_each_level(words):
    problem = Problem(words)
    layout, cases, generator = problem.layout, Cases(problem.inputs(30)), problem.generator
    weights = problem.weights + generator.normal(0, 0.3, (9, layout.weight_count))
    networks = [Networks.of(weights, np.tile(problem.sigmas, (9, 1)))]
    networks[0].log_weights[:] = generator.normal(size=9)
    found = quantiles(layout, cases, networks, LEVELS, "double")

    def cdf(points):
        return mixture(layout, cases, networks, "double").cdf_and_density(points.T[None])[0][0].T

    for level, points in zip(LEVELS, found, strict=True):
        below, at = problem.model.ranks(cdf, points)
        assert (below < level + 5e-4).all() and (at > level - 5e-4).all()


@each_example
def test_its_draws_agree_with_its_moments_and_quantiles(words):
    problem = Problem(words)
    model, given = problem.model, problem.evaluate(problem.point).given
    drawn = problem.draw(problem.point.repeat(DRAWS, axis=0))
    assert not any(wrong.any() for wrong, _ in model.faults(drawn))

    def agrees(values, truth):
        return (abs(values.mean(axis=0) - truth) < 4.5 * values.std(axis=0) / DRAWS**0.5).all()

    columns, means = model.by_column(drawn, problem.outputs), given.means.ravel()
    assert agrees(columns, means)
    assert agrees((columns - means) ** 2, model.variances(given).ravel())
    for level in () if model.classifies else LEVELS:
        point, slack = model.quantiles(given, level).item(), 4.5 * (level / DRAWS) ** 0.5
        assert np.mean(drawn < point) - slack < level < np.mean(drawn <= point) + slack


@each_example
def test_it_gives_a_positive_curvature_for_each_output(words):
    problem = Problem(words)
    curvatures = problem.model.curvatures(problem.rows())
    assert curvatures.shape == (problem.outputs,)
    assert (curvatures > 0).all() and np.isfinite(curvatures).all()
    assert not problem.model.curvatures(problem.layout.no_observations()).any()


def test_a_loss_without_a_twin_is_an_error():
    problem, loss = Problem("binary"), Squares()
    loss.twin = "unwritten"
    with pytest.raises(NotImplementedError, match="unwritten"):
        Engine(problem.layout, problem.rows(), loss)


@pytest.mark.parametrize("dispersion", [1e-9, 1e-3, 0.5])
@pytest.mark.parametrize("mean", [9e7, 1e9, 1e12])
def test_pooled_quantiles_of_huge_counts_are_where_the_pooled_cdf_has_them(mean, dispersion):
    model, levels = parse_model(["negative-binomial"]), np.array([0.05, 0.5, 0.95])
    logs = np.log(mean) + np.sqrt(dispersion) * np.array([-1, 0, 2])
    given = Given(model, np.c_[logs, np.full(3, np.log(dispersion))][..., None], np.empty((3, 0)))
    found = model.pooled_quantiles(given, np.full(3, 1 / 3), levels)
    reached = [model.cdf_and_density(given, point)[0].mean() for point in found]
    assert reached == pytest.approx(levels, abs=1e-3)
