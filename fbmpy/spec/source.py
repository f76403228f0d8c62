"""Where numbers come from: FBM's `[file][@[-]first[:[last]]]{,index}`."""

import re
from dataclasses import dataclass

from fbmpy.errors import UserError

DEFAULT_FILE = "data"

_SOURCE = re.compile(
    r"(?P<file>[^@,]*)(@(?P<excluded>-?)(?P<first>\d{1,15})(:(?P<last>\d{1,15})?)?)?"
    r"(?P<indexes>(,\d{1,9})*)",
    re.ASCII,
)


@dataclass(frozen=True)
class LineRange:
    """Physical lines, counted from 1: those from `first` to `last`, or all the others."""

    first: int = 1
    last: int | None = None
    excluded: bool = False

    def __contains__(self, line: int) -> bool:
        return (line >= self.first and (self.last is None or line <= self.last)) != self.excluded

    def __str__(self) -> str:
        return f"@{'-' * self.excluded}{self.first}:{self.last or ''}"


ALL_LINES = LineRange()


@dataclass(frozen=True)
class Source:
    """A source with its defaults filled in."""

    file: str = DEFAULT_FILE  # after a leading %, a shell command
    lines: LineRange = ALL_LINES
    columns: tuple[int, ...] = ()  # counted from 1; column 0 holds zeros

    @property
    def is_command(self) -> bool:
        return self.file.startswith("%")

    def word(self) -> str:
        return f"{self.file}{self.lines}{''.join(f',{column}' for column in self.columns)}"

    @classmethod
    def parse(cls, word: str, count: int, previous: "Source | None" = None) -> "Source":
        """Read a source of `count` columns; what it leaves out carries on from `previous`."""
        match = _SOURCE.fullmatch("" if word == "." else word)
        if not match or not word:
            raise UserError(f"'{word}' is not a data source such as FILE@FIRST:LAST,COLUMN,...")
        base = cls(match["file"]) if match["file"] else previous or cls()
        lines = base.lines
        if match["first"]:
            last = int(match["last"]) if match["last"] else None
            lines = LineRange(int(match["first"]), last, bool(match["excluded"]))
            if lines.first < 1 or (last is not None and last < lines.first):
                raise UserError(f"'{word}': lines count from 1, and a range cannot run backwards")
        picked = [int(index) for index in match["indexes"].split(",")[1:]]
        if len(picked) > count:
            raise UserError(f"'{word}' picks {len(picked)} columns, but {count} are needed")
        following = (picked or base.columns or [0])[-1] + 1
        return cls(base.file, lines, (*picked, *range(following, following + count - len(picked))))
