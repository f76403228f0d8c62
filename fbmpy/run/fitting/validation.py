"""The result of net-fit's cross-validation, as the log keeps it."""

from dataclasses import asdict, dataclass

import numpy as np

from fbmpy.log import Log, LogWriter
from fbmpy.log.format import HELD_OUT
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


def store_validation(writer: LogWriter, result: Validation, sample: Assessment) -> None:
    arrays = {
        "actual": sample.actual,
        "guesses": sample.guesses,
        "intervals": sample.intervals,
        "lifetimes": sample.lifetimes,
        "ranks": None if sample.ranks is None else np.array(sample.ranks),
    }
    stored = with_nulls(asdict(result)) | {"by_median": sample.by_median}
    writer.set_spec("cv", stored, {HELD_OUT + name: values for name, values in arrays.items()})


def load_validation(log: Log) -> Validation | None:
    """An undefined score is None."""
    stored = log.spec("cv")
    if stored is None:
        return None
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
        total=stored["scores"]["cases"],
    )
