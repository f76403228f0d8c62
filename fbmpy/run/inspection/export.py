"""Choose what net-export writes: draws, warm-up, statistics, cases and their log likelihoods."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases
from fbmpy.errors import UserError
from fbmpy.log import Log
from fbmpy.net.layout import Layout
from fbmpy.net.transforms import transformed
from fbmpy.predict.outputs import Predictor
from fbmpy.predict.prediction import log_jacobians
from fbmpy.run.inspection.variables import Variable, equal_ends, named_variables
from fbmpy.run.stored.cases import load_data_spec, load_raw_cases
from fbmpy.run.stored.names import Names, load_names
from fbmpy.run.stored.network import check_data
from fbmpy.run.stored.results import result_pool, without_warmup
from fbmpy.run.stored.selection import NetworkPool, Selection, every_row, select
from fbmpy.run.stored.temperatures import heating_caveat
from fbmpy.samplers.registry import SAMPLERS
from fbmpy.spec.ranges import IterationRange

# Of use only to resume a run, or to tell the kinds of row apart.
BOOKKEEPING = {"sampler", "warmup", "start_checksum"}
BOOKKEEPING |= {name for sampler in SAMPLERS.values() for name in sampler.bookkeeping}
ARVIZ_NAMES = {"stepsize_factor": "step_size", "energy_change": "energy_error"}


@dataclass(eq=False)
class Export:
    layout: Layout
    names: Names
    draws: list[Selection]  # equally long
    warmup: list[Selection] = field(default_factory=list)  # of the same chains, or of none
    cases: Cases | None = None  # the raw training cases that have a target
    case_numbers: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    predictor: Predictor | None = None  # on those cases, if their likelihoods are wanted
    jacobians: Floats = field(default_factory=lambda: np.empty(0))
    notes: list[str] = field(default_factory=list)

    @cached_property
    def variables(self) -> list[Variable]:
        return named_variables(self.layout, self.names)

    @property
    def nbytes(self) -> int:
        draws, warmup = sum(map(len, self.draws)), sum(map(len, self.warmup))
        parameters = (draws + warmup) * (self.layout.weight_count + self.layout.sigma_count)
        inputs = 0 if self.cases is None else self.cases.inputs.size
        return 8 * (parameters + inputs + draws * len(self.jacobians))

    def log_likelihoods(self, rows: Selection) -> Iterator[Floats]:
        """Blocks of draws by cases, in the targets' own units, times any weights."""
        assert self.predictor is not None
        for block in self.predictor.blocks(NetworkPool([rows])):
            yield (block.log_probabilities + self.jacobians) * self.predictor.cases.multiplicities


def plan_export(
    log: Log,
    span: IterationRange | None,
    chain: int | None,
    likelihood: bool,
    precision: str | None,
) -> Export:
    """Choose the draws, the warm-up and the cases to export, without yet reading the draws."""
    pool = result_pool(log, span, chain)
    if not (chains := without_warmup(pool)):
        place = "yet" if span is None else "in the range"
        raise UserError(
            f"{log.name_of(chain)} has no draws after its warm-up {place}; run net-mc for longer"
        )
    export = Export(pool.layout, load_names(log, pool.layout), equal_ends(chains))
    if (length := len(export.draws[0])) < max(map(len, chains)):
        export.notes.append(f"The chains differ in length, so each gives its last {length} draws.")
    if not all(rows.read("sampler", 0).all() for rows in chains):
        export.notes.append("Not all these networks were sampled, and ArviZ takes them for draws.")
    if any(rows.log_weights().any() for rows in chains):
        export.notes.append("ArviZ ignores the annealing runs' weights, sample_stats.log_weight.")
    if caveat := heating_caveat(chains):
        export.notes.append(caveat)

    numbers = {rows.chain_number for rows in chains}
    in_range = every_row(log) if span is None else select(log, span)
    warming = [
        rows[rows.read("warmup", 0) != 0] for rows in in_range if rows.chain_number in numbers
    ]
    if all(map(len, warming)):
        export.warmup = equal_ends(warming)
    _add_cases(export, log, likelihood, precision)
    return export


def _add_cases(export: Export, log: Log, likelihood: bool, precision: str | None) -> None:
    """Add the training cases that have a target and, if wanted, their predictor."""
    spec, raw = load_data_spec(log), load_raw_cases(log, "train")
    if spec is not None and raw is not None and raw.targets is not None:
        check_data(export.layout, spec)
        if len(known := np.flatnonzero(~np.isnan(raw.targets).all(axis=1))):
            export.cases, export.case_numbers = raw.take(known), known + 1
    if not likelihood:
        return
    if spec is None or export.cases is None or export.layout.model is None:
        lacking = "training cases" if export.cases is None else "data model"
        export.notes.append(f"{log.path} has no {lacking}, so there is no log likelihood.")
        return
    cases = transformed(export.cases, spec)
    export.predictor = Predictor(export.layout, cases, precision)
    export.jacobians = log_jacobians(export.predictor, spec.target_transforms)


def sample_statistics(chains: Sequence[Selection]) -> dict[str, np.ndarray]:
    """Every number that these rows record, as chains by draws, under ArviZ's name if it has one."""
    columns = chains[0].log.columns
    found = {
        ARVIZ_NAMES.get(name, name): np.stack([rows.read(name) for rows in chains])
        for name, column in columns.items()
        if column.shape == () and name not in BOOKKEEPING
    }
    found = {name: values for name, values in found.items() if not np.isnan(values).all()}
    if "rejection_rate" in found:
        found["acceptance_rate"] = 1 - found.pop("rejection_rate")
    if "nonfinite" in found:
        found["diverging"] = found["nonfinite"] > 0
    return found
