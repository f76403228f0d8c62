"""A pipe whose writer may be waiting for an answer to what it has written."""

import io
import os
import select
import stat
from typing import Any

WAIT, BURST = 0.02, 1 << 15  # seconds, for the first lines or after so many bytes: more may follow


class Live(io.BufferedIOBase):
    """It seems to end whenever its writer stops at the end of a line, and is then `paused`."""

    def __init__(self, stream: Any) -> None:
        self._stream, self._bytes = stream, BURST
        self.paused = self._may_pause = False

    @classmethod
    def if_so(cls, stream: Any) -> Any:
        """Or else the stream itself."""
        try:
            is_file = stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
        except OSError:
            return stream
        return cls(stream) if isinstance(stream, io.BufferedReader) and not is_file else stream

    def readable(self) -> bool:
        return True

    def peek(self, size: int) -> bytes:
        return self._stream.peek(size)

    def read1(self, size: int = -1) -> bytes:
        wait = WAIT * (self._bytes >= BURST)
        self.paused = self._may_pause and not select.select([self._stream], [], [], wait)[0]
        data = b"" if self.paused else self._stream.read1(size)
        self._bytes = 0 if self.paused else self._bytes + len(data)
        self._may_pause = data.endswith(b"\n") and b"\0" not in data  # not within UTF-16
        return data
