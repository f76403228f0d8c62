"""The cycle of Extended Bayesian Learning (Gutjahr and Nautze, section 4), and its baselines."""

import math
from dataclasses import replace

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.errors import UserError
from fbmpy.spec.ebl import EblSpec
from fbmpy.train.data_term import DataTerm, Misfit
from fbmpy.train.ebl_state import Best, Cycle, State
from fbmpy.train.evidence import clipped_curvature, log_evidence, reestimate, truncated_curvature
from fbmpy.train.regroup import class_cost, regroup
from fbmpy.train.rprop import FIRST_STEP, rprop
from fbmpy.train.weight_classes import WeightClasses, slot_count, starting_membership

FIRST_ALPHA, FIRST_WEIGHT_SD = 0.01, 0.5
CYCLES_BETWEEN_CHANGES = 5  # of class, unless the hyperparameters converge sooner
PATIENCE = 0.75  # the share of the cap that `ebl` waits, since a hasty merger is seldom undone
TOLERANCE = 0.01  # relative, in each α and β; in prior standard deviations, in each μ
RIVAL_ALPHA, RIVAL_CYCLES = 10.0, 5  # a second start, and how long each has to prove itself
CLEAR_GAIN = 1.0  # in log evidence


class Learner:
    """Runs cycles. Each is a function of the state that it starts from."""

    def __init__(self, term: DataTerm, spec: EblSpec) -> None:
        self.term, self.spec = term, spec
        self.starting = starting_membership(term.layout)
        self.first_change = PATIENCE * spec.cycles  # of class, under `ebl`

    def start(self, generator: np.random.Generator) -> State:
        count, slots, method = len(self.starting), slot_count(self.starting), self.spec.method
        membership = np.zeros_like(self.starting) if method in ("single", "none") else self.starting
        alphas = np.full(slots, 0.0 if method == "none" else FIRST_ALPHA)
        classes = WeightClasses(membership, alphas, np.zeros(slots))
        weights = generator.normal(0, FIRST_WEIGHT_SD, count)
        return State(weights, np.full(count, FIRST_STEP), classes, self.term.first_beta)

    def train(self, state: State) -> State:
        """Minimise βE_D + Σ α E_W for one cycle's epochs."""
        classes = state.classes
        precisions, means = classes.alphas[classes.membership], classes.means[classes.membership]

        def objective(weights: Floats) -> tuple[float, Floats]:
            value, gradient = self.term.value_gradient(weights, state.beta)
            deviations = weights - means
            pull = precisions * deviations
            return value + float(pull @ deviations) / 2, gradient + pull

        with np.errstate(all="ignore"):  # rprop steps back from what is not finite
            weights, steps = rprop(objective, state.weights, state.steps, self.spec.epochs)
        return replace(state, weights=weights, steps=steps)

    def assess(self, number: int, state: State) -> Cycle:
        """Find the evidence for a trained state, and the next hyperparameters and classes.

        Equation 5 takes the Hessian as fixed, though it moves with the weights, so the cycles can
        lose evidence. Classes therefore change from the best state so far, and a run ends there.
        """
        cycle, method = self._reestimate(number, state), self.spec.method
        due = number % CYCLES_BETWEEN_CHANGES == 0
        if method == "none":
            return cycle
        if method == "paper":
            if not (cycle.converged or due):
                return cycle
            return _with_classes(cycle, cycle.following.classes.most_probable(state.weights))

        regroups = method == "ebl" and (cycle.converged or (due and number >= self.first_change))
        is_last, base = number == self.spec.cycles, cycle
        if cycle.converged or regroups or is_last:
            base = self._at_best(cycle)
        if regroups:
            classes, weights = base.following.classes, base.state.weights
            base = _with_classes(base, regroup(classes, self.starting, weights, base.variances))
            if not is_last and _class_count(base.following) == _class_count(base.state):
                base = self._or_bolder(base)
        if base.converged or is_last:
            return base
        if number == RIVAL_CYCLES and not self.term.undercounts:
            base = self._or_stronger(base)
        return replace(cycle, following=base.following, converged=False)

    def _at_best(self, cycle: Cycle) -> Cycle:
        """The cycle, or in its place an earlier one whose evidence was clearly higher."""
        best = cycle.best
        assert best and cycle.evidence is not None
        if best.evidence < cycle.evidence + CLEAR_GAIN:
            return cycle
        earlier = replace(cycle.state, weights=best.weights, classes=best.classes, beta=best.beta)
        return replace(self._reestimate(cycle.number, earlier), converged=cycle.converged)

    def _or_stronger(self, cycle: Cycle) -> Cycle:
        """Try a second start, from a strong prior.

        The weak first prior lets a network fit noise, and the hyperparameters then justify that.
        A strong one can shrink a network to nothing, from which it never returns.

        The evidence is that of one mode, but H hidden units in use give H! 2^H equal ones. The
        rival may use fewer units, so it has to win by that factor too.
        """
        classes = cycle.state.classes
        strong = replace(classes, alphas=np.full_like(classes.alphas, RIVAL_ALPHA))
        rival = replace(cycle.following, classes=strong, beta=self.term.first_beta)
        hidden = self.term.layout.net.sizes[1:-1]
        log_modes = sum(math.lgamma(units + 1) + units * math.log(2) for units in hidden)
        return self._contest(cycle, rival, log_modes)

    def _or_bolder(self, cycle: Cycle) -> Cycle:
        """Where the bound finds little more, try classes that it rejects, and judge by training."""
        cautious = cycle.following.classes
        bold = regroup(cautious, self.starting, cycle.state.weights, cycle.variances, bold=True)
        if np.array_equal(bold.membership, cautious.membership):
            return cycle
        return self._contest(cycle, replace(cycle.following, classes=bold))

    def _contest(self, cycle: Cycle, rival: State, handicap: float = 0) -> Cycle:
        """Give a rival a few cycles, which are not stored, and go on from it if it clearly wins."""
        rival = replace(rival, steps=np.full_like(rival.steps, FIRST_STEP))
        for _ in range(RIVAL_CYCLES):
            rival = self._reestimate(cycle.number, self.train(rival)).following
        assert rival.best and cycle.best
        wins = rival.best.evidence > cycle.best.evidence + CLEAR_GAIN + handicap
        return replace(cycle, following=rival, converged=False) if wins else cycle

    def _reestimate(self, number: int, state: State) -> Cycle:
        """A cycle that leaves each weight in its class."""
        method, weights, classes = self.spec.method, state.weights, state.classes
        with np.errstate(all="ignore"):
            misfit = self.term.misfit(weights, state.beta)
            _require_finite(misfit.log_likelihood + misfit.error, number)
            if method == "none":
                return self._assess_without_prior(number, state, misfit)
            hessian = self.term.hessian(weights, state.beta)
            _require_finite(float(np.vdot(hessian, hessian)), number)

        paper = method == "paper"
        find_curvature = truncated_curvature if paper else clipped_curvature
        curvature = find_curvature(hessian, classes.alphas[classes.membership])
        gammas = classes.totals(curvature.gammas)
        cost = class_cost(classes, self.starting, weights) if method == "ebl" else 0.0
        evidence = log_evidence(misfit.log_likelihood, classes, weights, curvature) - cost
        _require_finite(evidence + gammas.sum(), number)

        best = state.best
        if not paper and (best is None or evidence > best.evidence):
            best = Best(weights, classes, state.beta, evidence)
        free_means = paper | (classes.means != 0)
        updated = reestimate(classes, weights, gammas, free_means, fallback=paper)
        beta = self.term.next_beta(state.beta, misfit.error, gammas.sum())
        following = replace(state, classes=updated, beta=beta, best=best)
        return Cycle(
            number=number,
            state=state,
            misfit=misfit,
            gammas=gammas,
            following=following,
            converged=_settled(state, updated, beta),
            variances=curvature.variances,
            evidence=evidence,
            class_cost=cost,
            best=best,
        )

    def _assess_without_prior(self, number: int, state: State, misfit: Misfit) -> Cycle:
        """Every weight is then the data's to determine, and training ends when they stop moving."""
        gammas = state.classes.sizes.astype(float)
        beta = self.term.next_beta(state.beta, misfit.error, 0)
        still = bool(state.steps.max() < TOLERANCE**2) and _settled(state, state.classes, beta)
        following = replace(state, beta=beta)
        return Cycle(number, state, misfit, gammas, following, converged=still)


def _class_count(state: State) -> int:
    return int(np.count_nonzero(state.classes.sizes))


def _with_classes(cycle: Cycle, classes: WeightClasses) -> Cycle:
    """Go on with these classes; if they are new, the run has not converged."""
    following = replace(cycle.following, classes=classes)
    converged = cycle.converged and _settled(cycle.following, classes, following.beta)
    return replace(cycle, following=following, converged=converged)


def _settled(state: State, classes: WeightClasses, beta: float) -> bool:
    old = state.classes
    return bool(
        np.array_equal(classes.membership, old.membership)
        and math.isclose(beta, state.beta, rel_tol=TOLERANCE)
        and np.allclose(classes.alphas, old.alphas, rtol=TOLERANCE, atol=0)
        and np.all(np.abs(classes.means - old.means) * np.sqrt(old.alphas) <= TOLERANCE)
    )


def _require_finite(value: float, cycle: int) -> None:
    if not math.isfinite(value):
        raise UserError(
            f"the error or its curvature overflowed in cycle {cycle}, which was not stored; "
            "rescale the data with data-spec's transformations"
        )
