"""What the two estimators share: their parameters, their pickles, and net-fit's job."""

import numbers
import os
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted

from fbmpy.data.columns import RawColumn
from fbmpy.data.marks import Marks
from fbmpy.defaults.budget import DEFAULT_MINUTES, Wishes
from fbmpy.defaults.likelihood import CHOICES
from fbmpy.defaults.plan import plan_fit
from fbmpy.engines.precision import resolve_precision
from fbmpy.errors import UserError
from fbmpy.log import Log
from fbmpy.run.fitting.fitted import DEFAULT_DRAWS, FittedModel, load_fitted
from fbmpy.run.fitting.frames import FrameRows
from fbmpy.run.fitting.job import create_fit_log, run_fit
from fbmpy.run.prediction.summary import Summary
from fbmpy.sklearn import old_pickles
from fbmpy.sklearn.arguments import Columns, checked_columns, training_set
from fbmpy.sklearn.wording import data_warnings, sampling_doubts

NOMINAL_CORES = 2  # whose minutes make the budget, on any machine
PREDICTED_ROWS = 10_000  # at a time
ADDED_PARAMETERS = {"exact": False, "likelihood": None, "keep_wild": False}  # old pickles lack them


class BayesianMLP(BaseEstimator):
    def __init__(
        self,
        hidden: int | Sequence[int] | None = None,
        *,
        minutes: float = DEFAULT_MINUTES,
        iterations: int | None = None,
        chains: int | None = None,
        exact: bool = False,
        likelihood: str | None = None,
        keep_wild: bool = False,
        draws: int = DEFAULT_DRAWS,
        precision: str | None = None,
        n_jobs: int | None = None,
        log_path: str | os.PathLike[str] | None = None,
        random_state: Any = 1,
    ) -> None:
        self.hidden = hidden
        self.minutes = minutes
        self.iterations = iterations
        self.chains = chains
        self.exact = exact
        self.likelihood = likelihood
        self.keep_wild = keep_wild
        self.draws = draws
        self.precision = precision
        self.n_jobs = n_jobs
        self.log_path = log_path
        self.random_state = random_state

    def __getstate__(self) -> dict[str, Any]:
        """Plain data only, so that a pickle names no class of ours but the estimator's."""
        state = dict(super().__getstate__())
        if "_model" in state:
            state["_plain_model"] = state.pop("_model").to_plain()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = ADDED_PARAMETERS | state
        if "_model" in state:
            state["_plain_model"] = old_pickles.plain_model(state["_model"])
        if "_plain_model" in state:
            state["_model"] = FittedModel.from_plain(state.pop("_plain_model"))
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _start_fit(self, X: Any) -> Columns:
        """Should this fit fail, the last one must not predict from the new columns."""
        self.__dict__.pop("n_iter_", None)
        return checked_columns(self, X, reset=True)

    def _fit(self, columns: Columns, target: RawColumn, marks: Marks) -> None:
        """Run net-fit's job on a log, temporary unless `log_path` is set, and keep its draws."""
        self._check_parameters()
        hidden = None if self.hidden is None else np.atleast_1d(self.hidden).tolist()
        jobs = effective_n_jobs(self.n_jobs)
        with _as_value_errors(), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            precision = resolve_precision(self.precision)
            training = training_set(columns, target, marks, self.keep_wild)
            for text in data_warnings(training, target, marks):
                warnings.warn(text, stacklevel=3)
            wishes = Wishes(self.minutes, NOMINAL_CORES, self.chains, self.iterations, self.exact)
            plan = plan_fit(training, hidden, self.likelihood, wishes)
            path = os.fspath(self.log_path or os.path.join(folder, "log.h5"))
            create_fit_log(path, training, plan, self._seed())
            fit = run_fit(path, plan.budget, jobs=jobs, precision=precision)
            with Log(path) as log:
                self._model = load_fitted(log, self.draws)
        self.converged_, self.settled_ = fit.diagnosis.converged, fit.diagnosis.settled
        self.n_iter_ = fit.iteration
        budget = "iterations" if self.iterations else "minutes"
        if doubts := sampling_doubts(fit.diagnosis, self._model.from_warmup, self.exact, budget):
            warnings.warn(" ".join(doubts), ConvergenceWarning, stacklevel=3)

    def _check_parameters(self) -> None:
        check_scalar(self.minutes, "minutes", numbers.Real, min_val=0, include_boundaries="neither")
        check_scalar(self.draws, "draws", numbers.Integral, min_val=1)
        if self.likelihood not in (None, *CHOICES):
            raise ValueError(f"likelihood must be None or one of {CHOICES}")
        for name in "iterations", "chains":
            if getattr(self, name) is not None:
                check_scalar(getattr(self, name), name, numbers.Integral, min_val=1)

    def _seed(self) -> int:
        if isinstance(self.random_state, numbers.Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _summaries(self, X: Any, levels: Sequence[float] = ()) -> list[Summary]:
        """Predictions, a batch of rows at a time."""
        check_is_fitted(self, "n_iter_")
        columns = checked_columns(self, X, reset=False)
        with _as_value_errors():
            rows = FrameRows(self._model.table, columns, allow_unseen=True)
        for caveat in rows.caveats:
            warnings.warn(caveat, stacklevel=3)
        summaries = []
        for start in range(0, len(rows), PREDICTED_ROWS):
            cases = rows.cases(slice(start, start + PREDICTED_ROWS))
            # In double precision, a row's prediction does not depend on the rows beside it.
            summaries.append(self._model.summarise(cases, levels, "double"))
        return summaries


@contextmanager
def _as_value_errors() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise ValueError(str(error)) from None
