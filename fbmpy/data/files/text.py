"""Bytes from a file, standard input or a command, as blocks of whole lines of text."""

import gzip
import io
import json
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from fbmpy.data.files.notes import Notes
from fbmpy.errors import UserError

STANDARD_INPUT = "-"
MAX_ROW_MB = 16
MAX_BLANK_LINES, MAX_BLANK_MB = 2_000_000, 64  # in a row; a spreadsheet may save a million
BLOCK_BYTES = 1 << 20
PAUSE = ""  # as a block: a live pipe has no more for now
_UNDECODED = re.compile("[\udc80-\udcff]")  # what surrogateescape makes of a byte


@contextmanager
def open_bytes(path: str, is_command: bool = False) -> Iterator[Any]:
    """A file, `-` for standard input, or what a shell command prints; unpacked if it is gzip."""
    with _command_output(path) if is_command else _file(path) as stream:
        try:
            yield gzip.GzipFile(fileobj=stream) if stream.peek(2)[:2] == b"\x1f\x8b" else stream
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise UserError(f"{path}: cut short or damaged ({error})") from None


def _file(path: str) -> Any:
    if path != STANDARD_INPUT:
        return open(path, "rb", BLOCK_BYTES)
    stream: Any = sys.stdin.buffer
    return nullcontext(stream if hasattr(stream, "peek") else io.BufferedReader(stream))


def _command_output(command: str) -> Any:
    import subprocess
    import tempfile

    output = tempfile.TemporaryFile()  # noqa: SIM115
    if status := subprocess.run(command, shell=True, stdout=output).returncode:
        output.close()
        raise UserError(f"the command '{command}' failed with status {status}")
    output.seek(0)
    return output


def text_blocks(stream: Any, notes: Notes, encoding: str | None = None) -> Iterator[str]:
    """Every line ends in LF. An `encoding` of "" is Unicode, by any byte-order mark.

    So is None, for a command with no --encoding. It reads only numbers, so other bytes may pass.
    """
    name = encoding or json.detect_encoding(stream.peek(4)[:4])
    reader = io.TextIOWrapper(stream, name, "replace" if encoding is None else "surrogateescape")
    remedy = "save it as UTF-8" + ", or give --encoding, such as cp1252" * (encoding is not None)
    try:
        yield from _whole_lines(reader, notes, remedy)
    finally:
        if not stream.closed:
            reader.detach()


def _whole_lines(reader: Any, notes: Notes, remedy: str) -> Iterator[str]:
    problem = f"is not {reader.encoding.removesuffix('-sig')} text; {remedy}"
    line = last_filled = 1
    unfinished = ""
    blank: list[str] = []
    while True:
        try:
            text = reader.read(BLOCK_BYTES)
        except UnicodeError:
            raise UserError(f"{notes.name}, from line {line} on: it {problem}") from None
        is_paused = getattr(reader.buffer, "paused", False)
        if not (text or is_paused):
            break
        stray = None if text.isascii() else _UNDECODED.search(text := text.replace("\ufeff", ""))
        if (place := stray.start() if stray else text.find("\0")) >= 0:
            line += text.count("\n", 0, place)
            what = f"a byte {problem}" if stray else f"a NUL byte is not text; {remedy}"
            raise UserError(f"{notes.name}, line {line}: {what}")
        block, end, unfinished = (unfinished + text).rpartition("\n")
        line += block.count("\n") + len(end)
        if len(unfinished) > MAX_ROW_MB << 20:
            raise long_row(notes.name, line)
        blank += [block + end] * bool(end)  # these wait, so that endless ones are refused unparsed
        if is_paused or block.lstrip('\n\t ,;|"'):
            yield from blank
            yield from [PAUSE] * is_paused
            last_filled, blank = line, []
        elif line - last_filled > MAX_BLANK_LINES or sum(map(len, blank)) > MAX_BLANK_MB << 20:
            limit = f"{MAX_BLANK_LINES:,} blank lines in a row, or {MAX_BLANK_MB} MB of them"
            raise UserError(f"{notes.name}, line {line}: over the limit of {limit}")
    yield from blank
    if unfinished:
        yield unfinished + "\n"


def text_lines(path: str) -> Iterator[str]:
    """A file's lines, or those of standard input, without their ends."""
    with open_bytes(path) as stream:
        for block in text_blocks(stream, Notes(path)):
            yield from block.split("\n")[:-1]


def long_row(name: str, line: int) -> UserError:
    return UserError(f"{name}, line {line}: the row is over the limit of {MAX_ROW_MB} MB")
