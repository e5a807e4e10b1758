"""Ops on bytes and booleans. MLIR's integers have no sign, and IREE often guesses it wrongly."""

from typing import Any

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

_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
# Their results depend on the sign of an operand's top bit.
_READING_THE_SIGN = f"""
    {" ".join(_COMPARISONS)} abs clamp clamp_min clamp_max hardtanh reciprocal atan2
    div floor_divide remainder fmod max.default min.default topk sort
    max_pool1d max_pool2d max_pool3d max_pool2d_with_indices max_pool3d_with_indices
    bitwise_right_shift scatter_reduce
"""
# These are right as long as they give uint8.
_PROMOTING = """
    add sub rsub mul bitwise_and bitwise_or bitwise_xor where cat stack sum mean prod
"""


def _takes_uint8(call: Call) -> bool:
    return any(each.dtype == "ui8" for each in call.operands)


def _promotes_uint8(call: Call) -> bool:
    return _takes_uint8(call) and call.tensors[-1].dtype != "ui8"


@edits(_PROMOTING, _promotes_uint8)
@edits(_READING_THE_SIGN, _takes_uint8)
def widen_unsigned(op: Any, call: Call) -> None:
    """Compute on int16, since IREE takes a uint8 from 128 on for a negative number."""
    if call.operator.removeprefix("aten.") in _COMPARISONS and type(call.arguments[1]) is int:
        # PyTorch converts the number to uint8 too.
        op.operands[1] = constant_int(call.arguments[1] % 256)
    widen(op, _TO_SIGNED)


@edits("sort.default", lambda call: call.arguments[0].dtype == "i1")
def sort_as_integers(op: Any, call: Call) -> None:
    """Sort booleans as integers, since IREE takes True for -1."""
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


@rewrites("full full_like", lambda call: call.tensors[-1].dtype == "ui8", takes_operator=True)
def fill_unfolded(operator: Any, like: Any, value: Any, **placement: Any) -> Value:
    """Fill int32 and negate it twice, which keeps IREE from making a constant of signed bytes."""
    return operator(like, value, dtype=torch.int32).neg().neg()


@rewrites("arange", lambda call: call.tensors[-1].dtype in ("ui8", "si8"), takes_operator=True)
def count_in_int32(operator: Any, *bounds: Any, **placement: Any) -> Value:
    """Count in int32, since IREE cannot count in bytes."""
    return operator(*bounds, dtype=torch.int32)


def _gives_int8(call: Call) -> bool:
    return call.tensors[-1].dtype == "si8"


@edits("mul.Scalar div floor_divide remainder fmod max.default min.default", _gives_int8)
def widen_signed(op: Any, call: Call) -> None:
    """Compute on int16, since IREE cannot tell here whether a byte has a sign."""
    widen(op, {"si8": "si16"})
