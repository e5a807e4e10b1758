"""Lowers the casts that Torch has no word for: BitCast, and Cast to a wide unsigned integer."""

import re
from typing import Any

from iree.compiler import ir

from passbench.engine.steps.mlir_program import all_ops

_TENSOR = re.compile(r"!torch\.vtensor<\[(.*)\],(\w+)>")


def lower_casts(module: Any) -> None:
    """Such an op leaves the Torch dialect for one op of Arith, on tensors without a sign."""
    for op in all_ops(module):
        name = op.attributes["name"].value if op.name == "torch.operator" else ""
        if name not in ("onnx.BitCast", "onnx.Cast"):
            continue
        source, target = (_TENSOR.fullmatch(str(x.type)) for x in (op.operands[0], op.results[0]))
        if source and target and (name == "onnx.BitCast" or target[2] in ("ui16", "ui32", "ui64")):
            with op.context, op.location, ir.InsertionPoint(op):
                _replace(op, _conversion(source[2], target[2], name), source, target)


def _conversion(source: str, target: str, name: str) -> str:
    if "f" in source + target:
        return "arith.bitcast" if name == "onnx.BitCast" else "arith.fptoui"
    before, after = (int(element.lstrip("sui")) for element in (source, target))
    widening = "arith.extsi" if source.startswith("si") else "arith.extui"
    return "" if before == after else widening if before < after else "arith.trunci"


def _replace(op: Any, conversion: str, source: re.Match[str], target: re.Match[str]) -> None:
    def made(name: str, type: Any, operand: Any) -> Any:
        return ir.Operation.create(name, [type], [operand]).result

    def builtin(sizes: str, element: str) -> Any:
        shape = "".join(f"{size}x" for size in sizes.split(",") if size)
        return ir.Type.parse(f"tensor<{shape}{element.lstrip('su')}>")

    value = made("torch_c.to_builtin_tensor", builtin(*source.groups()), op.operands[0])
    if conversion:
        value = made(conversion, builtin(source[1], target[2]), value)
    value = made("tensor.cast", builtin(*target.groups()), value)
    op.results[0].replace_all_uses_with(
        made("torch_c.from_builtin_tensor", op.results[0].type, value)
    )
    op.erase()
