"""Rewrites the imported MLIR where IREE would get an op wrong and no ONNX rewrite can help."""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.program import all_ops
from passbench.engine.compiler.mlir.torch_tensors import (
    TORCH_TENSOR,
    as_builtin,
    builtin_type,
    replace_results,
)
from passbench.engine.frontends.onnx.control_flow import lower_if, lower_loop

# IREE has no Cast to these, but for the one to ui8, which stops at 127.
_TARGETS = ("si16", "ui8", "ui16", "ui32", "ui64")
_ONE_INTEGER = "!torch.vtensor<[1],si64>"


def apply_fixups(module: Any) -> None:
    for op in reversed(all_ops(module)):
        if op.name == "torch.operator" and (fix := _FIXES.get(_name_of(op))):
            with op.context, op.location, ir.InsertionPoint(op):
                fix(op)


def _cast(op: Any) -> None:
    """The op leaves the Torch dialect for ops of Arith, on tensors without a sign."""
    name = _name_of(op)
    source, target = (TORCH_TENSOR.fullmatch(str(x.type)) for x in (op.operands[0], op.results[0]))
    if source and target and (name == "onnx.BitCast" or target[2] in _TARGETS):
        value = as_builtin(op.operands[0])
        for conversion, element in _conversions(source[2], target[2], name):
            value = made(f"arith.{conversion}", builtin_type(source[1], element), value)
        replace_results(op, value)


def _constant(op: Any) -> None:
    """An empty constant would lose its sign, and then not verify."""
    result = TORCH_TENSOR.fullmatch(str(op.results[0].type))
    if result and result[2] in _TARGETS and "0" in result[1].split(","):
        replace_results(op, made("tensor.empty", builtin_type(*result.groups())))


def _choice_of_size(op: Any) -> None:
    """`Where(Equal(a, k), b, a)` on single integers is how an axis that stretches gets its size.

    IREE would compute it on the device, and wait for the answer.
    """
    condition, b, a = op.operands
    test = condition.owner
    is_equal = getattr(test, "name", "") == "torch.operator" and _name_of(test) == "onnx.Equal"
    if not (is_equal and test.operands[0] == a and str(op.results[0].type) == _ONE_INTEGER):
        return
    integer, truth = ir.Type.parse("!torch.int"), ir.Type.parse("!torch.bool")
    a, k, b = (made("torch.aten.item", integer, x) for x in (a, test.operands[1], b))
    chosen = made("torch.aten.Int.bool", integer, made("torch.aten.eq.int", truth, a, k))
    change = made("torch.aten.mul.int", integer, chosen, made("torch.aten.sub.int", integer, b, a))
    size = made("torch.aten.add.int", integer, a, change)
    scalar = made("torch.prim.NumToTensor.Scalar", ir.Type.parse("!torch.vtensor<[],si64>"), size)
    vector = made("torch.aten.unsqueeze", op.results[0].type, scalar, _integer(0))
    op.results[0].replace_all_uses_with(vector)
    op.erase()


def _equality(op: Any) -> None:
    """torch-mlir takes a tensor to equal itself, though a NaN does not."""
    operand = TORCH_TENSOR.fullmatch(str(op.operands[0].type))
    if operand and "f" in operand[2]:
        type = op.results[0].type
        differs = made("torch.aten.ne.Tensor", type, *op.operands)
        op.results[0].replace_all_uses_with(made("torch.aten.logical_not", type, differs))
        op.erase()


def _reshape(op: Any) -> None:
    """Dynamic axes that become one are merged first. torch-mlir would guess that one is 1."""
    source, target = (TORCH_TENSOR.fullmatch(str(x.type)) for x in (op.operands[0], op.results[0]))
    if not source or not target:
        return
    before = source[1].split(",")
    after = target[1].split(",")
    if before.count("?") < 2 or after.count("?") != 1:
        return
    first = before.index("?")
    last = len(before) - 1 - before[::-1].index("?")
    merged = ",".join([*before[:first], "?", *before[last + 1 :]])
    type = ir.Type.parse(f"!torch.vtensor<[{merged}],{source[2]}>")
    x = made("torch.aten.flatten.using_ints", type, op.operands[0], *map(_integer, (first, last)))
    if merged != target[1]:
        sizes = [_integer(-1 if size == "?" else int(size)) for size in after]
        shape = made("torch.prim.ListConstruct", ir.Type.parse("!torch.list<int>"), *sizes)
        x = made("torch.aten.reshape", op.results[0].type, x, shape)
    op.results[0].replace_all_uses_with(x)
    op.erase()


def _integer(number: int) -> Any:
    value = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), number)
    return made("torch.constant.int", ir.Type.parse("!torch.int"), value=value)


def _name_of(op: Any) -> str:
    return str(op.attributes["name"].value)


_FIXES = {
    "onnx.BitCast": _cast,
    "onnx.Cast": _cast,
    "onnx.Constant": _constant,
    "onnx.Equal": _equality,
    "onnx.If": lower_if,
    "onnx.Loop": lower_loop,
    "onnx.Reshape": _reshape,
    "onnx.Where": _choice_of_size,
}


def _conversions(source: str, target: str, name: str) -> list[tuple[str, str]]:
    if "f" in source + target:
        if name == "onnx.BitCast" or target == "ui64":
            return [("bitcast" if name == "onnx.BitCast" else "fptoui", target)]
        # By way of a wider integer, a number that does not fit wraps as in ONNX Runtime.
        return [("fptosi", "i64" if target == "ui32" else "i32"), ("trunci", target)]
    before, after = (int(element.lstrip("sui")) for element in (source, target))
    widening = "extsi" if source.startswith("si") else "extui"
    return [] if before == after else [(widening if before < after else "trunci", target)]
