"""The crash-safe HDF5 log, whose format docs/log-format.md describes."""

from fbmpy.log.chain import Chain
from fbmpy.log.create import copy_log, create_log, export_model, refitting
from fbmpy.log.reader import Log
from fbmpy.log.rows import Block
from fbmpy.log.writer import LogWriter
from fbmpy.rows import Row

__all__ = [
    "Block",
    "Chain",
    "Log",
    "LogWriter",
    "Row",
    "copy_log",
    "create_log",
    "export_model",
    "refitting",
]
