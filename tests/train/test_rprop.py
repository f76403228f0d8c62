import numpy as np

from fbmpy.train.rprop import rprop


def test_finds_the_minimum_whatever_the_scale_of_each_gradient():
    scales, minimum = np.array([1e-6, 1, 1e6]), np.array([300, -2, 0.01])

    def bowl(at):
        return scales @ (at - minimum) ** 2, 2 * scales * (at - minimum)

    found, _ = rprop(bowl, np.zeros(3), np.full(3, 0.1), 200)
    np.testing.assert_allclose(found, minimum, rtol=1e-4)


def test_steps_back_from_what_is_not_finite():
    def walled(at):
        return (-at[0], -np.ones(1)) if at[0] < 5 else (np.nan, np.full(1, np.nan))

    found, steps = rprop(walled, np.zeros(1), np.full(1, 0.1), 200)
    assert 4.99 < found[0] < 5
    assert np.isfinite(steps).all()
