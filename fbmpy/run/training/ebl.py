"""ebl-train's job: restarts run side by side, and their cycles join the log in order."""

import json
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Observations
from fbmpy.engines.precision import resolve_precision
from fbmpy.errors import UserError, note
from fbmpy.log import Chain, Log, LogWriter, Row
from fbmpy.net.layout import Layout
from fbmpy.net.priors import draw_weights
from fbmpy.run.jobs import run_tasks
from fbmpy.run.stored.network import load_layout, load_likelihood
from fbmpy.run.stored.seeds import iteration_generator, load_seed
from fbmpy.run.training.appender import Appender
from fbmpy.run.training.cases import load_plain_training
from fbmpy.spec.ebl import EblSpec
from fbmpy.train.data_term import DataTerm
from fbmpy.train.ebl import Learner
from fbmpy.train.ebl_rows import cycle_columns, stored_state
from fbmpy.train.ebl_state import State
from fbmpy.train.hessian import Hessian
from fbmpy.train.objective import choose_objective

MAX_WEIGHTS = 4000  # the Hessian and its eigenvectors then take most of a gigabyte
MAX_NUMBERS_PER_CASE = 60_000_000  # in the Hessian's working arrays


class _Pause(NamedTuple):
    """A task's latest cycle in this worker. Keeping what follows it saves a Hessian."""

    cycle: int
    following: State


@dataclass(frozen=True, eq=False)
class EblWork:
    """The restarts of one run."""

    layout: Layout
    data: Observations
    spec: EblSpec
    seed: int
    precision: str
    _paused: dict[int, _Pause] = field(default_factory=dict, init=False)  # by task

    def key(self) -> int:
        """Marks the run's rows. Other settings, model or seed make another run."""
        model = self.layout.model.to_json() if self.layout.model else None
        described = json.dumps([self.spec.to_json(), model, self.seed])
        return zlib.crc32(described.encode()) + 1  # other trainers' rows read as 0

    def rows(self, task: int, last: Row | None, threads: int) -> Iterator[Row]:
        """A row for each further cycle of a restart. Its last is marked as a member."""
        if last is not None and last["member"]:
            return
        layout, objective = self.layout, choose_objective(self.layout, self.spec.error)
        term = DataTerm(
            layout,
            self.data,
            objective.loss,
            self.spec.count,
            self.precision,
            threads,
            self._pinned(),
        )
        learner = Learner(term, self.spec)
        done = 0 if last is None else int(last["cycle"])
        if last is None:
            state = learner.start(iteration_generator(self.seed, task, 0))
        elif task in self._paused and self._paused[task].cycle == done:
            state = self._paused[task].following
        else:
            state = learner.assess(done, stored_state(layout, last)).following
        for number in range(done + 1, self.spec.cycles + 1):
            started = time.process_time()
            cycle = learner.assess(number, learner.train(state))
            state = cycle.following
            self._paused[task] = _Pause(number, state)
            yield cycle_columns(term, cycle) | {
                "ebl_run": self.key(),
                "restart": task,
                "member": int(cycle.converged or number == self.spec.cycles),
                "epochs": number * self.spec.epochs,
                "train_error": cycle.misfit.loss / len(self.data.inputs),
                "logistic_outputs": int(objective.logistic_outputs),
                "cpu_seconds": time.process_time() - started,
            }
            if cycle.converged:
                break
        self._paused.pop(task, None)

    def _pinned(self) -> Floats | None:
        """The same in every restart, so that their evidence is for the same model."""
        layout, generator = self.layout, iteration_generator(self.seed, 0, -1)
        if not layout.is_pinned.any():
            return None
        return draw_weights(layout, layout.sigma_width, generator)[layout.is_pinned]


@dataclass(frozen=True)
class Outcome:
    finished: list[Row]  # each restart's last cycle
    best: Row  # the log's last iteration


