"""The look of figures, and their way into the page."""

import base64
import io
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
from matplotlib import font_manager, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from fbmpy.arrays import Floats
from fbmpy.errors import note
from fbmpy.report.printable import printable

BLUE, ORANGE, INK, GREY, SHADE = "#2a6fbb", "#d9661f", "#28313b", "#8792a0", "#eef1f4"
PALETTE = [BLUE, ORANGE, "#1f9a6c", "#b8509e", "#c9a100", "#39aed1", "#c23b3b", "#6a55c2"]
PALETTE += ["#7d5a3c", "#86a528", "#ee8fb0", "#1c4559"]
LONGEST_LABEL = 40
LARGEST_DRAWN = 1e150  # beyond this, matplotlib's arithmetic on an axis can overflow

STYLE: dict[str, Any] = {
    "text.parse_math": False,  # a `$` in a column's name is a dollar
    "svg.fonttype": "none",  # the browser draws the text, so every script shows
    "svg.hashsalt": "fbmpy",  # the same log gives the same page
    "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": SHADE,
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "xtick.labelsize": 9,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
    "ytick.labelsize": 9,
}


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    address: str  # a data: address that holds the whole SVG
    legend: list[tuple[str, str]] = field(default_factory=list)  # colours and their meanings


@contextmanager
def page_style() -> Iterator[None]:
    """Draw within this, whatever the user's own matplotlib settings."""
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # only from the font that measures
        yield


def save(figure: Figure, path: str, dpi: int) -> None:
    """As a file, in any installed font that has the characters that the usual one lacks."""
    texts = figure.findobj(Text)
    lacking = {*map(ord, "".join(each.get_text() for each in texts))} - {*range(0x250)}
    fonts = []
    usual = font_manager.findfont(font_manager.FontProperties())
    for file in chain([usual], _installed_fonts()) if lacking else ():
        with suppress(OSError, RuntimeError):  # as from a font of bitmaps
            if found := lacking & FT2Font(file).get_charmap().keys():
                font_manager.fontManager.addfont(file)
                fonts.append(FT2Font(file).family_name)
                lacking -= found
        if not lacking:
            break
    logging.getLogger(font_manager.__name__).setLevel(logging.ERROR)  # of a font with no bold
    for text in texts if fonts else ():
        text.set_fontfamily([*dict.fromkeys([*text.get_fontfamily(), *fonts])])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(path, dpi=dpi)
    if lacking and not path.lower().endswith(".svg"):  # whose viewer draws the text
        example = "".join(map(chr, sorted(lacking)[:5]))
        note(f"Warning: no font here has {example}, so they are boxes; add one, or write .svg.")


def _installed_fonts() -> Iterator[str]:
    """Plain ones first. Matplotlib's own list misses any installed since it was made."""
    files = sorted(font_manager.findSystemFonts())
    yield from sorted(files, key=lambda it: ("Sans" not in it, "Bold" in it, "Mono" in it))


def new_axes(across: str, up: str, inches: tuple[float, float] = (4.6, 3.5)) -> Axes:
    axes = Figure(figsize=inches, layout="constrained").subplots()
    axes.set(xlabel=label(across), ylabel=label(up))
    return axes


def picture(
    axes: Axes, title: str, caption: str = "", legend: Sequence[tuple[str, str]] = ()
) -> Picture:
    svg, figure = io.BytesIO(), axes.figure
    assert isinstance(figure, Figure)
    unsigned = dict.fromkeys(["Date", "Creator", "Format", "Type"])
    figure.savefig(svg, format="svg", dpi=170, metadata=unsigned)
    address = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    return Picture(title, caption, address, list(legend))


def label(text: str, longest: int = LONGEST_LABEL) -> str:
    """Short enough for an axis."""
    text = printable(text)
    return text if len(text) <= longest else text[: longest - 1] + "…"


def drawable(values: Floats) -> Floats:
    return np.where(np.abs(values, dtype=float) < LARGEST_DRAWN, values, np.nan)


def padded_range(*arrays: Floats) -> tuple[float, float]:
    """Limits for an axis that shows all these values."""
    values = drawable(np.concatenate([np.ravel(array) for array in arrays]))
    values = values[~np.isnan(values)]
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    margin = max(0.05 * (high - low), 1e-6 * abs(high)) or 1
    return low - margin, high + margin
