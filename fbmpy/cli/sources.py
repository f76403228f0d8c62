"""The words that commands which read networks share: LOG [RANGE] ... [/ INPUTS [TARGETS]]."""

from fbmpy.cli.usage import usage_error
from fbmpy.errors import UserError
from fbmpy.spec.ranges import IterationRange, LogRange, looks_like_range, split_logs_and_ranges
from fbmpy.spec.slashes import split_at_slash

SOURCES = "LOG [RANGE] ... [/ TEST-INPUTS [TEST-TARGETS]]"


def parse_sources(words: list[str], open_ended: bool = False) -> tuple[list[LogRange], list[str]]:
    """The logs with their ranges, and the words that name other test cases."""
    logs, case_words = split_test_cases(words)
    if not logs:
        raise usage_error()
    return split_logs_and_ranges(logs, open_ended), case_words


def split_test_cases(words: list[str]) -> tuple[list[str], list[str]]:
    """The words before any slash, and those after it, which name test cases."""
    before, case_words = split_at_slash(words)
    if "/" in words and not 1 <= len(case_words) <= 2:
        raise UserError("after '/' name the test inputs and, if they are known, the targets")
    return before, case_words


def leading(words: list[str], count: int) -> list[str]:
    """The first words, which a log must follow."""
    if len(words) <= count:
        raise usage_error()
    return words[:count]


def parse_log_and_output(words: list[str]) -> tuple[str, IterationRange | None, str]:
    """The words LOG [RANGE] OUTPUT."""
    if len(words) not in (2, 3) or looks_like_range(words[-1]):
        raise usage_error()
    span = IterationRange.parse(words[1]) if len(words) == 3 else None
    return words[0], span, words[-1]
