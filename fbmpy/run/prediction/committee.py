"""committee's job: find the members in logs, rank them, and score them on test cases."""

import itertools
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.errors import UserError, note
from fbmpy.log import Log
from fbmpy.net import transforms
from fbmpy.predict.committee import CommitteeScores, Scorer, score_committee
from fbmpy.predict.outputs import Predictor
from fbmpy.run.stored.cases import check_same_transforms, load_cases, load_data_spec, read_cases
from fbmpy.run.stored.network import check_data
from fbmpy.run.stored.selection import NetworkPool, Selection, candidates
from fbmpy.spec.ranges import LogRange


class StoredRank(NamedTuple):
    column: str
    sign: int  # that puts the best first
    trainer: str  # that stores it


STORED_RANKS = {
    "validation": StoredRank("validation_error", 1, "aleco-train --validation"),
    "evidence": StoredRank("evidence", -1, "ebl-train"),
}


class Member(NamedTuple):
    log: str
    chain: int
    iteration: int


@dataclass(frozen=True)
class Committee:
    rank: str
    candidates: int
    members: list[Member]  # in order of joining
    cases: int
    scores: CommitteeScores


def form_committee(
    sources: Sequence[LogRange],
    test_words: Sequence[str] = (),
    rank: str = "none",
    size: int | None = None,
    curve: bool = False,
    chain: int | None = None,
    precision: str | None = None,
) -> Committee:
    """The test cases are those of the first log, unless `test_words` names others."""
    with ExitStack() as stack:
        logs = {path: stack.enter_context(Log(path)) for path in dict(sources)}
        found = [rows for path, span in sources for rows in candidates(logs[path], span, chain)]
        pool = NetworkPool(found)
        test = read_cases(pool.log, test_words) if test_words else load_cases(pool.log, "test")
        scorer = _scorer(pool, test, precision)
        if size is not None and size > len(pool):
            note(f"There are only {len(pool)} networks for a committee of {size}.")
        order = np.argsort(_demerits(pool, rank, scorer), kind="stable")
        chosen = _in_order(found, order[:size])
        members = [
            Member(rows.log.path, rows.chain_number, iteration)
            for rows in chosen
            for iteration in rows.read("iteration").tolist()
        ]
        scores = score_committee(scorer, NetworkPool(chosen), curve)
        return Committee(rank, len(pool), members, len(scorer.known), scores)


def _scorer(pool: NetworkPool, cases: Cases | None, precision: str | None) -> Scorer:
    """For these test cases, once they are known to suit the networks."""
    spec = load_data_spec(pool.log)
    if spec is None or cases is None or cases.targets is None:
        raise UserError(
            f"no test cases with targets; give {pool.log.path} some with data-spec, "
            "or end with: / INPUTS TARGETS"
        )
    check_data(pool.layout, spec)
    check_same_transforms(rows.log for rows in pool.selections)
    predictor = Predictor(pool.layout, cases, precision)
    scorer = Scorer(predictor, partial(transforms.invert, spec.target_transforms))
    if not scorer.known.any():
        raise UserError("no case has a known, uncensored target")
    return scorer


def _demerits(pool: NetworkPool, rank: str, test: Scorer) -> Floats:
    """For each network, a number that is lowest for the best."""
    if rank == "none":
        return np.zeros(len(pool))
    if rank == "test":
        return _scored_demerits(pool, test)
    if rank == "train":
        errors = np.concatenate([rows.read("train_error", np.nan) for rows in pool.selections])
        if not np.isnan(errors).any():
            return errors
        train = load_cases(pool.log, "train")  # a sampler's draws store no error
        return _scored_demerits(pool, _scorer(pool, train, test.predictor.precision))
    return np.concatenate([_stored_demerits(rows, rank) for rows in pool.selections])


def _stored_demerits(rows: Selection, rank: str) -> Floats:
    stored = STORED_RANKS[rank]
    values = rows.read(stored.column, np.nan)
    if np.isnan(values).any():
        iteration = rows[np.isnan(values)].read("iteration")[0]
        raise UserError(
            f"--rank {rank} needs networks from {stored.trainer}; "
            f"iteration {iteration} of {rows.log.path} has no {stored.column.replace('_', ' ')}"
        )
    return stored.sign * values


def _scored_demerits(pool: NetworkPool, scorer: Scorer) -> Floats:
    scores = np.array([scorer.score(means) for means in scorer.predictions(pool)])
    return -scores if scorer.classifies else scores


def _in_order(selections: list[Selection], order: np.ndarray) -> list[Selection]:
    """The rows that `order` picks, counting through all the selections."""
    starts = np.cumsum([0, *map(len, selections)])

    def owner(place: int) -> int:
        return int(np.searchsorted(starts, place, side="right")) - 1

    runs = itertools.groupby(order, owner)
    return [selections[index][np.array(list(run)) - starts[index]] for index, run in runs]
