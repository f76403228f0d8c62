"""The result of net-fit's cross-validation, as the log keeps it."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from fbmpy.log import Log, LogWriter
from fbmpy.log.format import BY_TARGET, HELD_OUT
from fbmpy.nulls import with_nulls
from fbmpy.predict.scores import Scores
from fbmpy.run.inspection.assessment import Assessment


@dataclass(frozen=True)
class Validation:
    scores: Scores  # of all the held-out rows together
    folds: list[Scores]  # each fold's own numbers
    way: str  # in which the folds were made; see data/training/folds.py
    by: str  # the column that they go by, if any
    unsettled: int  # folds whose predictions had not settled


def store_validations(
    writer: LogWriter, results: dict[str, Validation], samples: list[Assessment]
) -> None:
    """Several targets' are kept by name, and their arrays by number; see `target_log`."""
    stored = [*map(_as_stored, results.values(), samples)]
    if len(stored) == 1:
        return writer.set_spec("cv", *stored[0])
    arrays = {f"{name}.{n}": it for n, (_, own) in enumerate(stored) for name, it in own.items()}
    by_target = {name: spec for name, (spec, _) in zip(results, stored, strict=True)}
    writer.set_spec("cv", {BY_TARGET: by_target}, arrays)


def _as_stored(result: Validation, sample: Assessment) -> tuple[dict[str, Any], dict[str, Any]]:
    arrays = {
        "actual": sample.actual,
        "guesses": sample.guesses,
        "inputs": sample.inputs,
        "intervals": sample.intervals,
        "lifetimes": sample.lifetimes,
        "ranks": None if sample.ranks is None else np.array(sample.ranks),
    }
    stored = with_nulls(asdict(result)) | {"by_median": sample.by_median}
    return stored, {HELD_OUT + name: values for name, values in arrays.items()}


def load_validations(log: Log) -> dict[str, Validation]:
    """By target, where a single one has no name. An undefined score is None."""
    stored = log.spec("cv")
    by_target = stored.get(BY_TARGET, {"": stored}) if stored else {}
    return {name: _from_stored(each) for name, each in by_target.items()}


def _from_stored(stored: dict[str, Any]) -> Validation:
    in_format_1 = "tally" if stored.get("tallied") else "groups" if stored["by"] else "rows"
    way = stored.get("way", in_format_1)
    return Validation(stored["scores"], stored["folds"], way, stored["by"], stored["unsettled"])


def load_held_out(log: Log) -> Assessment | None:
    """A sample of the held-out rows' predictions."""
    stored = log.spec("cv")
    actual, guesses, ranks = (log.array(HELD_OUT + name) for name in ("actual", "guesses", "ranks"))
    if stored is None or actual is None or guesses is None:
        return None
    return Assessment(
        actual,
        guesses,
        log_probability=None,
        by_median=stored["by_median"],
        intervals=log.array(HELD_OUT + "intervals"),
        ranks=None if ranks is None else (ranks[0], ranks[1]),
        lifetimes=log.array(HELD_OUT + "lifetimes"),
        inputs=log.array(HELD_OUT + "inputs"),
        total=stored["scores"]["cases"],
    )
