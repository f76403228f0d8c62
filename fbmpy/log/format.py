"""The names and limits of the log format."""

FORMAT = "fbmpy log"
VERSION = 2

SPECS = "specs/"  # a JSON history for each specification
DATA = "data/"  # stored arrays
CASE_GROUPS = ("train/", "test/")  # the stored arrays that go with the "data" specification
BY_TARGET = "by_target"  # the key under which a specification has one for each of several
NEIGHBOURS = "train/neighbours_"
HELD_OUT = "train/held_out_"  # as private as the training cases, these go where those go
ITERATIONS = "iterations/"  # columns, indexed by chain and position
COUNTS = "counts"  # each chain's committed rows
STAMP = "stamp"  # random bytes that tell this file from any other
CHECKSUMS = "checksums/"  # followed by the name of the dataset that they guard
LEAST_COUNTS = CHECKSUMS + COUNTS  # counts that are known to have reached the disk

REQUIRED_COLUMNS = ("iteration", "weights", "sigmas")

# The stamp's first bytes pass on to a rebuilt file that keeps every row and array as it was.
STAMP_BYTES, LINEAGE_BYTES = 16, 8

MAX_LOG_BYTES = 10**12
MAX_CHAINS = 1024
MAX_ITERATION = 2**62

# What is copied or buffered at a time, so that memory does not grow with the log.
BLOCK_BYTES = 8 * 2**20


def size_text(size: float) -> str:
    """Write a number of bytes as people do."""
    for unit in ("bytes", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} TB"
