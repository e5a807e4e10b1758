"""The options of TFLite's operators, drawn from the fields of the schema's tables."""

import functools
import re
from typing import Any

from ai_edge_litert import schema_py_generated as schema

from passbench.engine.fuzzing.arguments import Arguments, is_named
from passbench.engine.fuzzing.draft import Draft

# The tables that are not called after their operator.
_SHARED_TABLES = {
    r"\w+_POOL_2D": "Pool2D",
    r"MEAN|SUM|REDUCE_\w+": "Reducer",
    r"MAXIMUM|MINIMUM": "MaximumMinimum",
    r"L2_NORMALIZATION": "L2Norm",
    r"CONV_3D_TRANSPOSE": "Conv3D",
    r"UNIDIRECTIONAL_SEQUENCE_RNN": "SequenceRNN",
}
# They keep their defaults: they repeat what the tensors say, or choose between kernels.
_NEVER_DRAWN = (
    r"quant\w+|asymmetric\w+|pot_scale\w+|\w+_data_type|weights_format|kernel_type|new_shape|"
    r"diagonal\w+|proj_clip|ellipsis_mask|offset"
)
_ACTIVATIONS = ("NONE", "NONE", "NONE", "RELU", "RELU6", "RELU_N1_TO_1")


@functools.cache
def table_of(op: str) -> str | None:
    """The name of the table that has the operator's options."""
    shared = (table for ops, table in _SHARED_TABLES.items() if re.fullmatch(ops, op))
    wanted = f"{next(shared, op.replace('_', ''))}Options".lower()
    return next((name for name in vars(schema.BuiltinOptions) if name.lower() == wanted), None)


def drawn_options(draft: Draft, op: str, guess: Arguments) -> dict[str, Any]:
    table = table_of(op)
    defaults = vars(getattr(schema, f"{table}T")()) if table else {}
    return {
        name: _option(name, default, draft, guess)
        for name, default in defaults.items()
        if not is_named(name, _NEVER_DRAWN)
    }


def _option(name: str, default: Any, draft: Draft, guess: Arguments) -> Any:
    if name == "fusedActivationFunction":
        return getattr(schema.ActivationFunctionType, draft.pick(*_ACTIVATIONS))
    if is_named(name, r"\w+_type"):
        return draft.pick(schema.TensorType.INT32, schema.TensorType.INT64)
    if is_named(name, r"padding|mode"):
        return draft.pick(0, 1)
    if is_named(name, r"\w+_mask"):
        return draft.pick(0, 0, draft.random.randrange(16))
    if is_named(name, r"dilation\w+|stride\w+"):
        return draft.pick(1, 1, 1, 2, 2, 3)
    if name == "numBits":
        return draft.pick(4, 8, 16)
    if name == "boundaries":
        return sorted({guess.real(name) for _ in range(3)})
    if isinstance(default, bool):
        return draft.chance(0.4)
    if isinstance(default, float):
        return guess.real(name)
    return guess.integer(name) if isinstance(default, int) else guess.integers(name)
