"""How an undefined number is shown: a dash in text, and null in JSON."""

import math
from typing import Any


def or_dash(value: float, style: str) -> str:
    return "-" if math.isnan(value) else format(value, style)


def with_nulls(value: Any) -> Any:
    """JSON has neither NaN nor infinity."""
    if isinstance(value, dict):
        return {key: with_nulls(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(with_nulls, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
