"""Where compiled kernels are kept, under names that change with all that their code depends on."""

import hashlib
import os
import re
import tempfile
from pathlib import Path

import llvmlite

from fbmpy.engines.native.processor import processor
from fbmpy.errors import UserError

PACKAGE = Path(__file__).resolve().parents[2]
COMPILER = "fbmpy.engines.native.compiler"
_IMPORT = re.compile(rb"^from (fbmpy\.(?:engines|net)\.\S+) import", re.MULTILINE)


def cache_name(module: str, precision: str) -> str:
    """A digest of the processor, and of the sources that the module and the compiler import."""
    digest = hashlib.sha256(repr((precision, processor(), llvmlite.__version__)).encode())
    modules = [module, COMPILER]
    for name in modules:  # grows as imports are found
        source = PACKAGE.joinpath(*name.split(".")[1:]).with_suffix(".py").read_bytes()
        digest.update(source)
        if name.startswith("fbmpy.net."):
            continue  # kernels take only constants from there, which its imports cannot change
        modules += sorted({found.decode() for found in _IMPORT.findall(source)} - set(modules))
    return f"{module.rpartition('.')[2]}-{precision}-{digest.hexdigest()[:24]}"


def cache_folder() -> Path:
    """$FBMPY_CACHE or the user's cache; for a user with no home, a private temporary folder."""
    home_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(os.environ.get("FBMPY_CACHE") or os.path.join(home_cache, "fbmpy"))
    if _make_writable(folder):
        return folder
    private = Path(tempfile.gettempdir(), f"fbmpy-{os.getuid()}")
    # What is found there gets run, so nobody else may have been able to put it there.
    if _make_writable(private):
        status = private.lstat()
        if status.st_uid == os.getuid() and not status.st_mode & 0o022:
            return private
    raise UserError(f"cannot keep compiled code in {folder}; set FBMPY_CACHE to a writable folder")


def _make_writable(folder: Path) -> bool:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)
