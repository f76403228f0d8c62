"""What the measurements of a run mean, and what to do about each fault."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from fbmpy.arrays import Integers
from fbmpy.convergence.quantities import MAX_RHAT, Quantity

MIN_ESS = 100  # the error of a mean is then a tenth of the posterior's standard deviation
MAX_REJECTIONS = 0.8
SUSPECT_REJECTIONS = 0.5  # blamed only if the chains mix badly
MIN_SIGNAL = 0.05  # collapsed spirals give 0.02 or less; weak but real effects must pass
RUNAWAY_GROWTH, RUNAWAY_SIZE = 3000, 100  # of a sigma over its prior's width, and of the sigma
DEAD_SHARE = 0.9  # of a layer's values, that are saturated
BROKEN = ("runaway", "dead_layer")  # such chains may agree, and yet be wrong
MIXING_FAULTS = ("drifting", "chains_disagree", "few_draws")


@dataclass(frozen=True)
class Verdict:
    # One of MIXING_FAULTS, or rejections, collapsed, runaway, dead_layer, not_finite or not_sampled
    kind: str
    finding: str
    advice: str


NOT_SAMPLED = Verdict(
    "not_sampled",
    "Not sampled: these networks were trained or generated, so no Markov chain is there to judge.",
    "Score them with committee, or sample the posterior from the last one with net-mc.",
)


def too_short(finding: str, advice: str = "Run net-mc for longer.") -> Verdict:
    return Verdict("few_draws", f"Too few effective draws: {finding}.", advice)


def mixing_verdicts(moving: Sequence[Quantity], iterations: Integers) -> list[Verdict]:
    """Judge the quantities that moved. A drift or a disagreement explains a low ESS."""
    if not moving:
        return [too_short("the network never changed")]
    verdicts = []
    if drifting := [quantity for quantity in moving if quantity.drift]:
        verdicts.append(_drifting(drifting, iterations))
    if disagreeing := [quantity for quantity in moving if quantity.disagrees]:
        verdicts.append(
            Verdict(
                "chains_disagree",
                f"The chains disagree about {_listed(disagreeing)}.",
                "They may sit in different modes. Run longer, and compare the chains' log "
                "likelihoods with net-plt; if they stay apart, predict from all the chains, and "
                "try more hidden units, which join the modes.",
            )
        )
    return verdicts or list(_few_draws(moving, iterations))


def _drifting(drifting: list[Quantity], iterations: Integers) -> Verdict:
    """Advise dropping the start if the drift ends early, and otherwise a longer run."""
    fraction, last = max(quantity.drift for quantity in drifting), int(iterations[-1])
    if fraction < 1 / 4:
        settled = iterations[math.ceil(2 * fraction * len(iterations))]
        advice = f"Leave out the start: give net-diag and net-pred the range {settled}:"
    else:
        advice = f"Run net-mc to iteration {2 * last}, then judge the range {last}:"
    finding = f"Still drifting: the early draws of {_listed(drifting)} are unlike the later ones."
    return Verdict("drifting", finding, advice)


def _few_draws(moving: Sequence[Quantity], iterations: Integers) -> Iterator[Verdict]:
    """If ESS or R-hat falls short, a verdict with the length of run that should do."""
    slowest = min(moving, key=lambda quantity: quantity.ess)
    worst = max(moving, key=lambda quantity: quantity.rhat)
    if slowest.ess < MIN_ESS:
        finding = f"{slowest.ess:.0f} for {slowest.name}, where {MIN_ESS} are needed"
    elif worst.rhat > MAX_RHAT:
        finding = f"R-hat is {worst.rhat:.3f} for {worst.name}, above {MAX_RHAT}"
    else:
        return
    # Both 1 / ESS and R-hat - 1 fall in proportion to the length. Aim beyond the bare minimum.
    growth = 1.5 * max(MIN_ESS / slowest.ess, min((worst.rhat - 1) / (MAX_RHAT - 1), MIN_ESS))
    goal = iterations[0] + growth * (iterations[-1] - iterations[0] + 1)
    unit = 10 ** max(int(math.log10(goal)) - 1, 0)
    advice = f"Run net-mc to about iteration {math.ceil(goal / unit) * unit}."
    yield too_short(finding, advice)


def weight_verdicts(importance_ess: float) -> Iterator[Verdict]:
    """`importance_ess` is the number of annealing runs that their weights leave in effect."""
    if importance_ess < MIN_ESS:
        yield too_short(
            f"the annealing runs' weights leave {importance_ess:.0f}, where {MIN_ESS} are needed",
            "Make more runs, or give mc-temp-sched more temperatures.",
        )


def rejection_verdicts(rates: Sequence[float], mixes: bool, advice: str) -> Iterator[Verdict]:
    """`rates` has each chain's rejection rate, or NaN if it proposed nothing."""
    limit = MAX_REJECTIONS if mixes else SUSPECT_REJECTIONS
    if too_high := [rate for rate in rates if rate > limit]:
        place = " in one chain" if len(rates) > 1 else ""
        yield Verdict(
            "rejections", f"Too many rejections: {max(too_high):.0%} of proposals{place}.", advice
        )


def signal_verdicts(signal: float) -> Iterator[Verdict]:
    """`signal` is the predictions' spread over the cases, as a fraction of the targets'."""
    if signal < MIN_SIGNAL:
        yield Verdict(
            "collapsed",
            "Collapsed: the network predicts nearly a constant; its predictions vary "
            f"{signal:.1%} as much as the targets do.",
            "Small sigmas and small weights keep each other small. Widen the priors of the weights "
            "and biases into the hidden units, scale the inputs to about 1, or start from larger "
            "sigmas with 'net-gen LOG fix 2' and hold them fixed at first. If nothing helps, the "
            "inputs may say little about the targets.",
        )


def runaway_verdicts(
    sigmas: Mapping[str, tuple[float, float]], saturations: Mapping[str, float]
) -> Iterator[Verdict]:
    """A sigma has its worst chain's median and its width; a layer, its worst chain's share."""
    advice = (
        "Start afresh, with inputs and targets scaled to about 1. If it recurs, shorten the steps, "
        "or raise the priors' alphas."
    )
    far = {
        n: size
        for n, (size, width) in sigmas.items()
        if size > max(RUNAWAY_GROWTH * width, RUNAWAY_SIZE)
    }
    if far:
        name = max(far, key=far.__getitem__)
        finding = f"Runaway: {name} is about {far[name]:.2g}, far beyond what its prior expects."
        yield Verdict("runaway", finding, advice)
    if dead := [(share, name) for name, share in saturations.items() if share > DEAD_SHARE]:
        share, name = max(dead)
        finding = (
            f"Dead layer: {share:.0%} of the values of {name} are saturated, and pass no gradient."
        )
        yield Verdict("dead_layer", finding, advice)


def finiteness_verdicts(quantities: Sequence[Quantity]) -> Iterator[Verdict]:
    # A predicted count or lifetime may overflow under a wide prior with nothing amiss.
    if broken := [q for q in quantities if q.kind != "prediction" and not math.isfinite(q.mean)]:
        yield Verdict(
            "not_finite",
            f"Not finite: some draws of {_listed(broken)}.",
            "Scale the data to about 1, or start again from 'net-gen LOG fix'.",
        )


def _listed(quantities: Sequence[Quantity]) -> str:
    """The one of greatest R-hat by name, and the number of the rest."""
    name, others = max(quantities, key=lambda quantity: quantity.rhat).name, len(quantities) - 1
    if not others:
        return name
    return f"{name} and {others} other {'quantities' if others > 1 else 'quantity'}"
