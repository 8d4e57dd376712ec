"""Operations on a few dozen rows at once, for use inside kernels.

They are plain LLVM vector instructions, which compile for any processor. Unlike a loop over an
array, they need no test for overlapping arrays or a ragged end. Offsets are not checked.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import types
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
def get(typing: Context, array: types.Type, at: types.Type) -> Any:
    """The bytes from ``array[at]`` on."""

    def build(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        return _load(builder, _address(context, builder, signature, values, 0), 8)

    return Vector(8)(array, types.intp), build


@intrinsic
def put(typing: Context, array: types.Type, at: types.Type, vector: types.Type) -> Any:
    """Set the bytes from ``array[at]`` on."""

    def build(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> None:
        address = _address(context, builder, signature, values, 0)
        builder.store(values[2], builder.bitcast(address, _vector(8).as_pointer()), align=1)

    return types.void(array, types.intp, vector), build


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
def equal(typing: Context, vector: types.Type, byte: types.Type) -> Any:
    def build(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        return builder.icmp_unsigned("==", values[0], _splat(builder, values[1]))

    return Vector(1)(vector, types.uint8), build


@intrinsic
def choose(typing: Context, where: types.Type, if_true: types.Type, if_false: types.Type) -> Any:
    return if_true(where, if_true, if_false), lambda _, builder, __, values: builder.select(*values)
