"""A `Lanes` value for numba: one vector register of floats, with + - * / lane by lane.

LLVM vectorises plain loops one at a time, and so cannot keep six output rows in registers while
it sweeps the inputs. These few primitives can. They lower to generic LLVM vectors, so they run on
any processor.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()
LANES = 16 if "+avx512f" in _FEATURES else 8
LINE = 64  # bytes in a cache line

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"Lanes{LANES}")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Point at matrix[row, column], from the first three arguments of an intrinsic.

    A flat array counts as one column.
    """
    kind = signature.args[0]
    matrix = context.make_array(kind)(context, builder, args[0])
    row, column = (context.cast(builder, args[i], signature.args[i], types.intp) for i in (1, 2))
    if kind.ndim > 1:
        row = builder.mul(row, builder.extract_value(matrix.shape, 1))
    lanes = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return builder.bitcast(
        builder.gep(builder.gep(matrix.data, [row]), [column]), lanes.as_pointer()
    )


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, LANES), picks))


def _as_lanes(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _lanes:
        return value
    scalar = context.cast(builder, value, numba_type, types.float32)
    single = builder.insert_element(_VECTOR(ir.Undefined), scalar, _INT(0))
    return _shuffle(builder, single, single, [0] * LANES)


@intrinsic
def load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Read matrix[row, column : column + LANES], which holds float32 or signed integers."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        found = builder.load(address, align=matrix.dtype.bitwidth // 8)
        return found if matrix.dtype == types.float32 else builder.sitofp(found, _VECTOR)

    return _lanes(matrix, row, column), build


@intrinsic
def store(typing: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """Write matrix[row, column : column + LANES]."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _address(context, builder, signature, args), align=4)

    return types.void(matrix, row, column, _lanes), build


def _prefetcher(writing: bool) -> Any:
    @intrinsic
    def prefetch(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
        """Start to fetch the cache line of matrix[row, column]."""

        def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
            line = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
            kind = ir.FunctionType(ir.VoidType(), [line.type, _INT, _INT, _INT])
            function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            builder.call(function, [line, _INT(int(writing)), _INT(3), _INT(1)])

        return types.void(matrix, row, column), build

    return prefetch


prefetch, prefetch_to_read = _prefetcher(True), _prefetcher(False)


@intrinsic
def per_line(typing: Any, matrix: Any) -> Any:
    """How many of a matrix's numbers fill a cache line, as a constant."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.get_constant(types.intp, 8 * LINE // matrix.dtype.bitwidth)

    return types.intp(matrix), build


@intrinsic
def count_one(typing: Any, counts: Any, index: Any) -> Any:
    """counts[index] += 1, which other threads may be doing too."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = context.make_array(signature.args[0])(context, builder, args[0]).data
        builder.atomic_rmw("add", builder.gep(start, [args[1]]), _INT(1), "monotonic")

    return types.void(counts, types.intp), build


@intrinsic
def spread(typing: Any, value: Any) -> Any:
    """Put one number in every lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _as_lanes(context, builder, args[0], value)

    return _lanes(value), build


@intrinsic
def advance(typing: Any, index: Any, step: Any) -> Any:
    """index + step, hidden from the optimiser so that it leaves the loop as written.

    Unrolling loops of five or seven rounds costs more in set-up and missed branches than it saves.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total = builder.add(*args)
        hidden = builder.asm(ir.FunctionType(total.type, [total.type]), "", "=r,0", [total], False)
        builder.assume(builder.icmp_signed(">=", hidden, total.type(0)))
        return hidden

    return types.intp(types.intp, types.intp), build


@intrinsic
def totals(typing: Any, vectors: Any) -> Any:
    """Sum each of up to eight vectors: lane i of the result is the total of vectors[i]."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        level = cgutils.unpack_tuple(builder, args[0])
        stride = 1
        while stride < LANES:  # each round interleaves the partial sums of two vectors
            level += level[-1:] * (len(level) % 2)
            own = [lane + LANES * bool(lane & stride) for lane in range(LANES)]
            partner = [lane ^ stride for lane in own]
            level = [
                builder.fadd(_shuffle(builder, a, b, own), _shuffle(builder, a, b, partner))
                for a, b in zip(level[::2], level[1::2], strict=True)
            ]
            stride *= 2
        return level[0]

    return _lanes(vectors), build


def _define(function: Callable[..., Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    """Make a binary function work lane by lane, on two vectors or a vector and a number."""

    @type_callable(function)
    def result_type(context: Any) -> Any:
        return lambda left, right: _lanes if _lanes in (left, right) else None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = (_as_lanes(context, builder, args[i], signature.args[i]) for i in (0, 1))
        return emit(builder, left, right)

    for pair in [(_lanes, _lanes), (_lanes, types.Float), (types.Float, _lanes)]:
        lower_builtin(function, *pair)(build)


_FUSE = ("contract",)  # lets a * b + c become one instruction
_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
