"""Copy iterations to a new log, or to the end of another."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fbmpy.arrays import Integers
from fbmpy.errors import UserError, note
from fbmpy.log import Block, Chain, Log, LogWriter, Row, copy_log
from fbmpy.log.format import MAX_ITERATION
from fbmpy.log.reader import History
from fbmpy.net.priors import fixed_sigmas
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


def copy_iterations(
    log: Log,
    wanted: IterationRange | None,
    path: str,
    numbering: Numbering | None,
    ignored: IgnoredTypes,
    chain_number: int | None = None,
) -> None:
    """Make a new log of a range of iterations or, with no range, of the specifications alone."""
    if not ignored.keeps_spec("net"):
        raise UserError("a log needs its network, so types A, F and P cannot be left out")
    chains = log.chosen_chains(chain_number)
    picks = [(chain, _select(chain, wanted)) for chain in chains if wanted and len(chain)]
    picks = [(chain, positions) for chain, positions in picks if len(positions)]
    if picks and (needed := sorted(ignored.letters & set("WSMV"))):
        raise UserError(f"iterations cannot be copied without type {needed[0]}")
    if wanted and not picks:
        source = log.name_of(chain_number)
        note(f"{source} has no iterations in that range, so only specifications are copied")

    old = {chain.index: chain.read("iteration", positions) for chain, positions in picks}
    new = {key: numbering.iterations(len(it)) if numbering else it for key, it in old.items()}
    blocks = {
        chain.index: _renumbered(chain, positions, new[chain.index], ignored)
        for chain, positions in picks
    }
    nothing = np.empty(0, np.int64)
    longest = max(old, key=lambda key: old[key][-1], default=0)
    specs = {
        name: history
        for name in filter(ignored.keeps_spec, log.stored_specs)
        if (history := _history(log, name, old.get(longest, nothing), new.get(longest, nothing)))
    }
    if (data := load_data_spec(log)) and "data" not in specs:
        transformed = {*data.input_transforms, *data.target_transforms} - {IDENTITY}
        specs["dropped_data"] = [(-1, {"transformed": bool(transformed) or data.exposed})]
    columns = {name: it for name, it in log.columns.items() if picks and ignored.keeps_column(name)}
    room = max(map(len, new.values()), default=0)
    rows = [blocks.get(chain.index, ()) for chain in (chains if picks else chains[:1])]
    copy_log(log, path, specs, columns, room, rows)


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
    plans = []  # all is checked before anything is written
    for target, chain in enumerate(log.chosen_chains(chain_number)):
        positions = _select(chain, wanted) if wanted else np.arange(len(chain))[-1:]
        if len(positions) == 0:
            continue
        present = writer.log.chains[target : target + 1]
        last = present[0].row(-1) if present and len(present[0]) else None
        end = last["iteration"] if last else -1
        start = max(0, end if overlap else end + 1) if first is None else first
        if start < end:
            raise UserError(f"index {start} is before iteration {end}, the last in {writer.path}")
        numbers = Numbering(start, 1).iterations(len(positions))
        inherited = _inherited(log, writer.log, last, ignored)
        like = {k: v for k, v in chain.row(0).items() if ignored.keeps_column(k)} | inherited
        writer.reserve(target, len(positions), like)
        plans.append((target, end, inherited, _renumbered(chain, positions, numbers, ignored)))
    if not plans:
        source = log.name_of(chain_number)
        note(f"{source} has no iterations{' in that range' * bool(wanted)}, so none is appended")
    for target, end, inherited, blocks in plans:
        for block in blocks:
            rows = len(block["iteration"])
            for name, value in inherited.items():
                block[name] = np.broadcast_to(value, (rows, *np.shape(value)))
            if block["iteration"][0] == end:
                writer.replace_last(target, {name: values[0] for name, values in block.items()})
                block = {name: values[1:] for name, values in block.items()}
            writer.extend(target, block)


def _select(chain: Chain, wanted: IterationRange) -> Integers:
    timed = wanted.by_time and "cpu_seconds" in chain.names
    return wanted.select(chain.read("iteration"), chain.read("cpu_seconds") if timed else None)


def _renumbered(
    chain: Chain, positions: Integers, numbers: Integers, ignored: IgnoredTypes
) -> Iterator[Block]:
    done = 0
    for block in chain.blocks(positions):
        rows = len(block["iteration"])
        kept = {name: values for name, values in block.items() if ignored.keeps_column(name)}
        yield kept | {"iteration": numbers[done : done + rows]}
        done += rows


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
    if "sampler" in source.columns and any(
        source.spec(name) != target.spec(name) for name in STRUCTURAL_SPECS
    ):
        inherited["sampler"] = 0  # of another posterior, these are only places to start from
    return inherited
