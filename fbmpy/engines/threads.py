"""Python's part in the helper threads of kernels/threads.py: their memory, and seeing them off."""

import os
import time
import weakref
from collections.abc import Callable

import numpy as np

from fbmpy.engines.structs.network import DISMISSED, LINE, SIGNAL_COUNT, Network, Seat


class Helpers:
    """Each leaves by itself when idle, but must be gone before a fork, or before its network is."""

    def __init__(self, network: Network, threads: int, slabs: int) -> None:
        self._signals = np.zeros(SIGNAL_COUNT, np.int64)
        self._is_present = np.zeros(threads, np.int64)
        seats = [Seat.row(network=network.address, number=number) for number in range(threads)]
        network.assign(
            signals=self._signals,
            is_present=self._is_present,
            seats=np.array(seats),
            open_slabs=np.zeros(slabs * LINE, np.int64),
        )
        _all_helpers.add(self)
        weakref.finalize(network, self.dismiss)

    def dismiss(self) -> None:
        self._signals[DISMISSED] = 1
        while self._is_present.any():
            time.sleep(0)

    def allow(self) -> None:
        self._signals[DISMISSED] = 0

    def forget(self) -> None:
        """In a forked child, which has none of the threads that its memory may tell of."""
        self._is_present[:] = 0
        self.allow()


def _tell_all(action: Callable[[Helpers], None]) -> None:
    for helpers in list(_all_helpers):
        action(helpers)


_all_helpers: weakref.WeakSet[Helpers] = weakref.WeakSet()
os.register_at_fork(
    before=lambda: _tell_all(Helpers.dismiss),
    after_in_parent=lambda: _tell_all(Helpers.allow),
    after_in_child=lambda: _tell_all(Helpers.forget),
)
