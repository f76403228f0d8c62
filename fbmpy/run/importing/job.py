"""log-import's job: read one of FBM's logs through once to check it, and again to copy it."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from fbmpy.arrays import Integers
from fbmpy.errors import UserError
from fbmpy.log import Block, Chain, Log, LogWriter, Row
from fbmpy.run.importing.matching import SINGLE, check_same_schedule, check_same_specs
from fbmpy.run.importing.records import SPECIFICATIONS, Entry, FbmLog
from fbmpy.run.importing.rows import Form, RowReader, milliseconds
from fbmpy.run.importing.specs import FbmSpecs, read_specs
from fbmpy.run.stored.network import load_layout
from fbmpy.run.stored.recipes import load_schedule
from fbmpy.samplers.operations import OperationSampler
from fbmpy.spec.ranges import IterationRange

EVERYTHING = IterationRange(low=0)
NETWORK = "weights", "sigmas"


@dataclass
class Survey:
    """What the first reading finds."""

    iterations: array = field(default_factory=lambda: array("q"))  # those with a whole network
    milliseconds: array = field(default_factory=lambda: array("q"))
    forms: dict[Form, Entry] = field(default_factory=dict)  # the first entry of each
    shared: Entry | None = None  # the one with the number of our chain's last row
    last: Entry | None = None
    before_last: Entry | None = None
    halves: int = 0  # iterations with only weights, or only sigmas
    has_operations: bool = False
    latest_sampled: bool = False  # whether net-mc made the latest iteration that has statistics
    lost_statistics: int | None = None  # a sampled iteration that was cut off before those


def load_specs(source: FbmLog) -> FbmSpecs:
    entry = next(source.entries(SPECIFICATIONS), Entry(SPECIFICATIONS, {}))
    if source.cut_bytes:
        raise UserError(f"{source.path} is cut off before its first iteration")
    return read_specs(source.path, entry.contents)


@np.errstate(invalid="ignore")  # widening a damaged number can signal
def import_iterations(
    source: FbmLog, wanted: IterationRange | None, writer: LogWriter, chain: int
) -> list[str]:
    """Append them all, or raise and change nothing. Returns what the user should know."""
    log, wanted, specs = writer.log, wanted or EVERYTHING, load_specs(source)
    if chain > len(log.chains):
        raise UserError(f"the next new chain of {log.path} is {len(log.chains)}, not {chain}")
    notes = check_same_specs(source.path, specs, log)
    betas = schedule.inverse_temperatures if (schedule := load_schedule(log)) else []
    reader = RowReader(source.path, specs, load_layout(log), betas)
    last = log.last_row(chain)
    survey = _survey(source, reader, wanted, last["iteration"] if last else None)
    if any("b" in form.kinds for form in survey.forms):
        check_same_schedule(source.path, specs, log)
    if specs.data is None and log.spec("data") and any(form.sampled for form in survey.forms):
        raise UserError(f"{source.path} was sampled without data, but {log.path} has some")
    notes += _settle_the_end(source, survey)

    numbers = np.frombuffer(survey.iterations, np.int64)
    numbers = numbers[wanted.select(numbers, np.frombuffer(survey.milliseconds, np.int64) / 1000)]
    numbers, remarks = _without_held(source, reader, survey, numbers, log, chain)
    notes += remarks
    shift = 0
    if last and len(numbers) and numbers[0] <= last["iteration"]:
        shift = last["iteration"] + 1 - int(numbers[0])
        notes.append(f"{log.path} had other iterations, so the numbers are raised by {shift}")
    if not len(numbers):
        where = " in that range" * (wanted is not EVERYTHING)
        return [*notes, f"{source.path} has no new iterations{where}, so none is appended"]

    like: Row = {}  # with every column that any iteration has
    for block in reader.blocks(survey.forms.values()):
        like |= {name: values[0] for name, values in block.items()}
    diverged = 0
    with writer.all_or_nothing():
        writer.reserve(chain, len(numbers), like)
        for block in reader.blocks(_entries_at(source, numbers, reader)):
            diverged += int((~np.isfinite(block["weights"])).any(axis=1).sum())
            if block["iteration"][-1] == survey.lost_statistics:
                block["sampler"] = np.full(len(block["iteration"]), OperationSampler.code)
            writer.extend(chain, block | {"iteration": block["iteration"] + shift})
    if diverged:
        notes.append(f"Warning: {diverged:,} iteration(s) have weights that are not finite")
    if survey.has_operations and log.spec("mc") is None:
        notes.append("To go on with FBM's operations rather than with auto, repeat your mc-spec")
    span = f"{numbers[0] + shift} to {numbers[-1] + shift}"
    return [*notes, f"Appended {len(numbers):,} iteration(s), {span}"]


def _without_held(
    source: FbmLog, reader: RowReader, survey: Survey, numbers: Integers, log: Log, chain: int
) -> tuple[Integers, list[str]]:
    """The iterations that the chain lacks, with a note on any others."""
    if (last := log.last_row(chain)) is None:
        return numbers, []
    if survey.shared and _is_same_network(last, next(reader.blocks([survey.shared]))):
        end = last["iteration"]
        remark = f"{log.path} already has iteration {end}, so it goes on from there"
        return numbers[numbers > end], [remark]
    if not len(numbers):
        return numbers, []
    held = _count_held(log.chains[chain], reader.blocks(_entries_at(source, numbers, reader)))
    is_only_start = held == 1 and numbers[0] == 0 and len(numbers) > 1  # which runs often share
    if not held or is_only_start:
        return numbers, []
    return numbers[held:], [f"{log.path} already has the first {held:,} of these iterations"]


def _survey(
    source: FbmLog, reader: RowReader, wanted: IterationRange, shared: int | None
) -> Survey:
    survey = Survey()
    for entry in source.entries(None if wanted.by_time else wanted.high):
        survey.has_operations |= "o" in entry.contents
        parts = ("W" in entry.contents) + ("S" in entry.contents)
        survey.halves += parts == 1
        survey.before_last, survey.last = survey.last, entry
        if parts == 2 and entry.iteration != SPECIFICATIONS:
            reader.check(entry)
            survey.iterations.append(entry.iteration)
            survey.milliseconds.append(milliseconds(entry))
            survey.forms.setdefault(form := Form.of(entry), entry)
            if "i" in form.kinds:
                survey.latest_sampled = form.sampled
            if entry.iteration == shared:
                survey.shared = entry
    return survey


def _settle_the_end(source: FbmLog, survey: Survey) -> list[str]:
    """Decide on an iteration that was cut off after its network. Returns notes on what is lost."""
    notes, last = [], survey.last
    if source.cut_bytes and last:
        notes.append(f"The last record of {source.path} was cut off, and is skipped")
    if last and survey.iterations[-1:].tolist() == [last.iteration] and "i" not in last.contents:
        # A cut between two records leaves no bytes over, and shows only by what went before.
        before = survey.before_last.contents if survey.before_last else {}
        is_tempered = any("b" in form.kinds for form in survey.forms)
        if (source.cut_bytes and is_tempered) or {"b", "i"} <= before.keys():
            del survey.iterations[-1], survey.milliseconds[-1]
            notes.append(f"Skipped iteration {last.iteration}, whose state of tempering is lost")
        elif source.cut_bytes and survey.latest_sampled:
            survey.lost_statistics = last.iteration
    if survey.halves:
        notes.append(f"Skipped {survey.halves:,} iteration(s) that lack their weights or sigmas")
    return notes


def _is_same_network(row: Row, block: Block) -> bool:
    return all(
        np.allclose(row[name], block[name][0], rtol=SINGLE, atol=0, equal_nan=True)
        for name in NETWORK
    )


def _count_held(chain: Chain, blocks: Iterable[Block]) -> int:
    """How many of these networks, from the first on, the chain has under any number."""
    unmatched = Counter(_fingerprints(chain.blocks(names=NETWORK)))
    count = 0
    for fingerprint in _fingerprints(blocks):
        if not unmatched[fingerprint]:
            break
        unmatched[fingerprint] -= 1  # a rejection repeats a network
        count += 1
    return count


def _fingerprints(blocks: Iterable[Block]) -> Iterator[int]:
    for block in blocks:
        for network in np.hstack([block[name] for name in NETWORK]):
            yield hash(network.tobytes())


def _entries_at(source: FbmLog, numbers: Integers, reader: RowReader) -> Iterator[Entry]:
    entries = source.entries(numbers[-1])
    for number in numbers:
        entry = next((entry for entry in entries if entry.iteration == number), None)
        if entry is None or not {"W", "S"} <= entry.contents.keys():
            raise UserError(f"{source.path} changed while it was being read")
        reader.check(entry)
        yield entry
