"""Vector instructions for the Numba loop. Left to itself, LLVM compiles short rows as scalars.

Each takes C-contiguous f32 arrays and offsets into their flattened elements.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import make_array

_Typed = tuple[Any, Callable[..., Any]]


class Vectors(NamedTuple):
    dot: Callable[..., float]
    """dot(a, i, b, j) is Σ a[i + k]·b[j + k] over one vector."""
    add: Callable[..., None]
    """add(a, i, b, j, c) does a[i + k] += c·b[j + k] over one vector."""


def _address(context: object, builder: ir.IRBuilder, kind: object, *operand: ir.Value) -> ir.Value:
    array, offset = operand
    return builder.gep(make_array(kind)(context, builder, array).data, [offset])


@intrinsic
def prefetch(_typing: object, a: types.Array, i: types.Integer) -> _Typed:
    """Starts loading the cache line of a[i]."""

    def emit(context: object, builder: ir.IRBuilder, _: object, args: list[ir.Value]) -> None:
        address = _address(context, builder, a, *args)
        read, keep, data = (ir.IntType(32)(flag) for flag in (0, 3, 1))
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, read, keep, data)

    return types.void(a, types.intp), emit


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *args: ir.Value) -> ir.Value:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, args, fastmath=["fast"] if result == ir.FloatType() else [])


def vectors(width: int) -> Vectors:
    """The operations on vectors of `width` floats."""
    vector = ir.VectorType(ir.FloatType(), width)

    def pointer(context: object, builder: ir.IRBuilder, kind: object, *at: ir.Value) -> ir.Value:
        return builder.bitcast(_address(context, builder, kind, *at), vector.as_pointer())

    @intrinsic
    def dot(_typing: object, a: object, i: object, b: object, j: object) -> _Typed:
        def emit(context: object, builder: ir.IRBuilder, _: object, args: list[Any]) -> ir.Value:
            left = builder.load(pointer(context, builder, a, *args[:2]), align=4)
            right = builder.load(pointer(context, builder, b, *args[2:]), align=4)
            product = builder.fmul(left, right, flags=["fast"])
            name = f"llvm.vector.reduce.fadd.v{width}f32"
            return _call(builder, name, ir.FloatType(), ir.FloatType()(0), product)

        return types.float32(a, types.intp, b, types.intp), emit

    @intrinsic
    def add(_typing: object, a: object, i: object, b: object, j: object, c: object) -> _Typed:
        def emit(context: object, builder: ir.IRBuilder, _: object, args: list[Any]) -> None:
            target = pointer(context, builder, a, *args[:2])
            term = builder.load(pointer(context, builder, b, *args[2:4]), align=4)
            zeros = ir.VectorType(ir.IntType(32), width)(None)
            factor = builder.insert_element(vector(None), args[4], ir.IntType(32)(0))
            factor = builder.shuffle_vector(factor, factor, zeros)
            term = builder.fmul(term, factor, flags=["fast"])
            total = builder.fadd(builder.load(target, align=4), term, flags=["fast"])
            builder.store(total, target, align=4)

        return types.void(a, types.intp, b, types.intp, types.float32), emit

    return Vectors(dot, add)
