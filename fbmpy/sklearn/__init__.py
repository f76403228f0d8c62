"""scikit-learn estimators that run the same code as net-fit.

Pickles name the two classes by this module, so they must stay in it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.columns import RawColumn
from fbmpy.data.columns.label import Label
from fbmpy.data.columns.number import Number
from fbmpy.data.targets.classes import Classes
from fbmpy.data.targets.quantity import Quantity
from fbmpy.errors import extra_advice
from fbmpy.sklearn import old_pickles

try:
    from sklearn.base import ClassifierMixin, RegressorMixin
    from sklearn.utils.multiclass import check_classification_targets

    from fbmpy.sklearn.arguments import checked_target, checked_weights
    from fbmpy.sklearn.base import BayesianMLP
except ImportError as error:
    raise ImportError(
        f"fbmpy.sklearn needs scikit-learn: {extra_advice('sklearn', 'scikit-learn')}"
    ) from error

__all__ = ["BayesianMLPClassifier", "BayesianMLPRegressor"]

old_pickles.stand_in_for_moved_classes()

_PARAMETERS = """

    X is an array, or a data frame with numbers, text, categories and dates, any of them with gaps.

    Parameters
    ----------
    hidden : int or sequence of int, optional
        Sizes of the hidden layers; () for a linear model. By default, those of net-fit.
    minutes : float
        The budget, as the work that two typical cores do in this time. No clock is read, so a
        fit can be repeated exactly. Sampling stops sooner if the predictions settle.
    iterations : int, optional
        A budget in iterations of each chain, in place of `minutes`.
    chains : int, optional
        By default 4, or 2 if the budget is small.
    exact : bool
        Sample exactly, not on mini-batches. It needs more minutes.
    likelihood : {"mixture", "negative-binomial", "real", "varying", "positive"}, optional
        For a regressor; by default it is chosen to suit the target.
    keep_wild : bool
        Take values far beyond all others as they are, not as missing.
    match_case : bool
        Keep labels apart that differ in case, even where one looks like a slip for the other.
    neighbours : bool
        Also predict from the nearest training rows where that helps, as net-fit does. The
        estimator, and so any pickle of it, then holds those rows.
    draws : int
        The most networks that are kept to predict with.
    precision : {"single", "double"}, optional
        Of the arithmetic while sampling.
    n_jobs : int, optional
        Cores to use: None for 1, unless joblib's context says otherwise; -1 for all, -2 for all
        but one. Results do not depend on it.
    log_path : path, optional
        Where to keep the log, for net-diag, net-report and the other commands. A clone that finds
        another fitting there adds a number to the name; `log_path_` has the one that was used.
    random_state : int, RandomState or None
        An integer is net-fit's --seed.

    Attributes
    ----------
    settled_ : bool
        Whether more sampling would move the predictions by little.
    converged_ : bool
        Whether the diagnostics of the whole posterior passed.
    n_iter_ : int
        The iterations that each chain made.
    """


class BayesianMLPRegressor(RegressorMixin, BayesianMLP):
    __doc__ = "A Bayesian neural network for one real target." + _PARAMETERS

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "BayesianMLPRegressor":
        """A row of weight 3 counts as three rows."""
        columns = self._start_fit(X)
        y = checked_target(self, columns, y, numeric=True)
        raw = RawColumn("y", Number, y.astype(float))
        self._fit(columns, Quantity("y"), raw, checked_weights(sample_weight, y))
        return self

    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The predictive mean and, if asked, the standard deviation, noise included."""
        summaries = [each.summary() for each in self._predictions(X)]
        mean = np.concatenate([each.mean[:, 0] for each in summaries])
        return (mean, np.concatenate([each.sd[:, 0] for each in summaries])) if return_std else mean

    def predict_quantiles(self, X: Any, levels: Sequence[float] = (0.05, 0.95)) -> Floats:
        """Rows by levels, noise included."""
        if not all(0 < level < 1 for level in levels):
            raise ValueError(f"levels must lie between 0 and 1, but are {levels}")
        return np.vstack([each.quantiles(levels)[..., 0].T for each in self._predictions(X)])


class BayesianMLPClassifier(ClassifierMixin, BayesianMLP):
    __doc__ = "A Bayesian neural network for classes." + _PARAMETERS

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "BayesianMLPClassifier":
        """A row of weight 3 counts as three rows."""
        columns = self._start_fit(X)
        y = checked_target(self, columns, y, numeric=False)
        check_classification_targets(y)
        weights = checked_weights(sample_weight, y)
        labels, places = np.unique(y, return_inverse=True)
        raw = RawColumn("y", Label, places.astype(float), [str(label) for label in labels])
        classes = labels if weights is None else np.unique(y[weights > 0])
        if len(classes) < 2:
            raise ValueError("y has only one class, so there is nothing to learn")
        self.classes_ = classes
        self._fit(columns, Classes("y"), raw, weights)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Rows by `classes_`."""
        return np.vstack([each.class_probabilities() for each in self._predictions(X)])

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
