"""A numba type for LLVM's vectors of `Real`, with arithmetic, comparisons and memory access.

A vector holds one number for each of LANES cases. Scalars broadcast in every operation.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from fbmpy.engines.native.language import Real
from fbmpy.engines.native.pointers import PointerType, advanced, held, stack_memory
from fbmpy.engines.native.processor import register_bytes

Vector = Any  # for annotations
REAL_BYTES = np.dtype(Real).itemsize
LANES = max(4, register_bytes() // REAL_BYTES)
WIDE = 2 * LANES  # two registers at a time hide the latency of each operation
REGISTERS = 32 if LANES * REAL_BYTES == 64 else 16
_SUMS = 24  # the most that a kernel accumulates at once

_real = numba.from_dtype(Real)
_llvm_real = ir.FloatType() if REAL_BYTES == 4 else ir.DoubleType()
_llvm_bits = ir.IntType(8 * REAL_BYTES)


class VectorType(types.Type):
    def __init__(self, lanes: int, is_mask: bool = False) -> None:
        super().__init__(f"{'mask' if is_mask else 'vector'}{lanes}")
        self.lanes = lanes
        self.llvm = ir.VectorType(ir.IntType(1) if is_mask else _llvm_real, lanes)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, vector.llvm)


def _shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
    return builder.shuffle_vector(first, second, mask)


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, lanes: int) -> Any:
    if isinstance(kind, VectorType):
        return value
    empty = VectorType(lanes).llvm(ir.Undefined)
    scalar = context.cast(builder, value, kind, _real)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return _shuffle(builder, first, empty, [0] * lanes)


def _lanes(kinds: Any) -> int:
    return max((kind.lanes for kind in kinds if isinstance(kind, VectorType)), default=0)


def _define(function: Any, arity: int, emit: Callable[..., Any], gives_mask: bool = False) -> None:
    """Let `function` take vectors, or scalars beside them; `emit(builder, *operands)` lowers it."""

    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, kinds: Any, _: Any) -> Any:
            return VectorType(_lanes(kinds), gives_mask)(*kinds) if _lanes(kinds) else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, operands = _lanes(signature.args), zip(args, signature.args, strict=True)
        return emit(builder, *(_broadcast(context, builder, *each, lanes) for each in operands))

    lower_builtin(function, VectorType, *[types.Any] * (arity - 1))(lower)
    if arity == 2:
        lower_builtin(function, types.Number, VectorType)(lower)


def _arithmetic(instruction: str) -> Callable[..., Any]:
    # Fusing a multiplication with an addition is the only liberty: no reordering.
    return lambda builder, *operands: getattr(builder, instruction)(*operands, flags=["contract"])


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.fcmp_ordered(symbol, left, right)


def _bitwise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Make an operation on integers act on the bits of vectors of reals."""

    def on_bits(builder: Any, *operands: Any) -> Any:
        bits = ir.VectorType(_llvm_bits, operands[0].type.count)
        integers = [builder.bitcast(operand, bits) for operand in operands]
        return builder.bitcast(
            emit(builder, lambda n: bits([n] * bits.count), *integers), operands[0].type
        )

    return on_bits


def select(mask: Vector, chosen: Vector, otherwise: Vector) -> Vector:
    """`chosen` in the lanes where a comparison held, and `otherwise` in the rest."""


def bits_to_exponent(vector: Vector) -> Vector:
    """Shift each number's lowest bits up into its exponent."""


def exponent_to_bits(vector: Vector) -> Vector:
    """Shift each number's exponent down into its lowest bits."""


_MANTISSA_BITS = int(np.finfo(Real).nmant)
for _name in ("add", "sub", "mul", "truediv"):
    for _function in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _define(_function, 2, _arithmetic(f"f{_name[-3:]}"))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(getattr(operator, _name), 2, _comparison(_symbol), gives_mask=True)
_define(operator.neg, 1, lambda builder, vector: builder.fneg(vector))
_define(operator.and_, 2, _bitwise(lambda builder, _, left, right: builder.and_(left, right)))
_define(operator.or_, 2, _bitwise(lambda builder, _, left, right: builder.or_(left, right)))
_define(
    abs, 1, _bitwise(lambda builder, each, v: builder.and_(v, each(2 ** (8 * REAL_BYTES - 1) - 1)))
)
_define(
    bits_to_exponent, 1, _bitwise(lambda builder, each, v: builder.shl(v, each(_MANTISSA_BITS)))
)
_define(
    exponent_to_bits, 1, _bitwise(lambda builder, each, v: builder.lshr(v, each(_MANTISSA_BITS)))
)
_define(select, 3, lambda builder, mask, chosen, otherwise: builder.select(mask, chosen, otherwise))


