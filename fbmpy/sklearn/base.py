"""What the two estimators share: their parameters, their pickles, and net-fit's job."""

import itertools
import numbers
import os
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

from fbmpy.arrays import Floats
from fbmpy.convergence.verdicts import MIXING_FAULTS
from fbmpy.data.columns import RawColumn
from fbmpy.data.new_rows import FrameRows
from fbmpy.data.targets import Target
from fbmpy.data.targets.shapes import CHOICES
from fbmpy.defaults.budget import DEFAULT_MINUTES, Wishes
from fbmpy.defaults.plan import plan_fit
from fbmpy.engines.precision import resolve_precision
from fbmpy.errors import UserError
from fbmpy.log import Log, refitting
from fbmpy.log.lock import Busy, WriterLock
from fbmpy.predict.prediction import PREDICTED_ROWS, Prediction
from fbmpy.run.fitting.fitted import DEFAULT_DRAWS, FittedModel, load_fitted
from fbmpy.run.fitting.job import create_fit_log, run_fit
from fbmpy.run.inspection.diagnosis import Diagnosis
from fbmpy.scratch import scratch_folder
from fbmpy.sklearn import old_pickles
from fbmpy.sklearn.arguments import Columns, checked_columns, training_set

NOMINAL_CORES = 2  # whose minutes make the budget, on any machine
# Old pickles lack these.
ADDED_PARAMETERS = {
    "exact": False,
    "likelihood": None,
    "keep_wild": False,
    "neighbours": False,
    "match_case": False,
}
SHOWN_NOTES = 20
WITHOUT_OPTIONS = {  # net-fit's notes, for those who have no command line
    "--keep-wild": "keep_wild=True",
    "; --categorical keeps it": "; the type 'category' keeps it",
    "rows; --numeric overrules": "rows; a floating-point type overrules",
    "--numeric overrules": "a numeric type overrules",
    "give --weights-are relative": "divide it by its mean",
    "--match-case": "match_case=True",
    "--categorical overrules": "the type 'category' overrules",
}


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
        match_case: bool = False,
        neighbours: bool = False,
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
        self.match_case = match_case
        self.neighbours = neighbours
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

    def _fit(self, columns: Columns, target: Target, y: RawColumn, weights: Floats | None) -> None:
        """Run net-fit's job on a log, temporary unless `log_path` is set, and keep its draws."""
        self._check_parameters()
        hidden = None if self.hidden is None else np.atleast_1d(self.hidden).tolist()
        jobs = effective_n_jobs(self.n_jobs)
        with _as_value_errors(), scratch_folder() as folder:
            precision = resolve_precision(self.precision)
            training = training_set(columns, target, y, weights, self.keep_wild, self.match_case)
            for text in training.notes[:SHOWN_NOTES]:
                warnings.warn(_without_options(text), stacklevel=3)
            wishes = Wishes(
                self.minutes,
                NOMINAL_CORES,
                self.chains,
                self.iterations,
                self.exact,
                self.neighbours,
            )
            plan = plan_fit(training, hidden, self.likelihood, wishes)
            wanted = os.fspath(self.log_path or os.path.join(folder, "log.h5"))
            with _unshared(wanted) as own, refitting(own) as path:
                create_fit_log(path, training, plan, self._seed())
                del training
                fit = run_fit(path, plan, jobs=jobs, precision=precision)
                with Log(path) as log:
                    self._model = load_fitted(log, self.draws)
        self.log_path_ = own if self.log_path else None
        self.converged_, self.settled_ = fit.diagnosis.converged, fit.diagnosis.settled
        self.n_iter_ = fit.iteration
        budget = "iterations" if self.iterations else "minutes"
        if doubts := _sampling_doubts(fit.diagnosis, self._model.from_warmup, self.exact, budget):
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

    def _predictions(self, X: Any) -> Iterator[Prediction]:
        """Predictions, a batch of rows at a time."""
        if not hasattr(self, "n_iter_"):
            check_is_fitted(self, "n_iter_")
        columns = checked_columns(self, X, reset=False)
        with _as_value_errors():
            rows = FrameRows(self._model.table, columns)
        for caveat in rows.caveats:
            warnings.warn(caveat, stacklevel=3)
        size = min(PREDICTED_ROWS, self._model.most_rows)
        # In double precision, a row's prediction does not depend on the rows beside it.
        precision = "double" if len(rows) <= PREDICTED_ROWS else self.precision
        for start in range(0, len(rows), size):
            with _as_value_errors():
                prediction = self._model.predict(rows.cases(slice(start, start + size)), precision)
            yield prediction


@contextmanager
def _unshared(path: str) -> Iterator[str]:
    """The path or, while clones are fitting there side by side, a numbered one."""
    stem, suffix = os.path.splitext(path)
    for number in itertools.count(1):
        own = path if number == 1 else f"{stem}-{number}{suffix}"
        try:
            claim = WriterLock(f"{own}.fit")
        except Busy:
            continue
        with claim:
            yield own
        return


@contextmanager
def _as_value_errors() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise ValueError(str(error)) from None


def _sampling_doubts(
    diagnosis: Diagnosis, from_warmup: bool, exact: bool, budget: str
) -> list[str]:
    """`budget` is the parameter to raise. Only an exact fit sets out to explore the posterior."""
    more = f"Give more {budget}."
    if from_warmup or diagnosis.iterations is None:
        return ["Sampling ended too early for diagnostics, so predictions are rough.", more]
    doubts = [
        each.finding for each in diagnosis.verdicts if exact or each.kind not in MIXING_FAULTS
    ]
    if not diagnosis.settled:
        doubts += ["The predictions have not settled.", more]
    return doubts


def _without_options(text: str) -> str:
    for option, wording in WITHOUT_OPTIONS.items():
        text = text.replace(option, wording)
    return text.removeprefix("Warning: ")
