"""Bytes from a file, standard input or a command, as numbered lines of text."""

import codecs
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fbmpy.errors import UserError

MAX_LINE_BYTES = 1 << 26
STANDARD_INPUT = "-"

_BLOCK_BYTES = 1 << 20
_ENCODINGS = ["utf_16", "utf_8", "cp1252"]  # of those that fit, the first wins

Line = tuple[int, str]  # its physical number, and its text without the line ending


@contextmanager
def open_bytes(path: str) -> Iterator[Any]:
    """A binary stream that can peek, unpacked if it is gzip; `-` is standard input."""
    if path == STANDARD_INPUT:
        stream = sys.stdin.buffer
        yield _unpacked(stream if hasattr(stream, "peek") else io.BufferedReader(stream))  # type: ignore
    else:
        with open(path, "rb") as file:
            yield _unpacked(file)


@contextmanager
def command_output(command: str) -> Iterator[Any]:
    """What a shell command prints, held in a temporary file until it has succeeded."""
    import subprocess
    import tempfile

    with tempfile.TemporaryFile() as output:
        status = subprocess.run(command, shell=True, stdout=output).returncode
        if status:
            raise UserError(f"the command '{command}' failed with status {status}")
        output.seek(0)
        yield _unpacked(output)


def _unpacked(stream: Any) -> Any:
    if not stream.peek(2).startswith(b"\x1f\x8b"):
        return stream
    import gzip

    return gzip.GzipFile(fileobj=stream)


def numbered_lines(stream: Any, name: str) -> Iterator[Line]:
    """Each line, whether it ends in LF, CRLF or CR."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    number, unfinished = 1, ""
    try:
        for text in _decoded(stream, name):
            *lines, unfinished = (unfinished + newlines.decode(text)).split("\n")
            if len(unfinished) > MAX_LINE_BYTES:
                raise UserError(f"{name}, line {number}: longer than {MAX_LINE_BYTES >> 20} MB")
            yield from enumerate(lines, number)
            number += len(lines)
    except UnicodeDecodeError as error:
        number += error.object[: error.start].count(b"\n")
        raise UserError(f"{name}, line {number}: not {error.encoding} like the rest") from None
    except (EOFError, zlib.error, OSError) as error:
        raise UserError(f"{name}: cut short or damaged ({error})") from None
    if unfinished:
        yield number, unfinished


def _decoded(stream: Any, name: str) -> Iterator[str]:
    # Blocks end with a line, so that the one which shows the encoding splits no character.
    decoder = None
    while block := stream.read(_BLOCK_BYTES) + stream.readline(_BLOCK_BYTES):
        if decoder is None and not block.isascii():
            if stream.peek(1).startswith(b"\0"):
                block += stream.read(1)  # the other half of UTF-16's line feed
            decoder = codecs.getincrementaldecoder(_encoding(block, name))()
        text = decoder.decode(block) if decoder else block.decode("ascii")
        if "\0" in text:
            raise _not_text(name)
        yield text.replace("\ufeff", "")
    if decoder:
        yield decoder.decode(b"", final=True)


def _encoding(block: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(block, cp_isolation=_ENCODINGS, threshold=float("inf"))
    if not matches:
        raise _not_text(name)
    return min((match.encoding for match in matches), key=_ENCODINGS.index)


def _not_text(name: str) -> UserError:
    return UserError(f"{name}: not text, gzip or an .xlsx workbook; save it as CSV")
