"""Read a log: a snapshot of its committed rows, which needs no lock."""

import json
import os
from typing import Any

import numpy as np

from fbmpy.errors import UserError
from fbmpy.log.chain import Chain
from fbmpy.log.checksums import array_checksum
from fbmpy.log.damage import damaged, salvageable
from fbmpy.log.format import (
    COUNTS,
    DATA,
    ITERATIONS,
    LINEAGE_BYTES,
    MAX_CHAINS,
    REQUIRED_COLUMNS,
    SPECS,
    STAMP,
)
from fbmpy.log.opening import OpenFile, Places, despite_staleness
from fbmpy.log.rows import Column, Columns
from fbmpy.log.stored import Stored, find_datasets
from fbmpy.rows import Row

Spec = dict[str, Any]
History = list[tuple[int, Spec]]


class Log:
    """A log as it was when opened, whatever a writer does to it afterwards.

    `salvaging` is for copying what is sound, and opens it even if its counts are damaged.
    Whoever has just built the file may give the `places` of its datasets.
    """

    def __init__(
        self, path: str | os.PathLike[str], salvaging: bool = False, places: Places | None = None
    ) -> None:
        self.path, self.salvaging = os.fspath(path), salvaging
        despite_staleness(self.path, lambda _: self._open(places))

    def _open(self, places: Places | None) -> None:
        self.file = OpenFile(self.path, places)
        self.datasets = find_datasets(self.file)
        self.stored_specs = self._under(SPECS)
        self.stored_arrays = self._under(DATA)
        self.stored_columns = self._under(ITERATIONS)
        self._check_structure()
        self.columns: Columns = {
            name: Column.holding(stored.dtype, stored.shape[2:])
            for name, stored in self.stored_columns.items()
        }
        self.room = min((stored.shape[1] for stored in self.stored_columns.values()), default=0)
        self.chains = self.read_chains()
        for stored in self.stored_specs.values():
            stored.remember()
        self.stamp = self.datasets[STAMP].whole().tobytes()
        self.file.lineage = self.stamp[:LINEAGE_BYTES]

    def __enter__(self) -> "Log":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.file.close()

    @property
    def counts(self) -> list[int]:
        """Each chain's number of rows."""
        return [len(chain) for chain in self.chains]

    def last_row(self, chain: int) -> Row | None:
        """None if the chain is empty, or has yet to be made."""
        has_rows = chain < len(self.chains) and len(self.chains[chain]) > 0
        return self.chains[chain].row(-1) if has_rows else None

    @property
    def last_iteration(self) -> int:
        """The highest iteration number in any chain, or -1 if there is none."""
        return max(chain.last_iteration for chain in self.chains)

    @property
    def is_exported(self) -> bool:
        """Whether this is a model from `net-export --model`: some networks, and no cases."""
        return "export" in self.stored_specs

    def refuse_if_exported(self) -> None:
        if self.is_exported:
            raise UserError(
                f"{self.path} is an exported model, with no cases and no chains; "
                "use the log that it came from"
            )

    def chosen_chains(self, number: int | None) -> list[Chain]:
        """The chain that a user asked for, or all of them."""
        if number is not None and number >= len(self.chains):
            raise UserError(f"{self.path} has no chain {number}, only 0 to {len(self.chains) - 1}")
        return self.chains if number is None else [self.chains[number]]

    def name_of(self, chain: int | None) -> str:
        """For a message on what is lacking: the other chains may be ahead of a chosen one."""
        alone = chain is None or len(self.chains) == 1
        return self.path if alone else f"chain {chain} of {self.path}"

    def spec(self, name: str) -> Spec | None:
        """The newest specification of this name."""
        history = self.spec_history(name)
        return history[-1][1] if history else None

    def spec_history(self, name: str) -> History:
        """Each specification of this name, with the last iteration present when it was set."""
        if name not in self.stored_specs:
            return []
        try:
            entries = json.loads(self.stored_specs[name].verified().item())
            return [(int(entry["iteration"]), dict(entry["value"])) for entry in entries]
        except (ValueError, TypeError, KeyError, RecursionError):
            raise damaged(self.path, f"its '{name}' specification is unreadable") from None

    def array(self, name: str) -> np.ndarray | None:
        """A stored array, such as "train/inputs"."""
        return self.stored_arrays[name].verified() if name in self.stored_arrays else None

    def holds(self, name: str, values: np.ndarray | None) -> bool:
        """Whether this is the stored array or, if that is damaged, what it was."""
        stored = self.stored_arrays.get(name)
        if stored is None or values is None:
            return stored is values
        if not stored.is_sound():
            return stored.shape == values.shape and stored.checksum == array_checksum([values])
        return np.array_equal(stored.whole(), values, equal_nan=True)

    def read_chains(self) -> list[Chain]:
        """The chains as far as they are committed to this file now."""
        stored = self.datasets[COUNTS]
        # The least counts come first, since a writer raises them last.
        least = stored.checksums.whole().tolist() if stored.checksums else [0] * stored.shape[0]
        chains = []
        for index, (count, floor) in enumerate(zip(stored.whole().tolist(), least, strict=True)):
            if not 0 <= floor <= count <= self.room:
                fault = "it has lost count of its rows"
                if not 0 <= count <= self.room:
                    fault = "it counts rows that it does not hold"
                if not stored.checksums:
                    raise damaged(self.path, fault)
                if not self.salvaging:
                    raise salvageable(self.path, fault)
                count = max((n for n in (count, floor) if 0 <= n <= self.room), default=self.room)
            chains.append(Chain(self.stored_columns, self.columns, index, count))
        return chains

    def _under(self, group: str) -> dict[str, Stored]:
        found = self.datasets.items()
        return {name[len(group) :]: stored for name, stored in found if name.startswith(group)}

    def _check_structure(self) -> None:
        columns = REQUIRED_COLUMNS if self.stored_columns else ()
        for name in (COUNTS, STAMP, *(ITERATIONS + name for name in columns)):
            if name not in self.datasets:
                raise damaged(self.path, f"it lacks {name}")
        counts = self.datasets[COUNTS]
        chains = counts.shape[0] if len(counts.shape) == 1 else 0
        if counts.dtype.kind not in "iu" or not 0 < chains <= MAX_CHAINS:
            raise damaged(self.path, f"{COUNTS} is not a number for each chain")
        for stored in self.stored_columns.values():
            if len(stored.shape) < 2 or stored.shape[0] != chains or stored.dtype.kind == "S":
                raise damaged(self.path, f"{stored.name} is not numbers by chain and position")
        for name, stored in self.datasets.items():
            shape = stored.shape[:2] if name.startswith(ITERATIONS) or name == COUNTS else ()
            if (sums := stored.checksums) and (sums.shape != shape or sums.dtype.kind not in "iu"):
                raise damaged(self.path, f"{sums.name} does not match {name}")
