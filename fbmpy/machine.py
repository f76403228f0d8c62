"""The limits that a machine, a container or a batch system puts on this process."""

import os
import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fbmpy.errors import UserError

OWN_GROUPS, ALL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def require_memory(size: float, what: str) -> None:
    if size > usable_bytes():
        raise UserError(f"{what} would need about {size / 1e9:.2g} GB of memory, and {shortage()}")


def shortage() -> str:
    limit = f"this process may use {usable_bytes() / 1e9:.2g} GB"
    return f"{limit}; give it more, or use fewer rows or columns"


def usable_bytes() -> int:
    """The machine's memory, or any lower limit of a container or of `ulimit -v`."""
    limits = [own[0] for own in group_limits("memory", ["memory.max"], ["memory.limit_in_bytes"])]
    if (addresses := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limits.append(addresses)
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *limits])


def group_limits(controller: str, files: list[str], older_files: list[str]) -> Iterator[list[int]]:
    """The numbers in the files of this process's control group, and of each group above it."""
    groups = {"": "/", controller: "/"}
    with suppress(OSError):
        for _, controllers, path in (
            it.split(":", 2) for it in OWN_GROUPS.read_text().splitlines()
        ):
            groups |= dict.fromkeys(controllers.split(","), path)
    for folder, names in ("", files), (controller, older_files):
        own = Path(groups[folder].lstrip("/"))
        for group in own, *own.parents:
            with suppress(OSError, ValueError):  # no such file, or the word "max"
                texts = ((ALL_GROUPS / folder / group / name).read_text() for name in names)
                if (numbers := [int(word) for text in texts for word in text.split()])[0] > 0:
                    yield numbers
