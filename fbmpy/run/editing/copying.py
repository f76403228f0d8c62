"""Copy iterations to a new log, or to the end of another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fbmpy.arrays import Integers
from fbmpy.errors import UserError, note
from fbmpy.log import Block, Chain, Log, LogWriter, Row, copy_log
from fbmpy.log.format import MAX_ITERATION
from fbmpy.log.reader import History
from fbmpy.net.priors import fixed_sigmas
from fbmpy.run.editing.salvage import MARKS, Losses, find_losses, sound_positions
from fbmpy.run.stored.cases import load_data_spec
from fbmpy.run.stored.network import load_layout
from fbmpy.spec.ranges import IterationRange
from fbmpy.spec.record_types import IgnoredTypes
from fbmpy.spec.transform import IDENTITY

# The stored arrays and the rows' sizes depend on these, so a copy always has the newest.
STRUCTURAL_SPECS = ("net", "model", "data", "table")


class Numbering(NamedTuple):
    first: int
    step: int

    def iterations(self, count: int) -> Integers:
        if self.first + self.step * (count - 1) > MAX_ITERATION:
            raise UserError(f"the new iteration numbers would pass the limit of {MAX_ITERATION}")
        return self.first + self.step * np.arange(count)


@dataclass(frozen=True, eq=False)
class Renumbered:
    """Some rows of a chain, and the iteration numbers that their copies get."""

    chain: Chain
    positions: Integers
    numbers: Integers

    def blocks(self, names: Sequence[str] = ()) -> Iterator[Block]:
        """The named columns, or else all."""
        done = 0
        for block in self.chain.blocks(self.positions, names):
            rows = len(block["iteration"])
            yield block | {"iteration": self.numbers[done : done + rows]}
            done += rows

    def old_numbers(self) -> Integers:
        return self.chain.read("iteration", self.positions)


class _Appendix(NamedTuple):
    target: int  # the chain that the rows join
    rows: Renumbered
    inherited: Row  # the target's own values for what is left out
    replaces_last: bool


def copy_iterations(
    log: Log,
    wanted: IterationRange | None,
    path: str,
    numbering: Numbering | None,
    ignored: IgnoredTypes,
    chain_number: int | None = None,
) -> None:
    """Make a new log of a range of iterations or, with no range, of the specifications alone.

    From a log that is open for salvaging, what is damaged is left out.
    """
    if not ignored.keeps_spec("net"):
        raise UserError("a log needs its network, so types A, F and P cannot be left out")
    losses = find_losses(log) if log.salvaging else Losses()
    if losses.data:
        ignored = IgnoredTypes(ignored.letters | {"D"})
    chains = log.chosen_chains(chain_number)
    picks: dict[int, Renumbered] = {}
    for chain in chains:
        if wanted and len(chain) and len(positions := _select(log, chain, wanted, ignored)):
            old = chain.read("iteration", positions)
            new = numbering.iterations(len(old)) if numbering else old
            picks[chain.index] = Renumbered(chain, positions, new)
    if picks and (needed := sorted(ignored.letters & set("WSMV"))):
        raise UserError(f"iterations cannot be copied without type {needed[0]}")
    if wanted and not picks:
        source = log.name_of(chain_number)
        note(f"{source} has no iterations in that range, so only specifications are copied")

    furthest = max(picks.values(), key=lambda rows: rows.old_numbers()[-1], default=None)
    specs = _copied_specs(log, furthest, ignored, losses)
    if not picks:
        copy_log(log, path, specs, {}, 0, [()], losses.arrays)
        return
    columns = {name: it for name, it in log.columns.items() if ignored.keeps_column(name)}
    room = max(len(rows.numbers) for rows in picks.values())
    blocks = [picks[it.index].blocks([*columns]) if it.index in picks else () for it in chains]
    copy_log(log, path, specs, columns, room, blocks, losses.arrays)


def _copied_specs(
    log: Log, furthest: Renumbered | None, ignored: IgnoredTypes, losses: Losses
) -> dict[str, History]:
    """Their iterations are numbered as in the chain that goes furthest."""
    old = new = np.empty(0, np.int64)
    if furthest is not None:
        old, new = furthest.old_numbers(), furthest.numbers
    specs = {}
    for name in filter(ignored.keeps_spec, log.stored_specs):
        if name not in losses.specs and (history := _history(log, name, old, new)):
            specs[name] = history
    specs |= {name: [(-1, MARKS[name])] for name in losses.specs & MARKS.keys()}
    if "data" in log.stored_specs and "data" not in specs:
        specs["dropped_data"] = [(-1, {"transformed": _may_transform(log)})]
    return specs


def append_iterations(
    log: Log,
    wanted: IterationRange | None,
    writer: LogWriter,
    first: int | None,
    overlap: bool,
    ignored: IgnoredTypes,
    chain_number: int | None = None,
) -> None:
    """Append each chain's range, by default its last row, to the same chain of the writer's log.

    Numbers run on from `first`, or else from the chain's last iteration (if `overlap`) or the next.
    """
    kept = list(filter(ignored.keeps_column, log.columns))
    plans: list[_Appendix] = []  # all is checked before anything is written
    for target, chain in enumerate(log.chosen_chains(chain_number)):
        positions = _select(log, chain, wanted, ignored)
        if len(positions) == 0:
            continue
        last = writer.log.last_row(target)
        end = last["iteration"] if last else -1
        start = max(0, end if overlap else end + 1) if first is None else first
        if start < end:
            raise UserError(f"index {start} is before iteration {end}, the last in {writer.path}")
        rows = Renumbered(chain, positions, Numbering(start, 1).iterations(len(positions)))
        inherited = _inherited(log, writer.log, last, ignored)
        like = {name: log.columns[name].blank(1)[0] for name in kept} | inherited
        writer.reserve(target, len(positions), like)
        plans.append(_Appendix(target, rows, inherited, replaces_last=start == end))
    if not plans:
        source = log.name_of(chain_number)
        note(f"{source} has no iterations{' in that range' * bool(wanted)}, so none is appended")
    for plan in plans:
        _append(writer, plan, kept)


def _append(writer: LogWriter, plan: _Appendix, names: Sequence[str]) -> None:
    for place, block in enumerate(plan.rows.blocks(names)):
        rows = len(block["iteration"])
        for name, value in plan.inherited.items():
            block[name] = np.broadcast_to(value, (rows, *np.shape(value)))
        if place == 0 and plan.replaces_last:
            writer.replace_last(plan.target, {name: values[0] for name, values in block.items()})
            block = {name: values[1:] for name, values in block.items()}
        writer.extend(plan.target, block)


def _select(
    log: Log, chain: Chain, wanted: IterationRange | None, ignored: IgnoredTypes
) -> Integers:
    """The positions of the range, or else of the last row."""
    usable = sound_positions(log, chain, ignored) if log.salvaging else np.arange(len(chain))
    if wanted is None:
        return usable[-1:]
    rows = usable if log.salvaging else slice(None)
    timed = wanted.by_time and "cpu_seconds" in chain.names
    seconds = chain.read("cpu_seconds", rows) if timed else None
    return usable[wanted.select(chain.read("iteration", rows), seconds)]


def _may_transform(log: Log) -> bool:
    data = load_data_spec(log) if log.stored_specs["data"].is_sound() else None
    if data is None:
        return True
    return bool({*data.input_transforms, *data.target_transforms} - {IDENTITY}) or data.exposed


def _has_same_posterior(source: Log, target: Log) -> bool:
    """A damaged specification is taken to be the target's, as the user was told to make it."""
    lost = {name for name, it in source.stored_specs.items() if not it.is_sound()}
    compared = set(STRUCTURAL_SPECS) - (lost if source.salvaging else set())
    return all(source.spec(name) == target.spec(name) for name in compared)


