"""Connect to a Dask scheduler, and check that it and its workers have our versions."""

import asyncio
import logging
import pkgutil
import warnings
from contextlib import suppress
from typing import Any

import fbmpy
from fbmpy.errors import UserError, extra_advice

CONNECT_SECONDS, BUSY_SECONDS = 5, 60
MATCHING_PACKAGES = ("python", "distributed", "numpy")


def connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise UserError(
            f"--scheduler needs Dask: {extra_advice('dask', 'distributed dask-jobqueue')}"
        ) from None
    # What goes wrong is reported in one line, so Dask's own tracebacks would only bury it.
    logging.getLogger("distributed").setLevel(logging.CRITICAL + 1)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with suppress(asyncio.TimeoutError):  # it is there, but busy
                return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
            return distributed.Client(address, timeout=BUSY_SECONDS, set_as_default=False)
    except (ValueError, TypeError) as error:
        raise UserError(f"cannot use '{address}' as a Dask scheduler's address: {error}") from None
    except Exception:
        raise UserError(f"no Dask scheduler answers at {address}") from None


def checked_workers(client: Any) -> set[str]:
    """Those that answer. Other versions than ours could misread a message, or give other draws."""
    versions = client.get_versions()
    ours = versions["client"]["packages"]
    places = {"scheduler": versions["scheduler"]}
    places |= {f"worker {address}": found for address, found in versions["workers"].items()}
    for place, found in places.items():
        for package in MATCHING_PACKAGES:
            parts = 2 if package == "python" else None  # its patch releases agree
            here = _release(ours.get(package), parts)
            there = _release(found["packages"].get(package), parts)
            _check_version(place, package, here, there)

    # Asked in this way, a checkout that is not installed answers too.
    question = pkgutil.resolve_name, "fbmpy:__version__"
    try:
        answers = {"scheduler": client.run_on_scheduler(*question)}
    except ImportError:
        answers = {"scheduler": None}
    replies = client.run(*question, on_error="return")
    answered = {key: it for key, it in replies.items() if isinstance(it, str | ImportError)}
    answers |= {f"worker {address}": reply for address, reply in answered.items()}
    for place, answer in answers.items():
        _check_version(place, "fbmpy", fbmpy.__version__, answer if isinstance(answer, str) else "")
    return answered.keys() & versions["workers"].keys()


def _check_version(place: str, package: str, here: str, there: str) -> None:
    if there != here:
        found = f"{package} {there}" if there else f"no {package}"
        raise UserError(f"the Dask {place} has {found}, but this command has {package} {here}")


def _release(version: str | None, parts: int | None) -> str:
    return ".".join((version or "").split(".")[:parts])
