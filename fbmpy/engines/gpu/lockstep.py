"""Run ordinary sequential jobs in step, so that their calls to a device can be made together.

Each job has a thread, but only to keep its place: one runs at a time, in a fixed order, until it
makes a request. So samplers need not know that they are batched, and nothing depends on timing.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from queue import SimpleQueue
from typing import Any, TypeVar

Result = TypeVar("Result")
# Answers requests of one kind, given the arguments of each.
Serve = Callable[[Any, list[tuple]], list[Any]]


def run_in_step(jobs: Sequence[Callable[[], Result]], serve: Serve) -> list[Result]:
    """The jobs' results. Each round, `serve` answers all waiting requests of a kind together."""
    turns = [_Turn(job) for job in jobs]
    try:
        for turn in turns:
            turn.start()
            turn.wait()
        while any(turn.request for turn in turns):
            by_kind = defaultdict(list)
            for turn in turns:
                if turn.request:
                    kind, arguments = turn.request
                    by_kind[kind].append((turn, arguments))
            for kind, asking in by_kind.items():
                replies = serve(kind, [arguments for _, arguments in asking])
                for (turn, _), reply in zip(asking, replies, strict=True):
                    turn.replies.put(reply)
                    turn.wait()
    finally:
        for turn in turns:
            turn.replies.put(_Abandoned)
    for turn in turns:
        turn.join()
    return [turn.result for turn in turns]


def request(kind: Hashable, arguments: tuple, serve: Serve) -> Any:
    """Wait for the other jobs and be answered with them; outside a job, be answered at once."""
    turn = threading.current_thread()
    return turn.ask(kind, arguments) if isinstance(turn, _Turn) else serve(kind, [arguments])[0]


class _Abandoned(BaseException):
    """Unwinds a job after another has failed."""


class _Turn(threading.Thread):
    def __init__(self, job: Callable[[], Any]) -> None:
        super().__init__(daemon=True)
        self.request: tuple[Hashable, tuple] | None = None
        self.replies: SimpleQueue[Any] = SimpleQueue()
        self.result: Any = None
        self._job = job
        self._pauses: SimpleQueue[BaseException | None] = SimpleQueue()

    def run(self) -> None:
        try:
            self.result = self._job()
        except BaseException as error:
            self._pauses.put(error)
        else:
            self._pauses.put(None)

    def ask(self, kind: Hashable, arguments: tuple) -> Any:
        """In the job's thread: pause until the request is answered."""
        self.request = kind, arguments
        self._pauses.put(None)
        reply, self.request = self.replies.get(), None
        if reply is _Abandoned:
            raise _Abandoned
        return reply

    def wait(self) -> None:
        """Until the job makes a request or ends. Its failure is raised here."""
        if error := self._pauses.get():
            raise error
