"""What `fbmpy.open_log` returns: a log's draws and predictions as arrays."""

import os
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.data.columns.frames import named_columns
from fbmpy.data.new_rows import FrameRows
from fbmpy.data.targets.base import Question
from fbmpy.data.targets.lifetime import Lifetime
from fbmpy.errors import UserError
from fbmpy.log import Log
from fbmpy.net.transforms import apply, not_labels
from fbmpy.predict.neighbours import Neighbours
from fbmpy.predict.prediction import Prediction, Summary, network_means, output_scale
from fbmpy.run.fitting.neighbours import load_neighbours
from fbmpy.run.inspection.variables import equal_ends, named_variables
from fbmpy.run.stored.cases import load_data_spec, load_raw_cases
from fbmpy.run.stored.names import load_names, load_table_spec
from fbmpy.run.stored.network import check_data, data_sizes
from fbmpy.run.stored.results import result_pool, without_warmup
from fbmpy.run.stored.selection import NetworkPool
from fbmpy.run.stored.temperatures import heating_caveat
from fbmpy.spec.data import DataSpec
from fbmpy.spec.numbers import parse_real
from fbmpy.spec.ranges import IterationRange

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
        return self._prediction(self._checked(inputs)).summary(levels)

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
        if self._table is None or not isinstance(target := self._table.sole_target, Lifetime):
            raise UserError(f"{self._log.path} is no model of censored times from net-fit --event")
        wanted = [parse_real(str(time), "a time", positive=True) for time in np.ravel(times)]
        if not wanted:
            raise UserError("give at least one time")
        for caveat in target.check_question(Question(times={"": max(wanted)}), self._log.path):
            warnings.warn(caveat, stacklevel=2)
        return self._prediction(self._checked(inputs)).chances_above(wanted)

    def _prediction(self, raw: Cases) -> Prediction:
        return Prediction(self._layout, self._spec, raw, self._pool, None, self._neighbours)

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

    def _checked(self, inputs: Any) -> Cases:
        """A data frame or an array as raw cases, if the log's network can take them."""
        if self._log.spec("data") is not None:
            check_data(self._layout, self._spec)
        else:
            self._check_scales()
        exposures = stand_ins = None
        if self._table is not None and (frame := named_columns(inputs)) is not None:
            rows = FrameRows(self._table, frame)
            for caveat in rows.caveats:
                warnings.warn(caveat, stacklevel=3)
            encoded = rows.cases()
            inputs, exposures, stand_ins = encoded.inputs, encoded.exposures, encoded.stand_ins
        try:
            raw = np.array(inputs, dtype=float)
        except (TypeError, ValueError) as error:
            raise UserError(f"the inputs must be an array of numbers: {error}") from None
        if raw.ndim == 1 and self._spec.inputs == 1:
            raw = raw[:, None]
        if raw.ndim != 2 or raw.shape[1] != self._spec.inputs or not len(raw):
            wanted = f"one or more cases by {self._spec.inputs} inputs"
            raise UserError(f"the inputs must be {wanted}, not of shape {raw.shape}")
        cases = Cases(raw, exposures=exposures, stand_ins=stand_ins)
        own = self._spec.input_transforms
        if len(faults := np.argwhere(~np.isfinite(apply(own, raw)) | not_labels(own, raw))):
            case, column = faults[0]
            raise UserError(
                f"inputs[{case}, {column}] is {raw[case, column]:g}, "
                f"which {self.input_names[column]} cannot be"
            )
        return cases
