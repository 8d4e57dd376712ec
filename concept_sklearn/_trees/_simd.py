"""Operations on a few dozen rows at once, for use inside kernels.

They are plain LLVM vector instructions, which compile for any processor. Unlike a loop over an
array, a vector stays in registers from one split to the next. Offsets are not checked.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

if TYPE_CHECKING:
    from numba.core.base import BaseContext
    from numba.core.datamodel.manager import DataModelManager
    from numba.core.typing import Context, Signature

LANES = 32


def _vector(bits: int) -> ir.VectorType:
    return ir.VectorType(ir.IntType(bits), LANES)


class Vector(types.Type):
    def __init__(self, bits: int) -> None:
        self.bits = bits
        super().__init__(name=f"Vector{bits}x{LANES}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, kind: Vector) -> None:
        super().__init__(manager, kind, _vector(kind.bits))


def _splat(builder: ir.IRBuilder, scalar: ir.Value) -> ir.Value:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined)
    one = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(one, empty, ir.Constant(_vector(32), None))


def _address(
    context: BaseContext,
    builder: ir.IRBuilder,
    signature: Signature,
    values: Sequence[ir.Value],
    position: int,
) -> ir.Value:
    """Return the address of an element: the array is at ``position``, its offset next."""
    array = context.make_array(signature.args[position])(context, builder, values[position])
    return builder.gep(array.data, [values[position + 1]])


def _load(builder: ir.IRBuilder, address: ir.Value, bits: int) -> ir.Value:
    return builder.load(builder.bitcast(address, _vector(bits).as_pointer()), align=1)


def _gather(builder: ir.IRBuilder, address: ir.Value, offsets: ir.Value, bits: int) -> ir.Value:
    result = ir.Constant(_vector(bits), ir.Undefined)
    for lane in map(ir.IntType(32), range(LANES)):
        offset = builder.extract_element(offsets, lane)
        result = builder.insert_element(result, builder.load(builder.gep(address, [offset])), lane)
    return result


@intrinsic
def all_leaves(typing: Context, masks: types.Type) -> Any:
    """Words as wide as ``masks``, with every bit set."""
    bits = masks.dtype.bitwidth
    return Vector(bits)(masks), lambda *_: ir.Constant(_vector(bits), [-1] * LANES)


@intrinsic
def every_lane(typing: Context) -> Any:
    return Vector(1)(), lambda *_: ir.Constant(_vector(1), [1] * LANES)


@intrinsic
def beyond(
    typing: Context, cells: types.Type, at: types.Type, low: types.Type, high: types.Type
) -> Any:
    """Whether each code from ``cells[at]`` on is outside ``low`` to ``high``."""

    def build(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        codes = _load(builder, _address(context, builder, signature, values, 0), 16)
        shifted = builder.sub(
            codes, _splat(builder, values[2])
        )  # below low wraps around to the top
        return builder.icmp_unsigned(
            ">", shifted, _splat(builder, builder.sub(values[3], values[2]))
        )

    return Vector(1)(cells, types.intp, types.uint16, types.uint16), build


@intrinsic
def listed(
    typing: Context, cells: types.Type, at: types.Type, tables: types.Type, entry: types.Type
) -> Any:
    """``tables[entry + code]`` for each code from ``cells[at]`` on."""

    def build(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        codes = _load(builder, _address(context, builder, signature, values, 0), 16)
        table = _address(context, builder, signature, values, 2)
        return builder.trunc(
            _gather(builder, table, builder.zext(codes, _vector(32)), 8), _vector(1)
        )

    return Vector(1)(cells, types.intp, tables, types.intp), build


@intrinsic
def rule_out(typing: Context, words: types.Type, where: types.Type, mask: types.Type) -> Any:
    def build(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        return builder.select(
            values[1], builder.and_(values[0], _splat(builder, values[2])), values[0]
        )

    return words(words, where, mask), build


@intrinsic
def look_up(typing: Context, value: types.Type, first: types.Type, words: types.Type) -> Any:
    """``value.flat[first + n]``, where n is each word's lowest set bit."""

    def build(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        kind, flag = values[2].type, ir.IntType(1)
        name = f"llvm.cttz.v{LANES}i{words.bits}"
        count = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(kind, [kind, flag]), name
        )
        leaves = builder.call(count, [values[2], flag(1)])
        return _gather(builder, _address(context, builder, signature, values, 0), leaves, 64)

    return Vector(64)(value, types.intp, words), build


@intrinsic
def choose(typing: Context, where: types.Type, if_true: types.Type, if_false: types.Type) -> Any:
    return if_true(where, if_true, if_false), lambda _, builder, __, values: builder.select(*values)


@intrinsic
def add(typing: Context, totals: types.Type, at: types.Type, terms: types.Type) -> Any:
    """Add to the elements from ``totals[at]`` on."""

    def build(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> None:
        address = _address(context, builder, signature, values, 0)
        total = builder.add(_load(builder, address, 64), values[2])
        builder.store(total, builder.bitcast(address, _vector(64).as_pointer()), align=1)

    return types.void(totals, types.intp, terms), build
