"""Read the estimators of the first release, which pickled its own objects and not plain data.

Pickle makes each object without calling its class, and fills in its `__dict__`. So any class will
do in the old one's place, and only `vars` may be asked of the result. The JSON made from it is
that of a first-release log, which always opens.
"""

import importlib
import math
import sys
from types import ModuleType, SimpleNamespace
from typing import Any

PICKLED_CLASSES = {
    "fbmpy.net.layout": ("Group", "Layout"),
    "fbmpy.predict.outputs": ("Networks",),
    "fbmpy.run.fitting.fitted": ("FittedModel",),
    "fbmpy.spec.data": ("DataSpec",),
    "fbmpy.spec.model": ("ModelSpec",),
    "fbmpy.spec.network": ("GroupSpec", "NetSpec"),
    "fbmpy.spec.prior": ("Prior",),
    "fbmpy.spec.table": ("Column", "TableSpec"),
    "fbmpy.spec.transform": ("Transform",),
}


def stand_in_for_moved_classes() -> None:
    """A pickle names its estimator first, so `fbmpy.sklearn` calls this in time for the rest."""
    for path, names in PICKLED_CLASSES.items():
        try:
            module = importlib.import_module(path)
        except ModuleNotFoundError:
            module = sys.modules[path] = ModuleType(path)
        for name in names:
            vars(module).setdefault(name, SimpleNamespace)


def plain_model(fitted: object) -> dict[str, Any]:
    """An unpickled FittedModel as the argument of `FittedModel.from_plain`."""
    state = vars(fitted)
    layout = vars(state["layout"])
    net, model = _plain(layout["net"]), _plain(layout["model"])
    for group in net["groups"]:
        group["prior"] = _prior_word(**group["prior"])
        del group["connections"]  # an estimator's network has no configurations
    noise = [_prior_word(**model["noise"])] if model["noise"] else []
    return {
        "table": _plain(state["table"]),
        "data": _plain(state["data"]),
        "net": net,
        "model": {"words": [model["kind"], *noise]},
        "networks": _plain(state["networks"]),
        "from_warmup": state["from_warmup"],
    }


def _plain(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    if hasattr(value, "__dict__"):
        return {name: _plain(item) for name, item in vars(value).items()}
    return value


def _prior_word(width: float, alphas: list[float], scaled: bool) -> str:
    numbers = [repr(number) if math.isfinite(number) else "" for number in (width, *alphas)]
    return "x" * scaled + ":".join(numbers)
