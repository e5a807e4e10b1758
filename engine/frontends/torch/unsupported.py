"""Tells which of PyTorch's operators IREE cannot lower, once the rewrites have had their turn."""

from typing import Any

from iree.compiler import ir, passmanager

from passbench.engine.compiler.mlir.program import MlirProgram, all_ops
from passbench.engine.compiler.session import Compiler
from passbench.engine.frontends.torch.rewrites.calls import Call, call_site, operator_of
from passbench.engine.frontends.torch.rewrites.decompositions import DECOMPOSITION
from passbench.engine.frontends.torch.rewrites.library import rules_for, rules_named
from passbench.engine.passes.unsupported_ops import Unsupported, report_unsupported
from passbench.engine.pipeline.steps import Step

_OUTSIDE = "Compute that outside the exported module, and pass its result in."
_CUSTOM = "Write a custom operator with PyTorch's own, or register a decomposition for the export."
_CONVERSIONS = (
    "convert-torch-to-tmtensor",
    "convert-torch-to-tensor",
    "torch-iree-torch-unstructured-to-linalg-ext",
    "torch-iree-torch-quantization-to-linalg-ext",
    "convert-torch-to-linalg",
    "convert-torch-to-scf",
    "convert-torch-to-arith",
)
# It fails on an op that the conversions have let through, and names one of that op's constants.
_FINALIZATION = "torch-finalizing-backend-type-conversion"


def unknown_to_iree(op: Any) -> Unsupported | None:
    """An operator that the Torch dialect has no op for."""
    return _unsupported(op) if op.name == "torch.operator" else None


def explain_failure(step: Step, before: MlirProgram, compiler: Compiler) -> str:
    """Replace a failed lowering's diagnostics by one for each op that does not lower by itself.

    Returns a summary. If there is no such op, the diagnostics stay and the summary is empty.
    """
    if step.name not in (*_CONVERSIONS, _FINALIZATION):
        return ""
    original, found = compiler.take_diagnostics(), []
    verdicts: dict[object, bool] = {}
    for op in filter(_computes_a_tensor, all_ops(before.module)):
        kind = site.call if (site := call_site(op)) else op
        if kind not in verdicts:
            verdicts[kind] = _lowers(op)
        if not verdicts[kind]:
            found.append((op, _unsupported(op)))
    compiler.take_diagnostics()
    if found:
        return report_unsupported(before.module, found, compiler)
    for diagnostic in original:
        compiler.report(diagnostic)
    return ""


def _computes_a_tensor(op: Any) -> bool:
    return bool(operator_of(op)) and any("tensor" in str(result.type) for result in op.results)


def _lowers(op: Any) -> bool:
    """Try the conversions on a function that holds only this op, its constants and its lists."""
    with op.context, op.location:
        module = ir.Module.create()
        attributes = {"sym_name": ir.StringAttr.get("alone")}
        alone = ir.Operation.create(
            "func.func", attributes=attributes, regions=1, ip=ir.InsertionPoint(module.body)
        )
        block = alone.regions[0].blocks.append()
        with ir.InsertionPoint(block):
            ir.Operation.create("func.return", operands=list(_copied(op, block).results))
        type = ir.FunctionType.get(list(block.arguments.types), op.results.types)
        alone.attributes["function_type"] = ir.TypeAttr.get(type)
        try:
            pipeline = f"builtin.module(func.func({','.join(_CONVERSIONS)}))"
            passmanager.PassManager.parse(pipeline).run(module.operation)
        except ir.MLIRError:
            return False
    return not any(map(_computes_a_tensor, all_ops(module.operation)))


def _copied(op: Any, block: Any) -> Any:
    """An operand that is neither a constant nor a list becomes an argument of the block."""

    def copy_of(value: Any) -> Any:
        name = "" if isinstance(value.owner, ir.Block) else value.owner.name
        if name.startswith(("torch.constant.", "torch.prim.ListConstruct")):
            return _copied(value.owner, block).results[0]
        return block.add_argument(value.type, op.location)

    operands = [copy_of(value) for value in op.operands]
    copy = op.clone()
    for index, operand in enumerate(operands):
        copy.operands[index] = operand
    return copy


def _unsupported(op: Any) -> Unsupported:
    if not (operator := operator_of(op)):
        return Unsupported(op.attributes["name"].value.removeprefix("torch."), _CUSTOM)
    name, site = operator[0], call_site(op)
    if site:
        for rule in rules_named(site.call):
            if not rule.applies(site.call) and (needs := rule.applies.__doc__):
                return Unsupported(name, f"{name} needs {needs[0].lower()}{needs[1:]}")
        if not site.call.is_static and _needs_static_sizes(site.call):
            return Unsupported(name, f"Export the axes that {name} works on as static.")
    return Unsupported(name, _OUTSIDE)


def _needs_static_sizes(call: Call) -> bool:
    from passbench.engine.frontends.torch.rewrites.tracing import Declined, NeedsStaticSizes, traced

    for rule in (rule for rule in (*rules_for(call), DECOMPOSITION) if rule.traced):
        try:
            traced(rule, call)
        except NeedsStaticSizes:
            return True
        except Declined:
            continue
    return False
