import io

import numpy as np
import pytest
from scipy import integrate, stats

from fbmpy.data import generators


def rows(printed):
    return np.loadtxt(io.StringIO(printed.out))


def test_gauss5_has_balanced_classes_with_the_stated_means_and_spread(cli):
    data = rows(cli("gen-gauss5 10000 --seed 3"))
    means = np.zeros((5, 5))
    means[[1, 2, 3, 4], [0, 0, 1, 1]] = [1, -1, 1, -1]
    labels = data[:, 5].astype(int)
    assert np.bincount(labels).tolist() == [2000] * 5
    noise = (data[:, :5] - means[labels]) / 0.7
    for label in range(5):
        assert np.abs(noise[labels == label].mean(axis=0)).max() < 4 / np.sqrt(2000)
    np.testing.assert_allclose(np.cov(noise.T), np.eye(5), atol=4 * np.sqrt(2 / 10000))


def test_gauss5_depends_on_its_seed_alone(cli):
    assert cli("gen-gauss5 7").out == cli("gen-gauss5 7 --seed 1").out
    assert cli("gen-gauss5 7").out != cli("gen-gauss5 7 --seed 2").out
    assert sorted(np.bincount(rows(cli("gen-gauss5 7"))[:, 5].astype(int))) == [1, 1, 1, 2, 2]


def test_the_bayes_rate_matches_integrals_over_the_decision_regions(cli):
    normal = stats.norm(scale=0.7)
    centre = (2 * normal.cdf(0.5) - 1) ** 2
    arm, _ = integrate.quad(lambda x: normal.pdf(x - 1) * (2 * normal.cdf(x) - 1), 0.5, 9)
    assert float(cli("gen-gauss5 --bayes-rate").out) == pytest.approx(
        (centre + 4 * arm) / 5, abs=1e-5
    )
    two_classes = generators.bayes_rate(np.array([[0.0, 0], [2, 0]]), sd=1, points=800)
    assert two_classes == pytest.approx(stats.norm.cdf(1), abs=1e-4)


def test_spirals_are_wielands(cli):
    data = rows(cli("gen-spirals"))
    assert data.shape == (194, 3)
    first, second = data[data[:, 2] == 0, :2], data[data[:, 2] == 1, :2]
    np.testing.assert_allclose(first[[0, 8, 96]], [[0, 6.5], [6, 0], [0, 0.5]])
    np.testing.assert_array_equal(second, -first)
    np.testing.assert_array_equal(rows(cli("gen-spirals --points 193"))[::4], data[::2])
    jitter = (rows(cli("gen-spirals --noise 0.2")) - data)[:, :2]
    assert jitter.std() == pytest.approx(0.2, rel=4 / np.sqrt(2 * jitter.size))


@pytest.mark.parametrize(
    "line",
    [
        "gen-gauss5",
        "gen-gauss5 5 --bayes-rate",
        "gen-gauss5 99999999999",
        "gen-spirals --noise nan",
    ],
)
def test_bad_requests_are_refused(cli, line):
    assert cli.refused(line).startswith(line.split()[0])
