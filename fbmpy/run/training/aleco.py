"""aleco-train's job: one network's epochs, or a committee's members side by side."""

import time
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.engines.precision import resolve_precision
from fbmpy.errors import UserError, note
from fbmpy.log import Log, LogWriter, Row
from fbmpy.net.layout import Layout
from fbmpy.run.jobs import run_tasks
from fbmpy.run.stored.cases import read_cases
from fbmpy.run.stored.network import load_layout, load_row
from fbmpy.run.stored.seeds import iteration_generator, load_seed
from fbmpy.run.stored.selection import every_row
from fbmpy.run.training.appender import Appender
from fbmpy.run.training.cases import load_plain_training
from fbmpy.spec.aleco import AlecoSpec
from fbmpy.spec.numbers import is_whole
from fbmpy.train.aleco import AlecoTrainer, Epoch, check_settings, random_weights

ONE_NETWORK = 0  # its task; a member's task is its iteration, which is never 0


@dataclass(frozen=True, eq=False)
class AlecoWork:
    """The `Work` of aleco-train."""

    layout: Layout
    spec: AlecoSpec
    train: Cases
    validation: Cases | None
    start: Floats | None  # random if None
    seed: int
    precision: str
    _trainers: dict[int, AlecoTrainer] = field(default_factory=dict)  # by number of threads

    def rows(self, task: int, last: Row | None, threads: int) -> Iterator[Row]:
        """A row for each kept epoch of the one network, or for a member's last epoch alone."""
        member = task != ONE_NETWORK
        if member and last is not None:
            return
        trainer, clock = self._trainer(threads), time.process_time()
        start, start_checksum = self._start(task, last), _checksum(self.start)
        epochs: Iterable[Epoch] = trainer.kept_epochs(
            start, lambda n: iteration_generator(self.seed, task, -1 - n), skip=member
        )
        if member:
            epochs = deque(epochs, maxlen=1) or [start]
        for epoch in epochs:
            row: Row = {
                "weights": epoch.weights,
                "sigmas": trainer.sigmas(epoch.weights),
                "epochs": epoch.number,
                "train_error": trainer.train_error(epoch.weights),
                "validation_error": epoch.validation_error,
                "logistic_outputs": int(trainer.objective.logistic_outputs),
                "cpu_seconds": time.process_time() - clock,
            }
            resuming = {"last_step": epoch.step, "start_checksum": start_checksum}
            yield row | ({"member": 1} if member else resuming)
            clock = time.process_time()

    def _trainer(self, threads: int) -> AlecoTrainer:
        if threads not in self._trainers:
            self._trainers[threads] = AlecoTrainer(
                self.layout, self.spec, self.train, self.validation, self.precision, threads
            )
        return self._trainers[threads]

    def _start(self, task: int, last: Row | None) -> Epoch:
        """The epoch to go on from: the last row, the given weights, or random ones."""
        if last is not None and _is_epoch(last):
            return Epoch(int(last["epochs"]), last["weights"], last["last_step"])
        weights = self.start if last is None else last["weights"]
        if weights is None:
            weights = random_weights(self.layout, iteration_generator(self.seed, task, 0))
        return Epoch(0, weights, np.zeros(len(weights)))

    def settings(self) -> dict[str, Any]:
        """What decides the results, besides the log's network and training cases."""
        checked = vars(self.validation).values() if self.validation else ()
        checksums = {
            "validation": _checksum(*checked),
            "start": _checksum(self.start),
        }
        return self.spec.to_json() | checksums | {"seed": self.seed}


def train_aleco(
    path: str,
    spec: AlecoSpec,
    validation: list[str] | None = None,
    members: int | None = None,
    start: str | None = None,
    precision: str | None = None,
    **where: Any,
) -> None:
    """Start or resume a run. `validation` is source words, and `where` is for `run_tasks`."""
    with LogWriter(path) as writer:
        log = writer.log
        layout, cases = load_plain_training(log)
        check_settings(layout, spec)
        work = AlecoWork(
            layout,
            spec,
            cases,
            _read_validation(log, validation) if validation else None,
            _read_start(start, layout) if start else None,
            load_seed(log),
            resolve_precision(precision),
        )
        if members is None:
            _train_one(writer, work, where)
        else:
            _train_members(writer, work, members, where)


