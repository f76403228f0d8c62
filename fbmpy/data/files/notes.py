"""What a reader skipped or assumed, gathered to be told once."""

from collections import Counter, defaultdict

from fbmpy.data.files.cells import ASIDE, LITERAL
from fbmpy.errors import note

_SHOWN_LINES = 5
NO_CASES = COMMENT, RULE, FOOTNOTE, TOTAL = "a comment", "a rule", "a footnote", "a total"


def shown(cell: str) -> str:
    return repr(cell[:40].replace(LITERAL, "").replace(ASIDE, "") + "..." * (len(cell) > 40))


class Notes:
    def __init__(self, name: str, every_row: bool = False) -> None:
        """With `every_row`, only headings and blank lines are skipped."""
        self.every_row = every_row
        self.name = "standard input" if name == "-" else name
        self._remarks: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        self._lines: defaultdict[str, list[int]] = defaultdict(list)

    def add(self, remark: str, topic: str = "") -> None:
        """Only the first remark on a topic is kept."""
        self._remarks.setdefault(topic or remark, remark)

    def warn(self, doubt: str, topic: str) -> None:
        self.add(f"Warning: {doubt}", topic)

    def has(self, topic: str) -> bool:
        return topic in self._remarks

    def skip(self, kind: str, line: int) -> None:
        self._counts[kind] += 1
        if self._counts[kind] <= _SHOWN_LINES:
            self._lines[kind].append(line)

    def tell(self) -> None:
        for remark in self.take():
            note(remark)

    def take(self) -> list[str]:
        """The notes so far, which are then forgotten."""
        remarks = [*self._remarks.values()]
        for kind, count in self._counts.items():
            numbers = sorted(self._lines[kind])
            is_run = numbers[-1] - numbers[0] == len(numbers) - 1 > 0
            lines = f"{numbers[0]} to {numbers[-1]}" if is_run else ", ".join(map(str, numbers))
            more = f" and {count - _SHOWN_LINES:,} more" * (count > _SHOWN_LINES)
            what = f"{kind} on line{'s' * (count > 1)} {lines}{more}"
            is_kept = self.every_row and kind in NO_CASES
            remarks.append(f"what seems {what} is predicted too" if is_kept else f"skipped {what}")
        self._remarks, self._counts, self._lines = {}, Counter(), defaultdict(list)
        return [f"{self.name}: {remark}" for remark in remarks]
