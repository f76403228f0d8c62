"""Bytes from a file, standard input or a command, as blocks of whole lines of text."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

from fbmpy.data.files.notes import Notes
from fbmpy.errors import UserError

STANDARD_INPUT = "-"
MAX_ROW_MB = 16
MAX_BLANK_LINES, MAX_BLANK_MB = 2_000_000, 64  # in a row; a spreadsheet may save a million
BLOCK_BYTES = 1 << 20
GUESS = "encoding"  # the topic of the note that says so


class Encoding(NamedTuple):
    given: str
    legacy: list[str]  # what the text may be, beside Unicode
    has_option: bool = True  # whether the command takes --encoding

    @property
    def remedy(self) -> str:
        return "save it as UTF-8" + ", or name its encoding with --encoding" * self.has_option


# FBM's files may have comments in any script, and Latin-1 has a letter for every byte.
_ANY_BYTES = Encoding("", ["cp1252", "latin_1"], has_option=False)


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


def text_blocks(stream: Any, notes: Notes, encoding: Encoding = _ANY_BYTES) -> Iterator[str]:
    """Every line ends in LF."""
    line = last_filled = 1
    unfinished = ""
    blank: list[str] = []
    for text in _decoded(stream, notes, encoding):
        if "\0" in text:
            line += text.count("\n", 0, text.index("\0"))
            raise UserError(f"{notes.name}, line {line}: a NUL byte is not text; {encoding.remedy}")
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


def _decoded(stream: Any, notes: Notes, encoding: Encoding) -> Iterator[str]:
    """ASCII needs no decoder, so the first block that holds anything else shows the encoding."""
    newlines, decoder = io.IncrementalNewlineDecoder(None, translate=True), None
    try:
        while block := stream.read(BLOCK_BYTES):
            if decoder is None and (encoding.given or not block.isascii()):
                block = _to_character_end(block, stream)
                name = encoding.given or _detected(block, notes, encoding)
                decoder = codecs.getincrementaldecoder(name)()
            text = decoder.decode(block) if decoder else block.decode("ascii")
            yield newlines.decode(text.replace("\ufeff", ""))
        yield newlines.decode(decoder.decode(b"", final=True) if decoder else "", final=True)
    except UnicodeError:
        raise UserError(f"{notes.name} is not {name} text throughout; {encoding.remedy}") from None


def _to_character_end(block: bytes, stream: Any) -> bytes:
    """A character cut in two would spoil detection. Steps of 4 bytes keep UTF-32 whole."""
    for _ in range(1000):
        if block[-1] < 128:
            break
        block += stream.read(4)
    return block


def _detected(block: bytes, notes: Notes, encoding: Encoding) -> str:
    from charset_normalizer import from_bytes

    names = ["utf_8", "utf_16", "utf_32", *encoding.legacy]
    # A table is not prose: no chunk of it is scored as such, and no cell declares an encoding.
    found = from_bytes(
        block, steps=1, chunk_size=0, cp_isolation=names, preemptive_behaviour=False
    ).best()
    if found is None:
        raise UserError(f"{notes.name} is in an unknown encoding; {encoding.remedy}")
    if found.encoding == "cp1252" and encoding.has_option:
        notes.warn("read as Windows-1252; if its letters look wrong, give --encoding", GUESS)
    return found.encoding
