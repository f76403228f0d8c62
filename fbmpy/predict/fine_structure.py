"""What the networks take for noise may, after a few trials, be structure too fine for them.

For each network, a target is a share of that network's mean, plus a constant, a Gaussian process
with Matérn's 5/2 covariance, and white noise. The process's size and the constant are integrated
out, and the rest is drawn by Metropolis's method. A whole function is then drawn, as by Wilson et
al. (2020), "Efficiently sampling functions from Gaussian process posteriors": one from the prior,
by random Fourier features, which is moved to meet the trials. Noisy trials give little but the
network again; exact ones give a function through each of them.
"""

import numpy as np

from fbmpy.arrays import Floats

MOST_TRIALS = 100
STEPS, FEATURES, ROWS = 60, 128, 32
LENGTH, LENGTH_SPREAD, COLUMN_SPREAD = 1.5, 0.8, 0.6  # times the root of the coordinates; in logs
LEAST_NOISE, MOST_NOISE = np.log(1e-7), np.log(10)  # variances, over the process's
CONSTANT = 4.0  # its prior variance, likewise
NOISE, SHARE, COMMON, OWN = 0, 1, 2, slice(3, None)  # the places of a network's parameters


class FineStructure:
    """`points` are trials by coordinates. The `means` and `noise` are networks by trials."""

    def __init__(self, points: Floats, targets: Floats, means: Floats, noise: Floats) -> None:
        generator = np.random.default_rng(0)
        # The networks have seen these trials, so their fit flatters them: as in WAIC, by this.
        self._flattery = np.minimum(means.var(axis=0) / (noise.mean(axis=0) + 1e-300), 1).sum()
        self._points, self._centre = points, targets.mean()
        self._targets, self._means = targets - self._centre, means - self._centre
        self._parameters = own = self._drawn(generator)
        count, shape = len(means), (len(means), points.shape[1], FEATURES)
        covariances, residuals = self._covariances(own), self._residuals(own)
        sizes = np.sqrt(_squares(covariances, residuals) / generator.chisquare(len(points), count))
        widths = np.sqrt(generator.chisquare(5, (count, 1, FEATURES)) / 5)  # t with 5 degrees
        self._frequencies = generator.standard_normal(shape) / widths
        self._phases = generator.uniform(0, 2 * np.pi, (count, 1, FEATURES))
        self._weights = generator.standard_normal((count, FEATURES, 1)) * np.sqrt(2 / FEATURES)
        self._weights *= sizes[:, None, None]
        white = generator.normal(0, (sizes * np.exp(own[:, NOISE] / 2))[:, None], means.shape)
        missed = residuals - white - self._from_prior(points)
        self._pulls = np.linalg.solve(covariances, missed[:, :, None])

    def __call__(self, points: Floats, means: Floats) -> Floats:
        """In place of the networks' means at other points."""
        own, found = self._parameters, _share(self._parameters) * (means - self._centre)
        trials = self._scaled(own, self._points)
        for start in range(0, len(points), ROWS):  # so that the arrays stay in the caches
            some = points[start : start + ROWS]
            pulled = _matern(self._scaled(own, some), trials) @ self._pulls
            found[:, start : start + ROWS] += self._from_prior(some) + pulled[:, :, 0]
        return self._centre + found

    def _from_prior(self, points: Floats) -> Floats:
        angles = self._scaled(self._parameters, points) @ self._frequencies + self._phases
        return (np.cos(angles, dtype=np.float32) @ self._weights.astype(np.float32))[:, :, 0]

    def _drawn(self, generator: np.random.Generator) -> Floats:
        """A row of parameters for each network. All priors but the noise's are Gaussian."""
        own = generator.standard_normal((len(self._means), 3 + self._points.shape[1])) / 2
        own[:, NOISE] = generator.uniform(LEAST_NOISE, MOST_NOISE, len(own))
        own[:, SHARE] = generator.random(len(own))
        logs, steps = self._log_posteriors(own), np.full(own.shape[1], 0.5)
        steps[NOISE], steps[SHARE] = 3, 0.3
        for _ in range(STEPS):
            is_moved = generator.random(own.shape) < 0.5
            other = own + is_moved * steps * generator.standard_normal(own.shape)
            other[:, NOISE] = other[:, NOISE].clip(LEAST_NOISE, MOST_NOISE)
            other_logs = self._log_posteriors(other)
            is_taken = other_logs - logs > -generator.exponential(size=len(own))
            own[is_taken], logs[is_taken] = other[is_taken], other_logs[is_taken]
        return own

    def _log_posteriors(self, own: Floats) -> Floats:
        covariances = self._covariances(own)
        misfit = len(self._points) * np.log(_squares(covariances, self._residuals(own)) + 1e-300)
        prior = (own[:, COMMON:] ** 2).sum(axis=1) + 4 * (own[:, SHARE] - 0.5) ** 2
        flattery = self._flattery * _share(own)[:, 0]
        return -(misfit + np.linalg.slogdet(covariances)[1] + prior) / 2 - flattery

    def _residuals(self, own: Floats) -> Floats:
        return self._targets - _share(own) * self._means

    def _covariances(self, own: Floats) -> Floats:
        scaled, noise = self._scaled(own, self._points), np.exp(own[:, NOISE, None, None])
        return _matern(scaled, scaled) + noise * np.eye(len(self._points))

    def _scaled(self, own: Floats, points: Floats) -> Floats:
        logs = LENGTH_SPREAD * own[:, COMMON, None] + COLUMN_SPREAD * own[:, OWN]
        return points / (LENGTH * np.sqrt(points.shape[1]) * np.exp(logs))[:, None]


def _share(own: Floats) -> Floats:
    return own[:, SHARE, None].clip(0, 1)


def _matern(some: Floats, others: Floats) -> Floats:
    """With the constant's variance."""
    squares = (some**2).sum(axis=2)[:, :, None] + (others**2).sum(axis=2)[:, None]
    apart = np.sqrt(5 * np.maximum(squares - 2 * some @ others.swapaxes(1, 2), 0))
    return (1 + apart + apart**2 / 3) * np.exp(-apart) + CONSTANT


def _squares(covariances: Floats, residuals: Floats) -> Floats:
    return (residuals * np.linalg.solve(covariances, residuals[:, :, None])[:, :, 0]).sum(axis=1)
