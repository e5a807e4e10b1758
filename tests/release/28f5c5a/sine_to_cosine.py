"""Turns each sine into a cosine, so that the result shows whether the pass has run."""

from iree.compiler import ir


def run(module, op_name="math.exp"):
    sines = []

    def visit(op):
        if op.name == "math.sin":
            sines.append(op)
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit)
    for op in sines:
        with op.location, ir.InsertionPoint(op):
            new = ir.Operation.create(op_name, [op.result.type], list(op.operands))
        op.result.replace_all_uses_with(new.result)
        op.erase()
