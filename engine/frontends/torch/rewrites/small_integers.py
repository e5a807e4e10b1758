"""Ops on bytes and booleans. MLIR's integers have no sign, and IREE often guesses it wrongly."""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made
from passbench.engine.frontends.torch.rewrites.building import (
    constant_int,
    converted,
)
from passbench.engine.frontends.torch.rewrites.calls import Call
from passbench.engine.frontends.torch.rewrites.rules import Value, edits, rewrites, torch
from passbench.engine.frontends.torch.rewrites.widening import widen

# With any other type, int16 is promoted to what uint8 would be.
_TO_SIGNED = {"ui8": "si16"}
# The signed type through which floats are converted to each unsigned one.
_HOLDING = {"ui8": "si32", "ui32": "si64"}

_INVERT = "torch.aten.bitwise_not"

_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
# Their results depend on the sign of an operand's top bit.
_READING_THE_SIGN = f"""
    {" ".join(_COMPARISONS)} abs clamp clamp_min clamp_max hardtanh reciprocal atan2 sign sgn
    div floor_divide remainder fmod max.default min.default topk sort
    max_pool1d max_pool2d max_pool3d max_pool2d_with_indices max_pool3d_with_indices
    bitwise_right_shift scatter_reduce
"""
# These are right as long as they give uint8.
_PROMOTING = """
    add sub rsub mul bitwise_and bitwise_or bitwise_xor bitwise_left_shift where cat stack
    maximum minimum sum mean prod cumsum cumprod
"""
_ORDERING_OR_ADDING = """
    sort.default topk argmax argmin max.default min.default max.dim min.dim amax amin abs sign sgn
    clamp clamp_min clamp_max add.Scalar scatter_add scatter_reduce
"""
_FILLS = "full full_like ones ones_like zeros zeros_like new_full new_ones new_zeros scalar_tensor"
# PyTorch converts the number that these take to uint8.
_CONVERTING_NUMBERS = (*_COMPARISONS, "div", "floor_divide", "remainder", "fmod")
# IREE cannot convert a number to a byte for these, and crashes on products of bytes.
_REFUSING_BYTES = """
    add.Scalar sub.Scalar rsub mul.Scalar __lshift__ __rshift__ div floor_divide remainder fmod
    max.default min.default mm bmm mv dot matmul linear convolution
"""


def _takes_uint8(call: Call) -> bool:
    return any(each.dtype == "ui8" for each in call.operands)


def _promotes_uint8(call: Call) -> bool:
    return _takes_uint8(call) and call.tensors[-1].dtype != "ui8"


@edits(_PROMOTING, _promotes_uint8)
@edits(_READING_THE_SIGN, _takes_uint8)
def widen_unsigned(op: Any, call: Call) -> None:
    """Compute on int16, since IREE takes a uint8 from 128 on for a negative number."""
    is_converting = call.operator.removeprefix("aten.") in _CONVERTING_NUMBERS
    if is_converting and type(call.arguments[1]) is int and not call.tensors[-1].is_float:
        op.operands[1] = constant_int(call.arguments[1] % 256)
    widen(op, _TO_SIGNED)


def _adds_booleans(call: Call) -> bool:
    return call.arguments[0].dtype == "i1" and call.tensors[-1].dtype in ("i1", "si64")


@edits(_ORDERING_OR_ADDING, _adds_booleans)
def widen_booleans(op: Any, call: Call) -> None:
    """Compute on integers, since IREE takes True for -1, and the sum of two for False."""
    widen(op, {"i1": "si32"})


def _source_of(call: Call) -> int:
    """The place of the tensor that a conversion reads."""
    return 1 if call.operator == "aten.copy" else 0


def _converts_floats_to_unsigned(call: Call) -> bool:
    return call.arguments[_source_of(call)].is_float and call.tensors[-1].dtype in _HOLDING


@edits("prims.convert_element_type to _to_copy type_as copy", _converts_floats_to_unsigned)
def convert_through_signed(op: Any, call: Call) -> None:
    """Convert floats by way of a wider integer. IREE's own conversion to uint8 ends at 127."""
    place = _source_of(call)
    op.operands[place] = converted(op.operands[place], _HOLDING[call.tensors[-1].dtype])


def unfolded(x: Value) -> Value:
    """The same integers, which IREE does not take for constants before they are in Linalg."""
    return x.bitwise_not().bitwise_not()


def _gives_uint8(call: Call) -> bool:
    return call.tensors[-1].dtype == "ui8" and not call.tensors[-1].is_empty


def _may_be_folded(value: Any, depth: int = 8) -> bool:
    """Whether IREE may find that it is a small constant, by looking at so many ops before it."""
    if not isinstance(value, ir.OpResult) or not depth or value.owner.name == _INVERT:
        return False
    if value.owner.name.endswith("_like") or ".new_" in value.owner.name:
        return True
    tensors = [each for each in value.owner.operands if "tensor" in str(each.type)]
    return all(_may_be_folded(each, depth - 1) for each in tensors)


def _converts_integers_to_uint8(call: Call) -> bool:
    return _gives_uint8(call) and call.operands[0].dtype.startswith(("si", "i1"))


@edits("prims.convert_element_type to _to_copy", _converts_integers_to_uint8)
def convert_unfolded(op: Any, call: Call) -> Any:
    """Invert a constant twice, which keeps IREE from making a constant of signed bytes."""
    source = op.operands[0]
    if not _may_be_folded(source):
        return NotImplemented
    op.operands[0] = made(_INVERT, source.type, made(_INVERT, source.type, source))
    return None


@rewrites(_FILLS, _gives_uint8, takes_operator=True)
def fill_unfolded(operator: Any, *arguments: Any, **placement: Any) -> Value:
    """Fill int32 and invert it twice, which keeps IREE from making a constant of signed bytes."""
    return unfolded(operator(*arguments, dtype=torch.int32))


@rewrites("arange", lambda call: call.tensors[-1].dtype in ("ui8", "si8"), takes_operator=True)
def count_in_int32(operator: Any, *bounds: Any, **placement: Any) -> Value:
    """Count in int32, since IREE cannot count in bytes."""
    return operator(*bounds, dtype=torch.int32)


def _gives_bytes(call: Call) -> bool:
    return call.tensors[-1].dtype in ("si8", "ui8")


@edits(_REFUSING_BYTES, _gives_bytes)
def widen_bytes(op: Any, call: Call) -> None:
    """Compute on int32, since IREE cannot tell here whether a byte has a sign."""
    widen(op, {"si8": "si32", "ui8": "si32"})
