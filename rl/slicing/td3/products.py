"""Batched float32 matrix products for small networks, compiled for the processor at hand.

At a batch of 64, torch spends as long on preparing a product as on the product. Numba does not
keep a tile of sums in registers by itself, so the innermost loop is written in LLVM's vectors.
"""

import functools
from typing import Any

import numba
import numpy as np
import torch
from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic
from torch import Tensor

from bilevel.compiled import kernel
from rl.slicing.episodes.base import Singles

_HAS_WIDE_VECTORS = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
_ROWS, _COLUMNS = (4, 64) if _HAS_WIDE_VECTORS else (6, 16)
"""A tile's sums fill most of the vector registers."""


def product(left: Tensor, right: Tensor, out: Tensor | None = None) -> Tensor:
    """torch.bmm, in which each matrix of `left` may serve several consecutive ones of `right`."""
    (matrices, rows, _), (count, depth, columns) = left.shape, right.shape
    if matrices == count and depth == 1:
        return torch.mul(left, right, out=out)
    if matrices == count and columns == 1:
        return torch.sum(left * right.mT, dim=2, keepdim=True, out=out)
    if not left.is_cpu:
        return torch.bmm(left.repeat_interleave(count // matrices, dim=0), right, out=out)
    if out is None:
        out = torch.empty(count, rows, columns)
    _compiled()(left.numpy(), right.numpy(), out.numpy())
    return out


@functools.cache
def _compiled() -> Any:
    """One version for all strides, where Numba would compile one for each mix of them."""
    strided, contiguous = numba.float32[:, :, :], numba.float32[:, :, ::1]
    dispatcher: Any = _multiply
    dispatcher.compile((strided, strided, contiguous))
    dispatcher.disable_compile()
    return dispatcher


@kernel
def _multiply(left: Singles, right: Singles, out: Singles) -> None:
    (_, depth, columns), rows = right.shape, left.shape[1]
    panel = np.zeros((depth, _COLUMNS), np.float32)
    edge = np.empty((rows, _COLUMNS), np.float32)
    for index in range(len(right)):
        factor = left[index * len(left) // len(right)]
        for first in range(0, columns, _COLUMNS):
            width = min(columns - first, _COLUMNS)
            source, target = right[index, :, first:], out[index, :, first:]
            if width < _COLUMNS or right.strides[2] != right.itemsize:
                for inner in range(depth):
                    for column in range(width):
                        panel[inner, column] = source[inner, column]
                source = panel
            for row in range(0, rows, _ROWS):
                _tile(factor[row:], source, (target if width == _COLUMNS else edge)[row:])
            if width < _COLUMNS:
                for row in range(rows):
                    for column in range(width):
                        target[row, column] = edge[row, column]


@intrinsic
def _tile(_: Any, left: Any, right: Any, out: Any) -> Any:
    """out[:_ROWS, :_COLUMNS] = left[:_ROWS] @ right[:, :_COLUMNS]. Rows of the last two are dense.

    Where `left` has fewer rows, its last one is worked out again in their place.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        arrays = [
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        ]
        vector = ir.VectorType(ir.FloatType(), _COLUMNS)
        lane = ir.IntType(32)
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{_COLUMNS}f32"
        )

        def address(which: int, row: Any, column: Any, kind: Any) -> Any:
            down, across = cgutils.unpack_tuple(builder, arrays[which].strides)
            offset = builder.add(builder.mul(row, down), builder.mul(column, across))
            start = builder.bitcast(arrays[which].data, cgutils.voidptr_t)
            return builder.bitcast(builder.gep(start, [offset]), kind.as_pointer())

        count, depth = cgutils.unpack_tuple(builder, arrays[0].shape)
        zero, last = count.type(0), builder.sub(count, count.type(1))
        wanted = [count.type(row) for row in range(_ROWS)]
        rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in wanted]
        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in rows]
        with cgutils.for_range(builder, depth) as loop:
            factors = builder.load(address(1, loop.index, zero, vector), align=4)
            for row, total in zip(rows, sums, strict=True):
                number = builder.load(address(0, row, loop.index, ir.FloatType()))
                single = builder.insert_element(vector(None), number, lane(0))
                spread = builder.shuffle_vector(single, single, ir.VectorType(lane, _COLUMNS)(None))
                builder.store(builder.call(fused, [spread, factors, builder.load(total)]), total)
        for row, total in zip(rows, sums, strict=True):
            builder.store(builder.load(total), address(2, row, zero, vector), align=4)

    return numba.void(left, right, out), generate
