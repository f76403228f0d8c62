"""Where a configuration's text comes from: files, literals and commands, joined by commas."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from fbmpy.errors import UserError

MAX_CONFIG_BYTES = 32_000_000
SEARCH_PATH_VARIABLE = "FBMPY_CONFIG_PATH"


class ConfigText(NamedTuple):
    origin: str  # for messages
    text: str


def read_config(sources: str) -> list[ConfigText]:
    """Read what follows `config:`. Call this only with typed words, since it runs commands."""
    parts = []
    room = MAX_CONFIG_BYTES
    for source in sources.split(","):
        if source.startswith("%"):
            content = _command_output(source[1:], room)
        elif (" " in source or "=" in source) and not os.path.isfile(source):
            content = os.fsencode(source)
        else:
            with _find_file(source).open("rb") as file:
                content = file.read(room + 1)
        room -= len(content)
        if room < 0:
            raise UserError(f"configuration '{source}' is over {MAX_CONFIG_BYTES:,} bytes long")
        # Items are ASCII, so a comment in any encoding may be garbled without harm.
        parts.append(ConfigText(source, content.decode("utf-8-sig", errors="replace")))
    return parts


def _command_output(command: str, room: int) -> bytes:
    """A shell command's output, cut off one byte beyond `room`."""
    with subprocess.Popen(command, shell=True, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read(room + 1)
        if len(output) > room:
            process.kill()
            return output
    if process.returncode != 0:
        raise UserError(f"configuration command '{command}' ended with status {process.returncode}")
    return output


def _find_file(name: str) -> Path:
    for folder in ["", *os.environ.get(SEARCH_PATH_VARIABLE, "").split(os.pathsep)]:
        if name and os.path.exists(Path(folder, name)):
            return Path(folder, name)
    raise UserError(
        f"no configuration file '{name}' here or in ${SEARCH_PATH_VARIABLE}; for the ready-made"
        " ones of FBM, set that variable to its configs folder"
    )
