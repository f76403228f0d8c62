"""Long stretches of regular delimited text, split by Arrow."""

import re
from functools import reduce

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv

from fbmpy.arrays import Integers
from fbmpy.data.files.cells import ArrowCells, Block, arrow_text


def split_by_arrow(
    text: str, line_count: int, separator: str, width: int, irregular: str
) -> tuple[Block, Integers] | None:
    """The rows and the empty rows, with lines counted from 0; None if the text needs more care."""
    whole, gap = ArrowCells(arrow_text(text)), re.escape(separator)
    # Arrow forgives stray quotation marks, and knows no runs of blanks.
    bare = r'[^"\s]+' if separator == " " else rf'[^"\n{gap}]*'
    well_formed = rf'^(?:(?:(?:"[^"]*")+|{bare})[{gap}\n])*$'
    if ('"' in text or separator == " ") and not whole.contains(well_formed):
        # Blanks may stand before quotes. One that is within quotes here ends its cell anyway.
        whole = ArrowCells(arrow_text(text.replace(separator + ' "', separator + '"')))
        if '""' in text or not whole.contains(well_formed):
            return None
    columns = _columns(whole, separator, width) or _columns(whole, separator, width + 1)
    if not columns or any(ArrowCells(spare).contains(r"\S") for spare in columns[width:]):
        return None
    # An irregular row shows in its first filled cell, so the first column is usually enough.
    first_cells = ArrowCells(columns[0])
    starts_blank = first_cells.contains(r"^\s*$")
    if (whole if starts_blank else first_cells).contains(irregular):
        return None
    heights = np.ones(len(columns[0]), np.int64)
    if len(heights) < line_count:
        for column in columns:
            heights += np.from_dlpack(compute.count_substring(column, "\n")).astype(int)
    lines, empty_lines = heights.cumsum() - heights, np.empty(0, np.int64)
    if starts_blank:
        if width == 1:
            return None  # "" is a gap, and Arrow cannot tell it from an empty line
        is_filled = reduce(
            compute.or_, (compute.match_substring_regex(each, r"\S") for each in columns)
        )
        kept = np.from_dlpack(is_filled.cast("int8")) == 1
        lines, empty_lines = lines[kept], lines[~kept]
        columns = [column.filter(is_filled) for column in columns]
    return Block(lines, [*map(ArrowCells, columns[:width])]), empty_lines


def _columns(whole: ArrowCells, separator: str, width: int) -> list[pa.Array]:
    """None of them, unless each row has this many fields."""
    names = [*map(str, range(width))]
    try:
        table = csv.read_csv(
            whole.raw.buffers()[2],
            csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 30),
            csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return []
    return [column.chunk(0) for column in table.combine_chunks()]
