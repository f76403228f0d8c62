"""A network's tables for the inputs that kernels/inputs.py makes as they are needed."""

from typing import Any

import numpy as np

from fbmpy.cases import Expansion
from fbmpy.engines.alignment import round_up
from fbmpy.engines.native.loader import load_kernels
from fbmpy.engines.program import Program
from fbmpy.engines.structs.network import Expander, Lookup
from fbmpy.net.layout import Layout


def expansion_fields(expansion: Expansion, precision: str, real: Any, width: int) -> dict[str, Any]:
    """`width` is a vector's."""
    pairs = [np.stack([each[:-1], np.diff(each, axis=0)], axis=1) for each in expansion.tables]
    starts = np.cumsum([0, *(each.size for each in pairs)])
    expanders = [
        Expander.row(start=start, width=each.shape[2], last_row=len(each) - 1)
        for start, each in zip(starts, pairs, strict=False)
    ]
    units = sum(each.shape[2] for each in pairs)
    return {
        "expand": load_kernels("inputs", precision).address_of("expand"),
        "expanders": np.array(expanders),
        "expansion": np.concatenate([*map(np.ravel, pairs), np.zeros(width)], dtype=real),
        "case_starts": np.arange(width) * (round_up(units, width) + width),
        "unit_count": units,
    }


def lookup_fields(
    layout: Layout, program: Program, expansion: Expansion | None, precision: str
) -> dict[str, Any]:
    widths = (
        [each.shape[1] for each in expansion.tables] if expansion else [1] * layout.net.sizes[0]
    )
    columns, lookups, code = np.repeat(np.arange(len(widths)), widths), [], 0
    for table, places in layout.tables():
        own = {"column": columns[table.first], "first_unit": table.first, "width": table.width}
        lookups.append(
            Lookup.row(**own, labels=table.labels, first_weight=places.start, first_code=code)
        )
        code += table.width
    kernels = load_kernels("inputs", precision)
    return {
        "lookups": np.array(lookups),
        "lookup_count": len(lookups),
        "look_up": kernels.address_of("look_up"),
        "scatter": kernels.address_of("scatter"),
        "first_code_block": program.embedding_blocks.start,
        "code_blocks_stop": program.embedding_blocks.stop,
    }
