"""Ctrl-C and its relatives: make them all raise, and hold them back while a step must finish."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
RETRY_SECONDS = 0.01


class Stopped(BaseException):
    """A signal asked the program to stop."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


def raise_on_stop_signals() -> None:
    """Make each stop signal unwind the stack, so that writers commit on the way out."""

    def stop(number: int, _: object) -> NoReturn:
        raise Stopped(number)

    for number in _heeded_signals():
        signal.signal(number, stop)
    sys.unraisablehook = _retry_swallowed_stop


def _retry_swallowed_stop(unraisable: Any) -> None:
    """Python discards what is raised in a finaliser, so a signal that met one is sent again."""
    if not isinstance(stop := unraisable.exc_value, Stopped):
        return sys.__unraisablehook__(unraisable)
    # Sent at once, it would be swallowed by this hook in its turn.
    signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(stop.number))
    signal.setitimer(signal.ITIMER_REAL, RETRY_SECONDS)


@contextmanager
def postponed_interrupts() -> Iterator[list[int]]:
    """Collect stop signals in the yielded list, and act on the first when the block ends."""
    caught: list[int] = []
    previous = {
        number: signal.signal(number, lambda number, _: caught.append(number))
        for number in _heeded_signals()
    }
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])


def _heeded_signals() -> list[signal.Signals]:
    """Those that this thread may handle, less the ones that `nohup` or `&` told us to ignore."""
    if threading.current_thread() is not threading.main_thread():
        return []
    return [each for each in STOP_SIGNALS if signal.getsignal(each) not in (signal.SIG_IGN, None)]
