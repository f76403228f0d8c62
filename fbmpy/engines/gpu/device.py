"""Find the GPU that JAX is to use, or say why there is none."""

import logging
import os
from typing import Any

from fbmpy.errors import UserError, extra_advice, note


def check_device(device: str, scheduler: str | None) -> None:
    """Stop early if the device is missing. With a scheduler, each worker looks for its own."""
    if device == "gpu" and scheduler is None and find_device().platform == "cpu":
        note("JAX_PLATFORMS is cpu, so --device gpu runs on JAX's CPU back end, not on a GPU")


def find_device() -> Any:
    """The first GPU. JAX's CPU back end stands in only where the user has asked for it."""
    # Otherwise JAX takes three quarters of the GPU's memory, and a second command finds none.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    try:
        import jax
    except ImportError:
        advice = extra_advice("gpu", "'jax[cuda12]'")
        raise UserError(f"--device gpu needs JAX: {advice}") from None
    # Where it finds no GPU, this logs a traceback and promises to fall back on the CPU.
    logger = logging.getLogger("jax._src.xla_bridge")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        return jax.devices("cpu" if os.environ.get("JAX_PLATFORMS") == "cpu" else "gpu")[0]
    except (RuntimeError, AssertionError):  # the second, if JAX_PLATFORMS names absent hardware
        raise UserError(
            "--device gpu: JAX finds no GPU; check nvidia-smi, and that the gpu extra is installed"
        ) from None
    finally:
        logger.disabled = was_disabled
