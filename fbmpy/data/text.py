"""Bytes from a file, standard input or a command, as blocks of whole lines of text."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from fbmpy.data.notes import Notes
from fbmpy.errors import UserError

STANDARD_INPUT = "-"
MAX_ROW_MB = 16
MAX_BLANK_LINES, MAX_BLANK_MB = 2_000_000, 64  # in a row; a spreadsheet may save a million
BLOCK_BYTES = 1 << 20
GUESS = "encoding"  # the topic of the note that says so


@contextmanager
def open_bytes(path: str, is_command: bool = False) -> Iterator[Any]:
    """A file, `-` for standard input, or what a shell command prints; unpacked if it is gzip."""
    with _command_output(path) if is_command else _file(path) as stream:
        try:
            yield (
                gzip.GzipFile(fileobj=stream) if stream.peek(2).startswith(b"\x1f\x8b") else stream
            )
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise UserError(f"{path}: cut short or damaged ({error})") from None


def _file(path: str) -> Any:
    if path != STANDARD_INPUT:
        return open(path, "rb")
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


def text_blocks(
    stream: Any, notes: Notes, encoding: str = "", fallback: str = "latin_1"
) -> Iterator[str]:
    """Every line ends in LF. Without an `encoding`, text is UTF-8, UTF-16 or else `fallback`."""
    line, last_filled, unfinished, blank = 1, 1, "", list[str]()
    for text in _decoded(stream, notes, encoding, fallback):
        block, end, unfinished = (unfinished + text).rpartition("\n")
        line += block.count("\n") + len(end)
        if len(unfinished) > MAX_ROW_MB << 20:
            raise long_row(notes.name, line)
        blank.append(block + end)  # blank blocks wait, so that endless ones are refused unparsed
        if block.lstrip('\n\t ,;|"'):
            yield from blank
            last_filled, blank = line, []
        elif line - last_filled > MAX_BLANK_LINES or sum(map(len, blank)) > MAX_BLANK_MB << 20:
            limit = f"{MAX_BLANK_LINES:,} blank lines in a row, or {MAX_BLANK_MB} MB of them"
            raise UserError(f"{notes.name}, line {line}: over the limit of {limit}")
    yield from [*blank, unfinished + "\n"] if unfinished else blank


def long_row(name: str, line: int) -> UserError:
    return UserError(f"{name}, line {line}: the row is over the limit of {MAX_ROW_MB} MB")


def _decoded(stream: Any, notes: Notes, encoding: str, fallback: str) -> Iterator[str]:
    newlines, decoder = io.IncrementalNewlineDecoder(None, translate=True), None
    try:
        while block := stream.read(BLOCK_BYTES):
            if decoder is None and (encoding or not block.isascii() or b"\0" in block):
                for _ in range(1000):  # to the end of a character
                    block += stream.read(2 * (block[-1] > 127))
                encoding = encoding or _encoding(block, notes, fallback)
                decoder = codecs.getincrementaldecoder(encoding)()
            text = decoder.decode(block) if decoder else block.decode("ascii")
            if "\0" in text:
                raise _not_text(notes.name, "holds NUL bytes, so it is not text")
            yield newlines.decode(text.replace("\ufeff", ""))
        yield newlines.decode(decoder.decode(b"", final=True) if decoder else "", final=True)
    except UnicodeError:
        raise _not_text(notes.name, f"is not {encoding} text throughout") from None


def _not_text(name: str, problem: str) -> UserError:
    return UserError(f"{name} {problem}; save it as UTF-8, or name its encoding with --encoding")


def _encoding(block: bytes, notes: Notes, fallback: str) -> str:
    from charset_normalizer import from_bytes

    names = ["utf_32", "utf_16", "utf_8", fallback]  # of those that fit, the first wins
    fitting = from_bytes(block, cp_isolation=names[:3], threshold=float("inf"))
    encoding = min((each.encoding for each in fitting), key=names.index, default=fallback)
    if encoding == "cp1252":
        notes.add(
            "Warning: read as Windows-1252; if its letters look wrong, give --encoding", GUESS
        )
    return encoding