def train_ebl(
    path: str,
    settings: dict[str, Any],
    restarts: int | None = None,
    *,
    precision: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Outcome:
    """Start or resume a run. `settings` holds the fields of an `EblSpec` that the user gave."""
    with LogWriter(path) as writer:
        spec, restarts = _settings(writer.log, settings, restarts)
        work = _load_work(writer.log, spec, resolve_precision(precision))
        key = work.key()
        starts = _unfinished(writer.log.chains[0], key, restarts)
        stored = {"settings": spec.to_json(), "restarts": restarts, "key": key}
        if any(starts.values()) or len(starts) < restarts:
            done = f"{restarts - len(starts)} of {restarts} restarts are finished"
            note(f"Continuing the run with {' '.join(spec.words())}; {done}.")
        if writer.log.spec("ebl") != stored:
            writer.set_spec("ebl", stored)

        appender = Appender(writer)
        appender.planned = len(starts) * spec.cycles + 1
        run_tasks(
            work,
            starts,
            appender.append,
            writer,
            jobs=jobs,
            scheduler=scheduler,
            ordered=True,
            progress=("cycles", len(starts) * spec.cycles),
        )
        chain = writer.log.chains[0]
        places = _places(chain, key)
        finished = [chain.row(int(place)) for place in places[chain.read("member", places) == 1]]
        best, last = max(finished, key=lambda row: _merit(spec, row)), chain.row(-1)
        if last["ebl_run"] != key or not np.array_equal(last["weights"], best["weights"]):
            # Not a member again, or a committee would count it twice.
            appender.append(0, best | {"member": 0, "cpu_seconds": 0.0})
        return Outcome(finished, best | {"iteration": appender.iteration})


def _settings(log: Log, given: dict[str, Any], restarts: int | None) -> tuple[EblSpec, int]:
    """What is not given comes from an interrupted run, if there is one, or from the defaults."""
    stored = log.spec("ebl")
    if stored and _unfinished(log.chains[0], stored["key"], stored["restarts"]):
        interrupted = EblSpec.from_json(stored["settings"])
        if replace(interrupted, **given) == interrupted:
            return interrupted, restarts or stored["restarts"]
    return EblSpec(**given), restarts or 1


def _load_work(log: Log, spec: EblSpec, precision: str) -> EblWork:
    if not (likelihood := load_likelihood(log)).has_derivatives:
        raise UserError(
            f"EBL needs one output for each target, so it cannot fit a {likelihood.word} model; "
            "use net-mc, net-gd or aleco-train"
        )
    check_size(load_layout(log), spec)
    layout, cases = load_plain_training(log)
    choose_objective(layout, spec.error)  # refuses now, not in a worker
    return EblWork(layout, layout.observe(cases), spec, load_seed(log), precision)


def _places(chain: Chain, key: int) -> Integers:
    """The positions of a run's rows."""
    return np.flatnonzero(chain.read("ebl_run") == key if "ebl_run" in chain.names else [])


def _unfinished(chain: Chain, key: int, restarts: int) -> dict[int, Row | None]:
    """The restarts still to run, each with its last cycle if it has begun."""
    places = _places(chain, key)
    if not len(places):
        return dict.fromkeys(range(restarts))
    owners = chain.read("restart", places)
    finished = set(owners[chain.read("member", places) == 1].tolist())
    latest = dict(zip(owners.tolist(), places.tolist(), strict=True))
    return {
        restart: chain.row(latest[restart]) if restart in latest else None
        for restart in range(restarts)
        if restart not in finished
    }


def _merit(spec: EblSpec, row: Row) -> float:
    """Without a prior there is no evidence, and the training error must do."""
    return float(-row["train_error"] if spec.method == "none" else row["evidence"])


def check_size(layout: Layout, spec: EblSpec) -> None:
    """Refuse a network that cannot be trained in bounded memory."""
    weights = layout.weight_count
    if layout.is_pinned.all():
        raise UserError("the network has no weights to train")
    if spec.method == "none":
        return
    if weights > MAX_WEIGHTS:
        raise UserError(
            f"the Hessian of {weights} weights would not fit in memory; the limit is "
            f"{MAX_WEIGHTS} weights (net-mc and --method none need no Hessian)"
        )
    if layout.net.tables:
        raise UserError("EBL cannot train embeddings")
    if (numbers := Hessian(layout).numbers_per_case) > MAX_NUMBERS_PER_CASE:
        raise UserError(
            f"the Hessian would not fit in memory: with so many units it needs {numbers:,} "
            f"numbers for each case, and the limit is {MAX_NUMBERS_PER_CASE:,}"
        )
