"""What a log holds at each index, by FBM's letters for its records."""

import heapq
import json
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from fbmpy.errors import note
from fbmpy.log import Chain, Log
from fbmpy.log.format import CASE_GROUPS
from fbmpy.run.importing.records import is_fbm_log, open_fbm_log
from fbmpy.spec.record_types import COLUMN_LETTERS, SPEC_LETTERS, STATISTICS_LETTER

ROW_ORDER = "SWpbli"  # as FBM writes them


class Stored(NamedTuple):
    iteration: int
    letter: str
    size: int  # in bytes


def list_records(path: str, chain: int | None) -> Iterator[tuple[int, list[tuple[str, int]]]]:
    """Each index, with its letters and their sizes."""
    stored = _fbm_records(path) if is_fbm_log(path) else _own_records(path, chain)
    for iteration, records in groupby(stored, attrgetter("iteration")):
        yield iteration, [(record.letter, record.size) for record in records]


def _fbm_records(path: str) -> Iterator[Stored]:
    with open_fbm_log(path) as log:
        yield from (Stored(each.iteration, each.kind, len(each.contents)) for each in log.records())
        if log.cut_bytes:
            note(f"The last record of {path} was cut off")


def _own_records(path: str, chain: int | None) -> Iterator[Stored]:
    with Log(path) as log:
        rows = _row_records(log.chosen_chains(chain)[0])
        yield from heapq.merge(rows, _spec_records(log), key=attrgetter("iteration"))


def _spec_records(log: Log) -> list[Stored]:
    """Sizes are of the stored text; the data's and the network's take in their arrays."""
    sizes: Counter[tuple[int, str]] = Counter()
    for name, letters in SPEC_LETTERS.items():
        for iteration, value in log.spec_history(name):
            index = max(iteration, 0) if name == "mc" else iteration  # as in FBM
            groups = value.pop("groups") if name == "net" else None
            sizes[index, letters[0]] += len(json.dumps(value))
            if groups is not None:
                sizes[index, "P"] += len(json.dumps(groups))
    for name, array in log.stored_arrays.items():
        letter = "D" if name.startswith(CASE_GROUPS) else "A"
        for key in [key for key in sizes if key[1] == letter][-1:]:
            sizes[key] += array.dtype.itemsize * int(np.prod(array.shape))
    return sorted((Stored(*key, size) for key, size in sizes.items()), key=attrgetter("iteration"))


def _row_records(chain: Chain) -> Iterator[Stored]:
    """A letter is listed unless all its columns are blank in the row."""
    for block in chain.blocks():
        iterations = block.pop("iteration")
        sizes, filled = Counter[str](), np.zeros((len(iterations), len(ROW_ORDER)), bool)
        filled[:, :2] = True  # even the weights of a run that diverged
        for name, values in block.items():
            letter = COLUMN_LETTERS.get(name, STATISTICS_LETTER)
            values = values.reshape(len(values), -1)
            is_set = values != 0 if values.dtype.kind == "i" else ~np.isnan(values)
            filled[:, ROW_ORDER.index(letter)] |= is_set.any(axis=1)
            sizes[letter] += values[0].nbytes
        for iteration, flags in zip(iterations.tolist(), filled.tolist(), strict=True):
            for letter, is_filled in zip(ROW_ORDER, flags, strict=True):
                if is_filled:
                    yield Stored(iteration, letter, sizes[letter])