def _train_one(writer: LogWriter, work: AlecoWork, where: dict[str, Any]) -> None:
    """Go on from the log's last network, or from --start, and report where it ends."""
    appender, spec, settings = Appender(writer), work.spec, work.settings()
    last, before = appender.last, appender.iteration
    if last is not None and work.start is not None:
        last = last if last.get("start_checksum") == settings["start"] else None
    elif last is not None and not last["weights"][~work.layout.is_pinned].any():
        note("The last network's weights are all zero, so training starts from random ones.")
        last = None
    left = spec.epochs - (int(last["epochs"]) if last and _is_epoch(last) else 0)
    if left <= 0:
        note(f"{writer.path} already has {spec.epochs} epochs.")
        return
    _record(writer, settings, before)
    appender.planned = 0 if work.validation or spec.until_accuracy else left
    starts = {ONE_NETWORK: last}
    run_tasks(work, starts, appender.append, writer, progress=("epochs", left), **where)

    row = appender.last
    if row is None or appender.iteration == before:
        note("No epoch was added: training stops where it started.")
        return
    errors = f"training error {row['train_error']:.4g}"
    errors += f", validation error {row['validation_error']:.4g}" if work.validation else ""
    note(f"Iteration {appender.iteration} is the network after {row['epochs']} epochs: {errors}.")
    if spec.until_accuracy:
        trainer = AlecoTrainer(work.layout, spec, work.train, precision=work.precision)
        if (accuracy := trainer.accuracy(row["weights"])) < spec.until_accuracy:
            note(f"Its accuracy, {accuracy:.4g}, did not reach {spec.until_accuracy:g}.")


def _train_members(writer: LogWriter, work: AlecoWork, members: int, where: dict[str, Any]) -> None:
    """Train those of the members that the log does not yet have with these settings."""
    appender, rows = Appender(writer), every_row(writer.log)[0]
    after = _record(writer, work.settings(), appender.iteration)
    is_member = (rows.read("member", 0) == 1) & (rows.read("ebl_run", 0) == 0)
    finished = rows[is_member].read("iteration", 0)
    done, first = int((finished > after).sum()), appender.iteration + 1
    if done:
        note(f"{writer.path} already has {done} members trained in this way.")
    elif len(finished):
        note(f"The log has members trained in other ways; the new ones start at iteration {first}.")
    if work.start is not None and members > 1 and not (work.spec.subset or work.spec.batch):
        note("Without --subset or --batch, members with the same start are all the same.")
    appender.planned = left = members - done
    if left > 0:
        starts = dict.fromkeys(range(first, first + left))
        progress = "members", left
        run_tasks(work, starts, appender.append, writer, ordered=True, progress=progress, **where)


def _record(writer: LogWriter, settings: dict[str, Any], iteration: int) -> int:
    """Store the settings if they are new, and return the iteration after which they apply."""
    stored = writer.log.spec("aleco")
    if stored and stored["settings"] == settings:
        return int(stored["after"])
    writer.set_spec("aleco", {"settings": settings, "after": iteration})
    return iteration


def _is_epoch(row: Row) -> bool:
    """Whether a row is an epoch of one network, which ALECO-2 can take up with its last step."""
    return "last_step" in row and not np.isnan(row["last_step"]).any()


def _checksum(*arrays: Floats | None) -> int:
    content = b"".join(array.tobytes() for array in arrays if array is not None)
    return zlib.crc32(content)  # 0 if there are none


def _read_validation(log: Log, words: list[str]) -> Cases:
    cases = read_cases(log, words)
    if cases.targets is None or np.isnan(cases.targets).all():
        raise UserError(f"--validation {words[0]} has no case with a known target")
    return cases


def _read_start(word: str, layout: Layout) -> Floats:
    path, _, index = word.rpartition(":")
    numbered = bool(path) and is_whole(index)
    with Log(path if numbered else word) as log:
        other = load_layout(log)
        if other.wiring() != layout.wiring():
            raise UserError(f"--start {word} is a network with other layers or connections")
        if (layout.is_pinned & ~other.is_pinned).any():
            raise UserError(f"--start {word} lacks this network's '!' priors")
        return load_row(log, int(index) if numbered else None)["weights"]