def _history(log: Log, name: str, old: Integers, new: Integers) -> History:
    """The specifications set up to the last copied iteration, under the new numbers."""
    end = old[-1] if len(old) else -1
    history = []
    for iteration, value in log.spec_history(name):
        if iteration <= end or name in STRUCTURAL_SPECS:
            before = int(np.searchsorted(old, iteration, side="right"))
            history.append((int(new[before - 1]) if before else -1, value))
    return history


def _inherited(source: Log, target: Log, last: Row | None, ignored: IgnoredTypes) -> Row:
    """The target's own values for what is left out. What is not must suit its network."""
    layout = load_layout(target)
    own = last or {"sigmas": fixed_sigmas(layout)}
    sizes = {"weights": layout.weight_count, "sigmas": layout.sigma_count}
    for name, size in sizes.items():
        if not ignored.keeps_column(name):
            if name not in own:
                raise UserError(f"-W needs weights in {target.path}, which has no iterations")
        elif (found := source.columns[name].shape[0]) != size:
            hint = "; -S leaves the sigmas out" if name == "sigmas" else ""
            raise UserError(
                f"the network in {source.path} has {found} {name}, "
                f"but the one in {target.path} has {size}{hint}"
            )
    names = own.keys() & {*sizes, "logistic_outputs"}
    inherited = {name: own[name] for name in names if not ignored.keeps_column(name)}
    if "sampler" in source.columns and not _has_same_posterior(source, target):
        inherited["sampler"] = 0  # of another posterior, these are only places to start from
    return inherited
