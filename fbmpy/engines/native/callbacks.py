"""Let compiled kernels call interpreted ones without losing their exceptions.

Nothing can be raised through compiled code: ctypes would print it, and the caller would go on with
half a result. So a callback keeps its exception, for the outermost call to raise.
"""

import math
from collections.abc import Callable
from typing import Any

from fbmpy.interrupts import postponed_interrupts

Function = Callable[..., float]

# For the whole process, since a callback may run in a helper thread. Every call that was under way
# then fails, which is safer than guessing whose it was.
_latest_failure: BaseException | None = None


def keeping_failures(function: Function) -> Function:
    """For compiled code to call."""

    def callback(*arguments: Any) -> float:
        global _latest_failure
        try:
            return function(*arguments)
        except BaseException as error:
            _latest_failure = error
            return math.nan

    return callback


def raising_failures(function: Function) -> Function:
    """For Python to call, if a callback may run beneath it."""

    def outermost(*arguments: Any) -> float:
        earlier = _latest_failure
        with postponed_interrupts():  # one could strike in a callback before its `try`
            result = function(*arguments)
        if _latest_failure is not None and _latest_failure is not earlier:
            raise _latest_failure
        return result

    return outermost
