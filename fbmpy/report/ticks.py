"""Ticks along a column, written as its table would write them."""

from matplotlib import dates, ticker
from matplotlib.axis import Axis, XAxis

from fbmpy.arrays import Floats
from fbmpy.data.columns.axes import Kind
from fbmpy.report.canvas import label

QUARTERS = {"Jan": 0, "Apr": 90, "Jul": 181, "Oct": 273}  # their first days


def name_labels(axis: Axis, places: Floats, texts: list[str]) -> None:
    texts = _short_labels(texts)
    axis.set_ticks(places, texts)
    if isinstance(axis, XAxis) and len(texts) * max(map(len, texts)) > 36:
        for text in axis.get_ticklabels():
            text.set(rotation=40, horizontalalignment="right", rotation_mode="anchor")


def _short_labels(texts: list[str]) -> list[str]:
    """Labels that begin alike keep their ends, and if need be more, so that they stay apart."""

    def ends(text: str, size: int) -> str:
        return text if len(text) <= 2 * size + 1 else f"{text[:size]}…{text[-size:]}"

    choices = [[label(text, 16) for text in texts]]
    choices += [[label(ends(text, size)) for text in texts] for size in (8, 12, 16)]
    return max(choices, key=lambda choice: len({*choice}))


def mark_positions(axis: Axis, kind: Kind) -> None:
    """Matplotlib counts days from 1970 too."""
    if kind == "date":
        locator = dates.AutoDateLocator(minticks=3, maxticks=7)
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))
    elif kind == "season":
        axis.set_major_locator(ticker.FixedLocator([*QUARTERS.values()]))
        axis.set_major_formatter(ticker.FixedFormatter([*QUARTERS]))
    elif kind == "hour":
        axis.set_major_locator(ticker.MaxNLocator(6, integer=True, steps=[1, 2, 3, 6, 10]))
        axis.set_major_formatter(ticker.StrMethodFormatter("{x:02.0f}:00"))
    else:
        assert kind in ("number", "label"), kind
        axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(ticker.FuncFormatter(tick_text))


def tick_text(value: float, _: object) -> str:
    """With no factor in a corner, and no comma in a year."""
    return format(value + 0.0, ",.10g" if abs(value) >= 1e4 else ".10g").replace("-", "−")
