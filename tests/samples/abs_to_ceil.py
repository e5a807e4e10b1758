"""A planted fault: in whichever dialect it finds them, absolute values are rounded up instead."""

from iree.compiler import ir

WRONG = {
    "math.absf": "math.ceil",
    "stablehlo.abs": "stablehlo.ceil",
    "torch.aten.abs": "torch.aten.ceil",
    "tosa.abs": "tosa.ceil",
}


def run(module):
    found = []
    module.operation.walk(lambda op: found.append(op) or ir.WalkResult.ADVANCE)
    for op in found:
        if op.name == "torch.operator" and op.attributes["name"].value == "onnx.Abs":
            op.attributes["name"] = ir.StringAttr.get("onnx.Ceil")
        elif op.name in WRONG:
            types = [op.result.type]
            place = {"loc": op.location, "ip": ir.InsertionPoint(op)}
            wrong = ir.Operation.create(WRONG[op.name], types, list(op.operands), **place)
            op.result.replace_all_uses_with(wrong.result)
            op.erase()
