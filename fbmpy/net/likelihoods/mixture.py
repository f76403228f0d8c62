"""A quantity whose shape is learnt: skewed, long-tailed, humped, heaped at some values, or bounded.

A latent z is a mixture of Gaussians, and u = centre + spread z. The target is u or, with a knee,
knee g(u), where g is exp up to 0 and goes on along its tangent. It is then clipped to its bounds.
Besides, each heap is a value with a share of its own. Unlike t noise, no part of this discounts the
cases that lie far out, so the mean is the targets' own.

The first two outputs are the main Gaussian's centre m and its scale b = g(o₁) / 2. Each further one
has three outputs (a, d, e): its share's logit is a - 2, its centre m + b (d ± 1), and its scale
b g(e + 1). So constant outputs give one shape that moves and stretches, and zeros give a bell with
heavier tails. A floor is added to each scale in quadrature. Last come the heaps' logits.

Where a further Gaussian has next to no share, no case keeps it in place, and a new case that wakes
it could get any mean. So a reach (r₀, r₁) holds its centre within 3b of the interval that has m and
both of those, and its scale below 3b + (r₁ - r₀) / 3.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fbmpy.arrays import AnyArray, Floats
from fbmpy.cases import Cases, Faults, Observations
from fbmpy.errors import UserError
from fbmpy.net import gaussian
from fbmpy.net.likelihoods.base import Given, Likelihood, Pair
from fbmpy.net.shifts import safe_shift
from fbmpy.spec.numbers import parse_real, parse_whole, real_word

MOST_GAUSSIANS, MOST_HEAPS = 8, 16
BASE_SCALE, SIDE_LOGIT, SIDE_SCALE = 0.5, -2.0, 1.0  # at outputs of zero
SLACK, REACH_SHARE = 3.0, 1 / 3  # times b, and times the reach
SHAPE_WIDTHS = 0.2, 0.2, 0.1
LEAST_FLOOR = 1e-4
FAR = 1e15  # an infinite latent value is taken as this, whose square single precision holds
HALVINGS = 64
# The twin's parameters. The bounds are latent, and the heaps' latent values come last.
COUNT, FLOOR, LEAST, MOST, LOW, HIGH, HEAP_COUNT, FIRST_HEAP = range(8)


class Parts(NamedTuple):
    """Each has the Gaussians or the heaps along its second axis."""

    log_shares: AnyArray
    centres: AnyArray
    scales: AnyArray
    log_heaps: AnyArray


class Mixture(Likelihood):
    word, title, twin = "mixture", "Regression with a learnt shape", "mixture"
    twin_module, pools_quantiles = "mixture", True  # by engines/mixture.py
    usage = """mixture K [centre=C] [spread=S] [floor=F] [knee=KNEE] [low=L] [high=H] [heaps=V,...]
          [reach=R0,R1]
                   K Gaussians, whose shares, centres and scales the outputs set"""
    examples = (
        "mixture 1",
        "mixture 3 centre=1 spread=2 floor=0.1",
        "mixture 2 centre=-1 spread=1.5 knee=3 heaps=0",
        "mixture 2 low=-1 high=1.5 heaps=0,1.5",
        "mixture 2 knee=1 low=0.5 high=2",
        "mixture 3 floor=0.2 reach=-0.1,0.2",
    )
    _DEFAULTS = (
        ("centre", 0.0),
        ("spread", 1.0),
        ("floor", LEAST_FLOOR),
        ("knee", 0.0),
        ("low", -math.inf),
        ("high", math.inf),
    )
    centre: float
    spread: float
    floor: float
    knee: float
    low: float
    high: float

    def __init__(self, words: Sequence[str]) -> None:
        if not words:
            raise UserError("'mixture' needs a number of Gaussians, as in: mixture 3")
        self.count = parse_whole(words[0], "the number of Gaussians", 1, MOST_GAUSSIANS)
        vars(self).update(self._DEFAULTS)
        self.heaps: Floats = np.empty(0)
        self.reach = [-FAR, FAR]
        for word in words[1:]:
            name, _, text = word.partition("=")
            if name == "heaps":
                self.heaps = np.unique([parse_real(each, "a heap") for each in text.split(",")])
            elif name == "reach":
                self.reach = [parse_real(each, "the mixture's reach") for each in text.split(",")]
            elif name in dict(self._DEFAULTS):
                is_size = name in ("spread", "floor", "knee")
                setattr(self, name, parse_real(text, f"the mixture's {name}", positive=is_size))
            else:
                raise UserError(f"unexpected '{word}' after 'mixture'")
        self._check()
        sides = (f" {part} {k}" for k in range(2, self.count + 1) for part in _SIDE_ROLES)
        heaps = (f" logit of {each:.15g}" for each in self.heaps)
        self.output_roles = ("", " noise", *sides, *heaps)
        shape = SHAPE_WIDTHS * (self.count - 1)
        self.output_widths = (*Likelihood.output_widths, *shape, *[1.0] * len(self.heaps))
        self.positive, self.additive = bool(self.knee), not self.knee
        self.offset = 0 if self.knee else self.centre / self.spread
        self.latent_low, self.latent_high = self.to_latent(np.array([self.low, self.high])).tolist()
        self.latent_heaps = self.to_latent(self.heaps)
        own = self.count, self.floor, *self.reach, self.latent_low, self.latent_high
        self.parameters = (*own, len(self.heaps), *self.latent_heaps.tolist())

    def _check(self) -> None:
        least = max(self.low, 0 if self.knee else -math.inf)
        if least >= self.high:
            raise UserError("the mixture's high must lie above its low, and above 0 with a knee")
        if len(self.reach) != 2 or not -FAR <= self.reach[0] < self.reach[1] <= FAR:
            raise UserError("the mixture's reach needs two numbers in order, as in: reach=-3,4")
        if len(self.heaps) > MOST_HEAPS:
            raise UserError(f"{len(self.heaps)} heaps are over the limit of {MOST_HEAPS}")
        if len(outside := self.heaps[(self.heaps < least) | (self.heaps > self.high)]):
            raise UserError(f"the heap at {outside[0]:g} lies beyond the mixture's bounds")

    def words(self) -> list[str]:
        numbers = ((name, getattr(self, name), usual) for name, usual in self._DEFAULTS)
        given = [f"{name}={real_word(value)}" for name, value, usual in numbers if value != usual]
        heaps = [f"heaps={','.join(map(real_word, self.heaps.tolist()))}"] * bool(len(self.heaps))
        reach = [f"reach={','.join(map(real_word, self.reach))}"] * (self.reach != [-FAR, FAR])
        return [self.word, str(self.count), *given, *heaps, *reach]

    def faults(self, targets: Floats) -> Faults:
        yield targets < self.low, f"is below the mixture's low of {self.low:g}"
        yield targets > self.high, f"is above the mixture's high of {self.high:g}"
        if self.knee:
            yield (targets <= 0) & ~np.isin(targets, self.heaps), "is not positive, as a knee needs"

    def observe(self, cases: Cases, outputs: int) -> Observations:
        rows = super().observe(cases, outputs)
        self.refuse_faults(rows.targets)
        latent = self.to_latent(rows.targets)
        # Lest rounding to single precision put another value on a heap or a bound.
        for point in *self.latent_heaps, self.latent_low, self.latent_high:
            is_near = (np.abs(latent - point) < (gap := 3e-7 * abs(point))) & (latent != point)
            latent[is_near] = point + gap * np.sign(latent[is_near] - point)
        return replace(rows, targets=latent)

    def has_density(self, targets: Floats) -> np.ndarray:
        return ~np.isin(targets, [*self.heaps, self.low, self.high])

    def ranks(self, cdf: Any, targets: Floats) -> Pair:
        below = np.where(self.has_density(targets), targets, targets - self._nudge(targets))
        return cdf(below), cdf(targets)

    def _nudge(self, values: Floats) -> Floats:
        return 1e-9 * np.maximum(np.abs(values), self.knee or self.spread)

    def components(self, outputs: AnyArray, xp: Any = np) -> Parts:
        """Of outputs that lie along the second axis."""
        end, base = 3 * self.count - 1, BASE_SCALE * _bend(outputs[:, 1:2], xp)
        zeros, sides = xp.zeros_like(base), outputs[:, 2:end]
        signs = ((-1.0) ** np.arange(self.count - 1)).reshape(-1, *[1] * (outputs.ndim - 2))
        logits = xp.concatenate([zeros, sides[:, ::3] + SIDE_LOGIT, outputs[:, end:]], axis=1)
        logs = logits - _log_sum(logits, xp)
        offsets = xp.concatenate([zeros, sides[:, 1::3] + signs], axis=1)
        ratios = xp.concatenate([zeros + 1, _bend(sides[:, 2::3] + SIDE_SCALE, xp)], axis=1)
        main, (least, most), slack = outputs[:, :1], self.reach, SLACK * base
        ends = xp.minimum(main, least) - slack, xp.maximum(main, most) + slack
        centres = xp.clip(main + base * offsets, *ends)
        scales = xp.hypot(
            xp.minimum(base * ratios, slack + REACH_SHARE * (most - least)), self.floor
        )
        return Parts(logs[:, : self.count], centres, scales, logs[:, self.count :])

    def _terms(self, outputs: AnyArray, targets: AnyArray, noise: AnyArray, xp: Any) -> AnyArray:
        log_shares, centres, scales, log_heaps = self.components(outputs, xp)
        on_heaps = targets == self.latent_heaps.astype(targets.dtype)
        is_low, is_high = (
            targets == xp.asarray(each, targets.dtype) for each in self.parameters[LOW:HEAP_COUNT]
        )
        errors = (targets - centres) / scales
        logs = -errors * errors / 2 - xp.log(scales) - gaussian.LOG_ROOT_TAU
        logs = logs - self._log_slopes(targets, xp)
        logs = xp.where(on_heaps.any(axis=1, keepdims=True), -FAR, logs)
        if math.isfinite(self.low) or math.isfinite(self.high):
            tails = gaussian.log_cdf(xp.where(is_high, -errors, errors), xp)
            logs = xp.where(is_low | is_high, tails, logs)
        terms = [log_shares + logs, xp.where(on_heaps, log_heaps, -FAR)]
        return -_log_sum(xp.concatenate(terms, axis=1), xp)

    def row_constants(self, targets: Floats) -> Floats:
        latent = targets[:, 0]
        has_density = ~np.isnan(latent) & ~np.isin(latent, self.parameters[LOW:HEAP_COUNT])
        has_density &= ~np.isin(latent, self.latent_heaps)
        return np.where(has_density, gaussian.LOG_ROOT_TAU + self._log_slopes(latent), 0)

    def curvatures(self, rows: Observations) -> Floats:
        sides = [1 / 4, 1, 1] * (self.count - 1)
        return rows.total_weight * np.array([BASE_SCALE**-2, 2, *sides, *[1 / 4] * len(self.heaps)])

    def means(self, given: Given) -> Floats:
        return self.moments(given)[0]

    def variances(self, given: Given) -> Floats:
        return self.moments(given)[1]

    @np.errstate(all="ignore")
    def moments(self, given: Given) -> Pair:
        """By the Gaussian's partial moments, over the pieces in which the target is one formula."""
        log_shares, centres, scales, log_heaps = self.components(given.outputs.astype(float))
        low, high = self.latent_low, self.latent_high
        below, above = (
            gaussian.cdf((low - centres) / scales),
            gaussian.cdf((centres - high) / scales),
        )
        # Moments are about each Gaussian's own centre, clipped, lest large squares cancel.
        origins = self.from_latent(centres)
        first = second = np.zeros(())
        for chances, bound in (below, self.low), (above, self.high):
            if math.isfinite(bound):
                first, second = (
                    first + chances * (bound - origins),
                    second + chances * (bound - origins) ** 2,
                )
        turn = min(max(-self.centre / self.spread, low), high) if self.knee else low
        slope = self.spread * (self.knee or 1)
        gaps = (
            slope * centres
            + (self.knee * (1 + self.centre) if self.knee else self.centre)
            - origins
        )
        mass, mean, square = _partial_moments((turn - centres) / scales, (high - centres) / scales)
        first = first + gaps * mass + slope * scales * mean
        second = (
            second + gaps**2 * mass + slope * scales * (2 * gaps * mean + slope * scales * square)
        )
        if self.knee:
            ends = (low - centres) / scales, (turn - centres) / scales
            logs, width = self.centre + self.spread * centres, self.spread * scales
            mass, one, two = (
                _tilted_mass(*ends, n * logs, n * width) * self.knee**n for n in range(3)
            )
            first, second = (
                first + one - origins * mass,
                second + two - 2 * origins * one + origins**2 * mass,
            )
        shares, heaped, heaps = np.exp(log_shares), np.exp(log_heaps), self.heaps[:, None]
        own = origins + first
        means = ((shares * own).sum(axis=1) + (heaped * heaps).sum(axis=1))[:, None]
        within = (shares * (np.maximum(second - first**2, 0) + (own - means) ** 2)).sum(axis=1)
        return means, (within + (heaped * (heaps - means) ** 2).sum(axis=1))[:, None]

    def draw(self, given: Given, generator: "np.random.Generator") -> Floats:
        log_shares, centres, scales, log_heaps = self.components(given.outputs.astype(float))
        logs = np.concatenate([log_shares, log_heaps], axis=1)
        chosen = (logs + generator.gumbel(size=logs.shape)).argmax(axis=1, keepdims=True)
        values = self.from_latent(centres + scales * generator.standard_normal(chosen.shape))
        heaps = np.broadcast_to(self.heaps[:, None], log_heaps.shape)
        return np.take_along_axis(np.concatenate([values, heaps], axis=1), chosen, axis=1)

    def quantiles(self, given: Given, level: float) -> Floats:
        parts = self.components(given.outputs.astype(float))
        # Halving in asinh crosses many orders of magnitude as fast as a narrow bracket.
        high = np.full(parts.centres[:, :1].shape, math.asinh(2 * FAR))
        low = -high
        for _ in range(HALVINGS):
            reached = self._latent_cdf(parts, np.sinh(middle := (low + high) / 2)) >= level
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        found = self.from_latent(np.sinh(high))
        for heap in self.heaps:
            found[np.abs(found - heap) < self._nudge(heap)] = heap
        return found

    def cdf_and_density(self, given: Given, points: Floats) -> Pair:
        parts, latent = self.components(given.outputs.astype(float)), self.to_latent(points)
        cdf = np.where(points >= self.high, 1, self._latent_cdf(parts, latent))
        is_possible = points >= max(self.low, 0 if self.knee else -math.inf)
        densities = gaussian.density((latent - parts.centres) / parts.scales) / parts.scales
        density = (np.exp(parts.log_shares) * densities).sum(axis=1, keepdims=True)
        has_density = (latent > self.latent_low) & (latent < self.latent_high)
        slopes = np.exp(self._log_slopes(np.where(has_density, latent, 0)))
        return cdf * is_possible, density / slopes * has_density

    def _latent_cdf(self, parts: Parts, latent: Floats) -> Floats:
        spread = np.exp(parts.log_shares) * gaussian.cdf((latent - parts.centres) / parts.scales)
        heaped = np.exp(parts.log_heaps) * (latent >= self.latent_heaps[:, None])
        return spread.sum(axis=1, keepdims=True) + heaped.sum(axis=1, keepdims=True)

    @np.errstate(all="ignore")
    def to_latent(self, targets: Floats) -> Floats:
        values = targets.astype(float)
        if self.knee:
            values = np.where(
                values > self.knee,
                values / self.knee - 1,
                np.log(np.maximum(values, 0) / self.knee),
            )
        return np.clip((values - self.centre) / self.spread, -FAR, FAR)

    def from_latent(self, latent: Floats) -> Floats:
        values = self.centre + self.spread * latent
        return np.clip(self.knee * _bend(values) if self.knee else values, self.low, self.high)

    def _log_slopes(self, latent: AnyArray, xp: Any = np) -> AnyArray:
        """log dy/dz, which turns a density of z into one of y."""
        if not self.knee:
            return math.log(self.spread)
        return math.log(self.knee * self.spread) + xp.minimum(self.centre + self.spread * latent, 0)


_SIDE_ROLES = "logit of part", "offset of part", "scale of part"


def _bend(values: AnyArray, xp: Any = np) -> AnyArray:
    """g: were it exponential throughout, a few networks would swamp the predictive mean."""
    return xp.where(values > 0, 1 + values, xp.exp(xp.where(values > 0, 0, values)))


def _log_sum(logs: AnyArray, xp: Any) -> AnyArray:
    shift = safe_shift(logs, 1, xp)
    return shift + xp.log(xp.exp(logs - shift).sum(axis=1, keepdims=True))


def _partial_moments(start: Floats, stop: Floats) -> tuple[Floats, Floats, Floats]:
    """The integrals of 1, x and x² times the standard Gaussian's density."""
    mass, first, last = (
        gaussian.cdf(stop) - gaussian.cdf(start),
        *map(gaussian.density, (start, stop)),
    )
    return mass, first - last, mass + start * first - stop * last


def _tilted_mass(start: Floats, stop: Floats, log: Floats, width: Floats) -> Floats:
    """The integral of exp(log + width x) times that density."""
    ends = (np.exp(log + width**2 / 2 + gaussian.log_cdf(end - width)) for end in (stop, start))
    return np.subtract(*ends)
