"""Finds every ONNX op that IREE cannot lower. IREE itself stops at the first, and names none."""

from collections import defaultdict
from typing import Any

from iree.compiler import ir, passmanager

from passbench.engine.compiler.diagnostics import Diagnostic
from passbench.engine.compiler.mlir.locations import NodeTable
from passbench.engine.compiler.mlir.program import MlirProgram, all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.model.graph import first_few
from passbench.engine.pipeline.steps import Step

ONNX_TO_TORCH = "convert-torch-onnx-to-torch"

_NAMES_SHOWN = 8
_UNKNOWN = "!torch.none"


def report_unsupported(before: MlirProgram, nodes: NodeTable, compiler: Compiler) -> str:
    """Replace the failed pass's diagnostics by one for each such node, and return a summary.

    If there is none, the diagnostics stay and the summary is empty.
    """
    original = compiler.take_diagnostics()
    verdicts: dict[object, bool] = {}
    failing = []
    for op in _onnx_ops(before.module):
        node = next(iter(nodes.nodes_at(str(op.location))), None)
        if node is None or node.op == "Constant" or len(op.regions):
            continue
        if any(str(x.type) == _UNKNOWN and not _is_constant(x) for x in op.operands):
            # An unknown op has hidden the types, so only an op of another domain is sure to fail.
            lowers = not _is_foreign(op)
        else:
            key = _signature(op)
            if key not in verdicts:
                verdicts[key] = _lowers(op)
            lowers = verdicts[key]
        if not lowers:
            failing.append((op, node))
    compiler.take_diagnostics()
    if not failing:
        for diagnostic in original:
            compiler.report(diagnostic)
        return ""
    by_op = defaultdict(list)
    for op, node in failing:
        kind = f"{node.op} (domain {node.domain}, opset {node.opset})"
        by_op[kind].append(f"'{node.names[0]}'")
        detail = op.get_asm(large_elements_limit=16, large_resource_limit=0, use_local_scope=True)
        compiler.report(Diagnostic("error", f"Unsupported: {kind}", detail, str(op.location)))
    listed = "; ".join(f"{kind} at {_some(names)}" for kind, names in by_op.items())
    return f"IREE cannot lower {listed}."


def would_crash(step: Step, program: Program) -> bool:
    """An op of another domain may have results with no type, on which the lowering can crash."""
    return step.name == ONNX_TO_TORCH and any(map(_is_foreign, _onnx_ops(as_mlir(program).module)))


def _onnx_ops(module: Any) -> list[Any]:
    return [op for op in all_ops(module) if op.name == "torch.operator"]


def _is_foreign(op: Any) -> bool:
    return "." in op.attributes["name"].value.removeprefix("onnx.")


def _some(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    noun = "nodes" if len(names) > 1 else "node"
    return f"{noun} {first_few(names, _NAMES_SHOWN)}"


def _is_constant(value: Any) -> bool:
    owner = value.owner
    return not isinstance(owner, ir.Block) and not len(owner.operands) and not len(owner.regions)


def _signature(op: Any) -> object:
    attributes = tuple((name, str(op.attributes[name])) for name in op.attributes)
    operands = tuple(x if _is_constant(x) else str(x.type) for x in op.operands)
    return attributes, operands, tuple(str(result.type) for result in op.results)


def _lowers(op: Any) -> bool:
    """Try the pass on a function that holds only this op and its constant operands."""
    function = op
    while function.parent.parent is not None:
        function = function.parent
    with op.context, op.location:
        module = ir.Module.create()
        types = [x.type for x in op.operands]
        attributes = {n: function.attributes[n] for n in function.attributes if "onnx_meta" in n}
        attributes["sym_name"] = ir.StringAttr.get("alone")
        attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(types, op.results.types))
        alone = ir.Operation.create(
            "func.func", attributes=attributes, regions=1, ip=ir.InsertionPoint(module.body)
        )
        block = alone.regions[0].blocks.append(*types)
        with ir.InsertionPoint(block):
            operands = [
                x.owner.clone().results[0] if _is_constant(x) else argument
                for x, argument in zip(op.operands, block.arguments, strict=True)
            ]
            copy = op.clone()
            for index, operand in enumerate(operands):
                copy.operands[index] = operand
            ir.Operation.create("func.return", operands=list(copy.results))
        try:
            pipeline = f"builtin.module(func.func({ONNX_TO_TORCH}))"
            passmanager.PassManager.parse(pipeline).run(module.operation)
        except ir.MLIRError:
            return False
    # The pass lets an op through that it has never heard of.
    return not _onnx_ops(module.operation)