def _loader(lanes: int) -> Any:
    vector = VectorType(lanes)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = advanced(context, builder, signature.args, args)
        return builder.load(start, align=REAL_BYTES, typ=vector.llvm)

    return intrinsic(lambda _, pointer, index: (vector(pointer, types.int64), emit))


def _zero_registers(lanes: int) -> Any:
    """An intrinsic that gives an array of zero vectors, which LLVM can keep in registers."""
    vector = VectorType(lanes)

    def emit(_: Any, builder: Any, __: Any, ___: Any) -> Any:
        registers = stack_memory(builder, vector.llvm, _SUMS)
        for number in range(_SUMS):
            place = builder.gep(registers, [ir.IntType(64)(number)], source_etype=vector.llvm)
            builder.store(vector.llvm(None), place)
        return held(builder, registers)

    return intrinsic(lambda _: (PointerType(vector)(), emit))


# load(pointer, index) reads WIDE numbers.
load, load_narrow, load_four = _loader(WIDE), _loader(LANES), _loader(4)
# Zero vectors. They live in registers once the loops that index them are unrolled.
wide_zeros, narrow_zeros = _zero_registers(WIDE), _zero_registers(LANES)


@intrinsic
def store(_: Any, pointer: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], advanced(context, builder, signature.args, args), align=REAL_BYTES)
        return context.get_dummy_value()

    return types.none(pointer, types.int64, vector), emit


def _broadcaster(lanes: int) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _broadcast(context, builder, args[0], signature.args[0], lanes)

    return intrinsic(lambda _, scalar: (VectorType(lanes)(scalar), emit))


broadcast, broadcast_narrow = _broadcaster(WIDE), _broadcaster(LANES)


def _fold_halves(builder: Any, vector: Any, lanes: int) -> Any:
    while (count := vector.type.count) > lanes:
        halves = range(count // 2), range(count // 2, count)
        vector = builder.fadd(*(_shuffle(builder, vector, vector, half) for half in halves))
    return vector


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of a vector's lanes."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.extract_element(_fold_halves(builder, args[0], 1), ir.IntType(32)(0))

    return _real(vector), emit


@intrinsic
def four_totals(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The sums of four vectors, as a vector of four, for the price of about one and a half."""
    evens = [
        start + lane for start in range(0, a.lanes, 4) for lane in (0, 2, a.lanes, a.lanes + 2)
    ]

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        def add_neighbours(left: Any, right: Any) -> Any:
            odd = _shuffle(builder, left, right, [lane + 1 for lane in evens])
            return builder.fadd(_shuffle(builder, left, right, evens), odd)

        quarters = add_neighbours(add_neighbours(*args[:2]), add_neighbours(*args[2:]))
        return _fold_halves(builder, quarters, 4)

    return VectorType(4)(a, b, c, d), emit


@intrinsic
def copy_transposed(_: Any, source: Any, starts: Any, target: Any, stride: Any) -> Any:
    """target[j * stride + i] = source[starts[i] + j], for i and j up to LANES."""
    word, half = ir.IntType(64), LANES // 2
    mixes = [
        [lane + n * LANES for lane in range(low, low + half) for n in (0, 1)] for low in (0, half)
    ]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def place(number: int, offset: Any) -> Any:
            kinds = signature.args[number], types.int64
            return advanced(context, builder, kinds, (args[number], offset))

        offsets = (builder.load(place(1, word(i)), typ=word) for i in range(LANES))
        vector = VectorType(LANES).llvm
        rows = [builder.load(place(0, each), align=REAL_BYTES, typ=vector) for each in offsets]
        for _ in range(LANES.bit_length() - 1):  # so many perfect shuffles make a transposition
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [_shuffle(builder, *pair, mix) for pair in pairs for mix in mixes]
        for j, row in enumerate(rows):
            builder.store(row, place(2, builder.mul(args[3], word(j))), align=REAL_BYTES)
        return context.get_dummy_value()

    return types.none(source, starts, target, types.int64), emit
