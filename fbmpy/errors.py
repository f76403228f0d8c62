"""The one exception that users are meant to see, and notes that do not stop a command."""

import difflib
import re
import sys
from collections.abc import Iterable, Sequence

# The last two ranges turn the direction of what follows.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)")


class UserError(Exception):
    """Bad input or an impossible request. Its message is one line that names the cause."""


def inert(text: str) -> str:
    """With control codes spelt out, but for tabs and line ends, so that no terminal obeys them."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def note(message: str) -> None:
    """Tell the user something on standard error, which keeps results pipeable."""
    print(inert(message), file=sys.stderr, flush=True)


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return "; did you mean 'x'?" if a known word is close, and otherwise nothing."""
    by_lower_case = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return f"; did you mean '{by_lower_case[close[0]]}'?" if close else ""


def listing(words: Sequence[str], most: int = 8) -> str:
    return ", ".join(words[:most]) + ", ..." * (len(words) > most)


def extra_advice(extra: str, packages: str) -> str:
    return f"run `{sys.executable} -m pip install {packages}`, or install the {extra} extra"
