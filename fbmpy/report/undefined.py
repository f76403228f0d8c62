"""How an undefined number is shown in text."""

import math


def or_dash(value: float | None, style: str) -> str:
    return "-" if value is None or math.isnan(value) else format(value, style)
