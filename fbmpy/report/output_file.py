"""Write a page, a figure or an export whole or not at all, and never over something else."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager

from fbmpy.errors import UserError
from fbmpy.log import disk
from fbmpy.log.recognise import may_be_log
from fbmpy.scratch import scratch_folder

FIGURE_SUFFIXES = (".png", ".svg", ".pdf")
KNOWN_SUFFIXES = """.onnx .ort .pmml .pt .pth .safetensors .pb .tflite .keras .mlmodel .cbm .pkl
.pickle .joblib .rds .rdata .npy .npz .mat .json .xml .yaml .yml .csv .tsv .txt .xls .xlsx .parquet
.feather .html .htm .md .docx .pdf .png .svg .jpg .jpeg .zip .gz .nc .nc4 .netcdf .cdf""".split()


def refuse_other_format(path: str, own: Sequence[str], advice: str) -> None:
    """If the name's suffix promises a format that is not among those that may be written."""
    suffix = os.path.splitext(path)[1].lower()
    if suffix in KNOWN_SUFFIXES and suffix not in own:
        raise UserError(f"{path} would not be a {suffix} file; {advice}")


@contextmanager
def replacing(path: str, suffixes: Sequence[str], source: str | None = None) -> Iterator[str]:
    """Give a name to write to, which becomes `path` if all goes well.

    A file that is there already is replaced only if it has one of the suffixes and is no log.
    The new one is as private as that, and as any `source`.
    """
    target = os.path.realpath(path)
    _check_replaceable(path, suffixes)
    with ExitStack() as stack:
        with disk.naming_failures(path):
            folder = stack.enter_context(scratch_folder(os.path.dirname(target)))
        scratch = os.path.join(folder, os.path.basename(path))
        try:
            yield scratch
        except OSError as error:
            if error.filename not in (None, scratch):  # about something that was being read
                raise
            reason = os.strerror(error.errno) if error.errno else error
            raise UserError(f"cannot write {path}: {reason}") from None
        _check_replaceable(path, suffixes)
        with disk.naming_failures(path):
            with open(scratch, "r+b") as file:  # NFS may tell of a full disk only now
                disk.inherit_access(file.fileno(), target)
                disk.keep_as_private(file.fileno(), source)
                disk.sync(file.fileno())
            disk.rename(scratch, target)


def replacing_figure(path: str) -> AbstractContextManager[str]:
    """Its suffix chooses its format."""
    if os.path.splitext(path)[1].lower() not in FIGURE_SUFFIXES:
        raise UserError(f"--out {path}: the name must end in {', '.join(FIGURE_SUFFIXES)}")
    return replacing(path, FIGURE_SUFFIXES)


def _check_replaceable(path: str, suffixes: Sequence[str]) -> None:
    """Only an empty file, or one with a suffix of this kind of output, may be overwritten."""
    if not os.path.basename(path) or (os.path.exists(path) and not os.path.isfile(path)):
        raise UserError(f"'{path}' is not the name of an ordinary file")
    if not os.path.exists(path):
        return
    if may_be_log(path):
        raise UserError(f"{path} looks like a log, so it is not overwritten; choose another name")
    if os.path.getsize(path) and not path.lower().endswith(tuple(suffixes)):
        raise UserError(
            f"{path} exists and does not end in {suffixes[0]}, so it is not overwritten"
        )
    disk.check_writable(path)
