"""What `fbmpy.open_log` returns: a log's draws and predictions as arrays."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.data.columns.frames import column_texts, named_columns
from fbmpy.data.new_rows import FrameRows
from fbmpy.data.targets.base import Answer, Question, after_kept
from fbmpy.data.targets.lifetime import Lifetime
from fbmpy.errors import UserError
from fbmpy.log import Log
from fbmpy.net.transforms import apply, not_labels
from fbmpy.predict.mixture import runs
from fbmpy.predict.neighbours import Neighbours
from fbmpy.predict.outputs import HeldNetworks, Networks
from fbmpy.predict.prediction import (
    PREDICTED_ROWS,
    Prediction,
    Summary,
    network_means,
    output_scale,
)
from fbmpy.run.answers.reasons import ROWS, Reasons
from fbmpy.run.answers.search_space import as_written, spans
from fbmpy.run.answers.suggestions import Suggester, Wish
from fbmpy.run.answers.totals import Totals
from fbmpy.run.fitting.fitted import FittedModel, fitted_from
from fbmpy.run.fitting.neighbours import load_neighbours
from fbmpy.run.inspection.effects import FIELDS
from fbmpy.run.inspection.explanation import explain
from fbmpy.run.inspection.variables import equal_ends, named_variables
from fbmpy.run.stored.cases import load_data_spec, load_raw_cases, load_sample
from fbmpy.run.stored.names import load_names, load_table_spec
from fbmpy.run.stored.network import check_data, data_sizes
from fbmpy.run.stored.results import result_pool, without_warmup
from fbmpy.run.stored.selection import NetworkPool
from fbmpy.run.stored.temperatures import heating_caveat
from fbmpy.spec.data import DataSpec
from fbmpy.spec.numbers import parse_real
from fbmpy.spec.ranges import IterationRange

HELD_WEIGHTS = 1 << 24
Columns = dict[str, np.ndarray]  # by name, as pandas.DataFrame takes them

# Those that the first release's net-fit gave a network with hidden layers, and a linear one.
FIRST_FITS_PRIORS = {"x0.2:0.5:1", "0.1:0.5", "x0.3:0.5", "3"}, {"0.1:0.5:1", "3"}


class OpenLog:
    """A log as it was when opened. It takes no lock, so a sampler may go on writing."""

    def __init__(
        self, path: str | os.PathLike[str], iterations: str | None, chain: int | None
    ) -> None:
        if chain is not None and chain < 0:
            raise UserError(f"chains count from 0, so there is no chain {chain}")
        span = None if iterations is None else IterationRange.parse(str(iterations))
        self._log = Log(path)
        self._pool = result_pool(self._log, span, chain)
        if span is None and (draws := without_warmup(self._pool)):
            self._pool = NetworkPool(draws)
        elif span is None:
            warnings.warn(f"{path} is still in its warm-up; using its later half", stacklevel=3)
        self._layout, self._chains = self._pool.layout, equal_ends(self._pool.selections)
        if caveat := heating_caveat(self._pool.selections):
            warnings.warn(caveat, stacklevel=3)
        self._names = load_names(self._log, self._layout)
        self._table = load_table_spec(self._log)
        self._spec = load_data_spec(self._log) or DataSpec(*data_sizes(self._layout))
        self._is_whole = span is None and chain is None
        self.input_names = self._names.inputs
        self.target_names = self._names.targets
        self.classes = self._names.classes

    def __enter__(self) -> "OpenLog":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        shape = f"{len(self._chains)} chain(s) of {len(self._chains[0])} draw(s)"
        return f"<fbmpy log {self._log.path!r}: {shape}>"

    def close(self) -> None:
        """Release the file now; otherwise that happens when this object is no longer used."""
        self._log.close()

    def read(self, column: str) -> np.ndarray:
        """A stored column, such as "weights", "sigmas" or "iteration", as chains by draws."""
        if column not in self._log.columns:
            known = ", ".join(self._log.columns)
            raise UserError(f"{self._log.path} has no column '{column}', only {known}")
        return np.stack([rows.read(column) for rows in self._chains])

    @cached_property
    def draws(self) -> dict[str, Floats]:
        """Each group of weights and each free sigma by name, as chains by draws by its shape."""
        columns = {name: self.read(name) for name in ("weights", "sigmas")}
        variables = named_variables(self._layout, self._names)
        return {variable.name: variable.take(columns[variable.column]) for variable in variables}

    def cases(self, part: str = "train") -> tuple[Floats, Floats | None]:
        """The inputs and the targets of the log's "train" or "test" cases, in their own units."""
        if part not in ("train", "test"):
            raise UserError(f"the cases are 'train' or 'test', not '{part}'")
        raw = load_raw_cases(self._log, "train" if part == "train" else "test")
        if raw is None:
            raise UserError(f"{self._log.path} has no '{part}' cases")
        return raw.inputs, raw.targets

    def predict(self, inputs: Any, quantiles: Sequence[float] = ()) -> Summary:
        """The predictive distribution's mean, standard deviations and quantiles at each case."""
        levels = [float(level) for level in np.ravel(quantiles)]
        if levels and self._layout.likelihood.parts:
            raise UserError("for the quantiles of several targets, call answer(rows)")
        cases = self._checked(inputs)
        if len(cases) <= PREDICTED_ROWS or self._networks is self._pool:
            return self._prediction(cases).summary(levels)
        parts = (cases.take(own) for own in runs(len(cases), PREDICTED_ROWS))
        return Summary.joined([self._prediction(each).summary(levels) for each in parts])

    def predict_draws(self, inputs: Any) -> Floats:
        """Each network's own means, as chains by draws by cases by targets or classes."""
        predictor = self._prediction(self._checked(inputs)).mixture.predictor
        scale = output_scale(self._layout, self._spec)
        pool = NetworkPool(self._chains)
        means, start = np.empty((len(pool), len(predictor.inputs), len(scale))), 0
        for block in predictor.blocks(pool):
            means[start : start + len(block)] = network_means(block, scale)
            start += len(block)
        return means.reshape(len(self._chains), -1, *means.shape[1:])

    def survival(self, inputs: Any, times: Sequence[float]) -> Floats:
        """After net-fit --event, the chances of outlasting these times, as cases by times."""
        if self._table is None or not isinstance(target := self._table.targets[0], Lifetime):
            raise UserError(f"{self._log.path} is no model of censored times from net-fit --event")
        wanted = [parse_real(str(time), "a time", positive=True) for time in np.ravel(times)]
        if not wanted:
            raise UserError("give at least one time")
        for caveat in target.check_question(Question(times={"": max(wanted)}), self._log.path):
            warnings.warn(caveat, stacklevel=2)
        return self._prediction(self._checked(inputs)).chances_above(wanted)

    def answer(
        self,
        rows: Any,
        quantiles: Sequence[float] | None = None,
        above: Sequence[float] = (),
        times: Sequence[float] = (),
    ) -> Columns:
        """After net-fit: the columns that net-apply prints, for all of the targets."""
        asked = self._questions(_question(quantiles, above, times))
        return _columns(self._model.answers(self._checked(rows), asked, None))

    def total(
        self,
        rows: Any,
        by: str | Sequence[str] = (),
        quantiles: Sequence[float] | None = None,
        above: Sequence[float] = (),
        times: Sequence[float] = (),
        add: Sequence[str] = (),
    ) -> Columns:
        """The predictive distribution of the sum over a frame's rows, as by net-apply --total."""
        question = replace(_question(quantiles, above, times), is_total=True)
        self._questions(question)
        totals = Totals(self._model, question, add, self._log.path, None)
        cases, frame = self._checked(rows), named_columns(rows)
        by = [by] if isinstance(by, str) else by
        texts = cache(partial(column_texts, {} if frame is None else frame))
        for own in self._runs(cases):
            part = slice(own[0], own[-1] + 1)
            totals.add(cases.take(own), by, cache(lambda name, part=part: texts(name)[part]))
        return _columns(totals.answers(by))

    def effects(
        self,
        *columns: str,
        contrast: bool = False,
        target: str | None = None,
        time: float | None = None,
    ) -> Columns:
        """How the prediction changes with these columns, or the leading 50, as by net-effects."""
        found = explain(self._log, columns, 50, time, None, target, contrast)
        by_field = zip(*(row for effect in found for row in effect.rows()), strict=True)
        return dict(zip(FIELDS, map(np.array, by_field), strict=True))

    def explain(self, rows: Any, target: str | None = None, time: float | None = None) -> Columns:
        """Each column's contribution to each row's prediction, as by net-explain."""
        model, cases = self._model.part(target, self._log.path), self._checked(rows)
        reasons = Reasons(model, self._training, time, self._log.path, None)
        parts = [_columns(reasons.answers(cases.take(own))) for own in self._runs(cases, ROWS)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def suggest(
        self,
        batch: int = 1,
        *,
        maximize: str | None = None,
        minimize: str | None = None,
        ranges: Mapping[str, Any] | None = None,
        fix: Mapping[str, Any] | None = None,
        among: Any = None,
        require: str | Sequence[str] = (),
    ) -> Columns:
        """The rows to try next, as by net-suggest.

        A range is a tuple of its ends, or a list of values. Rows that are picked `among` a frame's
        are given by their places, under "row".
        """
        model, path = self._model, self._log.path
        required = [require] if isinstance(require, str) else require
        wish = Wish.parse(model.table, path, maximize, minimize, required, batch)
        suggester = Suggester(model, wish, self._training, None)
        if among is not None:
            places = np.array(suggester.among(cases := self._checked(among)))
            return {"row": places} | _columns(suggester.predictions(cases.take(places)))
        words = {
            name: own
            if isinstance(own, str)
            else (".." if isinstance(own, tuple) else ",").join(map(str, own))
            for name, own in (ranges or {}).items()
        }
        fixed = {name: str(value) for name, value in (fix or {}).items()}
        values, cases = suggester.within(spans(model.table, words, fixed, path))
        kept = {
            it.name: own if it.kind == "number" else as_written(model.table, it, own)
            for it, own in zip(model.table.columns, values, strict=True)
        }
        return _columns(after_kept(kept, suggester.predictions(cases)))

    @cached_property
    def _model(self) -> FittedModel:
        return replace(fitted_from(self._pool), neighbours=self._neighbours)

    @property
    def _training(self) -> Cases | None:
        sample = load_sample(self._log, "train")
        return sample and sample.cases

    def _runs(self, cases: Cases, most: float = np.inf) -> list[np.ndarray]:
        return runs(len(cases), int(min(self._model.most_rows, most)))

    def _questions(self, question: Question) -> list[Question]:
        asked, caveats = self._model.questions(question, self._log.path)
        for caveat in caveats:
            warnings.warn(caveat, stacklevel=3)
        return asked

    def _prediction(self, raw: Cases) -> Prediction:
        return Prediction(self._layout, self._spec, raw, self._networks, None, self._neighbours)

    @cached_property
    def _networks(self) -> Iterable[Networks]:
        """In memory, unless they are very many."""
        if len(self._pool) * self._layout.weight_count > HELD_WEIGHTS:
            return self._pool
        return [HeldNetworks.joined([*self._pool])]

    @cached_property
    def _neighbours(self) -> Neighbours | None:
        return load_neighbours(self._log) if self._is_whole else None

    def _check_scales(self) -> None:
        """With no data specification, inputs and targets can only be on the network's own scale."""
        dropped = self._log.spec("dropped_data")
        is_unmarked = not dropped and self._log.columns.keys() & {"sampler", "epochs"}
        if (dropped and dropped["transformed"]) or (is_unmarked and self._has_first_fits_priors()):
            raise UserError(
                f"{self._log.path} lost its data's transformations to log-copy -D, so it cannot "
                "predict; net-export --model leaves out only the cases"
            )
        if is_unmarked:
            unknown = "has no data specification, so inputs and results are on the network's scale"
            warnings.warn(f"{self._log.path} {unknown}", stacklevel=4)

    def _has_first_fits_priors(self) -> bool:
        """The first release's copies bear no mark, but its net-fit always scaled the data."""
        return {each["prior"] for each in self._layout.net.to_json()["groups"]} in FIRST_FITS_PRIORS

    @cached_property
    def _has_data(self) -> bool:
        """A data specification, which must suit the network."""
        if has_data := self._log.spec("data") is not None:
            check_data(self._layout, self._spec)
        return has_data

    def _checked(self, inputs: Any) -> Cases:
        """A data frame or an array as raw cases, if the log's network can take them."""
        if not self._has_data:
            self._check_scales()
        if self._table is not None and (frame := named_columns(inputs)) is not None:
            rows = FrameRows(self._table, frame)
            for caveat in rows.caveats:
                warnings.warn(caveat, stacklevel=3)
            if not len(rows):
                raise UserError("the data have no rows")
            return rows.cases()
        try:
            raw = np.array(inputs, dtype=float)
        except (TypeError, ValueError) as error:
            raise UserError(f"the inputs must be an array of numbers: {error}") from None
        if raw.ndim == 1 and self._spec.inputs == 1:
            raw = raw[:, None]
        if raw.ndim != 2 or raw.shape[1] != self._spec.inputs or not len(raw):
            wanted = f"one or more cases by {self._spec.inputs} inputs"
            raise UserError(f"the inputs must be {wanted}, not of shape {raw.shape}")
        own = self._spec.input_transforms
        if len(faults := np.argwhere(~np.isfinite(apply(own, raw)) | not_labels(own, raw))):
            case, column = faults[0]
            raise UserError(
                f"inputs[{case}, {column}] is {raw[case, column]:g}, "
                f"which {self.input_names[column]} cannot be"
            )
        return Cases(raw)


def _question(
    quantiles: Sequence[float] | None, above: Sequence[float], times: Sequence[float]
) -> Question:
    levels = None if quantiles is None else np.ravel(quantiles).tolist()
    if outside := [level for level in levels or () if not 0 < level < 1]:
        raise UserError(f"a quantile's level must lie between 0 and 1, not {outside[0]:g}")
    return Question(
        levels,
        times={
            f"s_{it:.15g}": parse_real(str(it), "a time", positive=True) for it in np.ravel(times)
        },
        above={f"above_{it:.15g}": float(it) for it in np.ravel(above)},
    )


def _columns(answers: Sequence[Answer]) -> Columns:
    return {each.name: np.asarray(each.values) for each in answers}
