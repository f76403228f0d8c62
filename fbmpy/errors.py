"""The one exception that users are meant to see, and notes that do not stop a command."""

import difflib
import sys
from collections.abc import Iterable, Sequence


class UserError(Exception):
    """Bad input or an impossible request. Its message is one line that names the cause."""


def note(message: str) -> None:
    """Tell the user something on standard error, which keeps results pipeable."""
    print(message, file=sys.stderr, flush=True)


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return "; did you mean 'x'?" if a known word is close, and otherwise nothing."""
    by_lower_case = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return f"; did you mean '{by_lower_case[close[0]]}'?" if close else ""


def listing(words: Sequence[str], most: int = 8) -> str:
    return ", ".join(words[:most]) + ", ..." * (len(words) > most)


def extra_advice(extra: str) -> str:
    return f"install the {extra} extra, by pip install '.[{extra}]' in fbmpy's source folder"
