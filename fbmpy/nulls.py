"""JSON has neither NaN nor infinity, so an undefined number is null."""

import math
from typing import Any


def with_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: with_nulls(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(with_nulls, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
