"""A log's data: loading its copy, and reading other cases in the same way."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases, Observations
from fbmpy.data.fbm.fingerprint import fingerprint
from fbmpy.errors import UserError, note
from fbmpy.log import Log
from fbmpy.net.layout import Layout
from fbmpy.net.transforms import suits_compact, transformed
from fbmpy.run.stored.network import check_data, load_likelihood
from fbmpy.spec.data import DataSpec

Part = Literal["train", "test"]

MOST_SAMPLED, FEWEST_SAMPLED, SAMPLED_VALUES = 50_000, 2000, 2_000_000

_samples: WeakKeyDictionary[Log, dict[Part, "Sample | None"]] = WeakKeyDictionary()
_checked_for_changes: WeakSet[Log] = WeakSet()
_ARRAYS = "inputs", "targets", "case_weights", "exposures"


def load_data_spec(log: Log) -> DataSpec | None:
    """The data specification, with each `@` resolved."""
    stored = log.spec("data")
    return None if stored is None else DataSpec.from_json(stored)


def require_data_spec(log: Log) -> DataSpec:
    spec = load_data_spec(log)
    if spec is None:
        raise UserError(f"{log.path} has no data specification; give one with data-spec")
    return spec


def check_same_transforms(logs: Iterable[Log]) -> None:
    """Networks can be averaged only if they see the first log's cases as its own networks do."""
    first, *others = dict.fromkeys(logs)
    spec = require_data_spec(first)
    for log in others:
        other = load_data_spec(log) or spec
        same_inputs = other.input_transforms == spec.input_transforms
        if not same_inputs or other.target_transforms != spec.target_transforms:
            raise UserError(f"{log.path} and {first.path} transform their data differently")
        if (other.exposed, other.base_rate) != (spec.exposed, spec.base_rate):
            raise UserError(f"{log.path} and {first.path} scale their exposures differently")


def load_cases(log: Log, part: Part) -> Cases | None:
    """The transformed training or test cases, if the log has them."""
    spec, raw = load_data_spec(log), load_raw_cases(log, part)
    return None if spec is None or raw is None else transformed(raw, spec)


def typical_cases(log: Log, most: int) -> Cases | None:
    """So many transformed training cases at most, in random order and each of weight 1."""
    spec, raw = load_data_spec(log), load_sample(log, "train")
    if spec is None or raw is None:
        return None
    rows = raw.cases.typical_rows(most, np.random.default_rng(0))
    return transformed(replace(raw.cases.take(rows), case_weights=None), spec)


class Sample(NamedTuple):
    """Raw cases: all, or of very many, some that are drawn by their weights and so have none."""

    cases: Cases
    rows: Integers  # their places among all
    outcomes: Cases  # all the cases, without their inputs


def load_sample(log: Log, part: Part) -> Sample | None:
    """It is kept while the log is open, and must not be changed."""
    samples = _samples.setdefault(log, {})
    if part not in samples:
        samples[part] = _sample(log, part)
    return samples[part]


def _sample(log: Log, part: Part) -> Sample | None:
    stored = log.stored_arrays.get(f"{part}/inputs")
    most = max(FEWEST_SAMPLED, SAMPLED_VALUES // max(stored.shape[1], 1)) if stored else 0
    if stored is None or stored.shape[0] <= (most := min(most, MOST_SAMPLED)):
        if (raw := load_raw_cases(log, part)) is None:
            return None
        return Sample(raw, np.arange(len(raw)), replace(raw, inputs=raw.inputs[:, :0]))
    _note_changed_files(log)
    others: dict[str, Any] = {name: log.array(f"{part}/{name}") for name in _ARRAYS[1:]}
    outcomes = Cases(np.empty((stored.shape[0], 0)), **others)
    rows = outcomes.typical_rows(most, np.random.default_rng(0))
    cases = replace(outcomes.take(rows), inputs=stored.verified_rows(rows), case_weights=None)
    return Sample(cases, rows, outcomes)


def load_raw_cases(log: Log, part: Part) -> Cases | None:
    """The stored copy as the files had it; after `data-spec -n`, the files themselves."""
    spec = load_data_spec(log)
    if spec is None:
        return None
    if not spec.copied:
        if any(source.is_command for source in spec.all_sources()):
            raise UserError(f"{log.path}: a stored %command is never run; run data-spec again")
        words = spec.train_words if part == "train" else spec.test_words
        return read_raw_cases(log, words) if words else None
    _note_changed_files(log)
    arrays: dict[str, Any] = {name: log.array(f"{part}/{name}") for name in _ARRAYS}
    if arrays["inputs"] is not None:
        return Cases(**arrays)
    if part == "train" and "table" in log.stored_specs and not log.is_exported:
        raise UserError(
            f"{log.path} lost its training cases to damage; net-apply still predicts from it"
        )
    return None


def case_arrays(part: Part, raw: Cases | None) -> dict[str, Floats | None]:
    """What a log stores of cases; None for each array that it should not have."""
    return {f"{part}/{name}": getattr(raw, name, None) for name in _ARRAYS}


def load_observations(log: Log, layout: Layout, may_be_compact: bool = False) -> Observations:
    """The training cases as the likelihood sees them; none if there are none."""
    data_spec, raw = load_data_spec(log), load_raw_cases(log, "train")
    if data_spec is None or raw is None or raw.targets is None or not len(raw):
        return layout.no_observations()
    cases = transformed(raw, data_spec, may_be_compact and suits_compact(data_spec, len(raw)))
    assert cases.targets is not None
    if layout.model is None:
        raise UserError(f"{log.path} has no data model; give one with model-spec")
    check_data(layout, data_spec)
    layout.likelihood.refuse_faults(cases.targets[cases.multiplicities > 0])
    return layout.observe(cases)


def read_cases(log: Log, words: Sequence[str]) -> Cases:
    """Cases from the typed sources `INPUTS [TARGETS]`, with the log's transformations."""
    return transformed(read_raw_cases(log, words), require_data_spec(log))


def read_raw_cases(log: Log, words: Sequence[str]) -> Cases:
    """Cases from typed sources, checked against the log's specification but not transformed."""
    from fbmpy.data.fbm.sources import read_specified

    spec = require_data_spec(log)
    cases = read_specified(spec, words)
    cases.check(spec, load_likelihood(log).faults)
    return cases.raw


def _note_changed_files(log: Log) -> None:
    """Say, once for each log, if a data file no longer matches the stored copy."""
    if log in _checked_for_changes:
        return
    _checked_for_changes.add(log)
    for relative, then in (log.spec("data") or {}).get("files", {}).items():
        path = os.path.normpath(os.path.join(log_folder(log), relative))
        if then and fingerprint(path) not in (then, None):
            note(
                f"{os.path.relpath(path)} has changed since data-spec; "
                f"using the copy stored in {log.path}"
            )


def log_folder(log: Log) -> str:
    """Where the stored paths of data files start, so that they can move with the log."""
    return os.path.dirname(os.path.abspath(log.path))
