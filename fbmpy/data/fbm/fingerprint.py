"""Noticing cheaply that a file is no longer what it was."""

import os
import stat
import zlib

_MAX_CHECKSUM_BYTES = 1 << 23  # larger files are judged by their time of modification


def fingerprint(path: str) -> list[int] | None:
    """Numbers that change with a file's contents; None if it is no readable, ordinary file."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return None
        if status.st_size > _MAX_CHECKSUM_BYTES:
            return [status.st_size, status.st_mtime_ns]
        with open(path, "rb") as file:
            return [status.st_size, zlib.crc32(file.read())]
    except OSError:
        return None
