"""Makes a kernel of each op of the layers that have failed, before any flag for speed acts on them.

Flags hold for a whole module. So each such op goes through IREE's plain dispatch creation in a
module of its own, and comes back as a dispatch, which later passes neither fuse nor rewrite.
"""

from typing import Any

from iree.compiler import ir
from iree.compiler.passmanager import PassManager

from passbench.engine.compiler.diagnostics import Findings, Rewrite, StepFailed
from passbench.engine.compiler.mlir.building import splice_here
from passbench.engine.compiler.mlir.kernels import becomes_kernel
from passbench.engine.compiler.mlir.program import all_ops, as_mlir, functions_of, top_level_ops
from passbench.engine.compiler.mlir.splats import is_splat
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.passes.op_sources import OpSources
from passbench.engine.pipeline.layer_keys import is_among
from passbench.engine.pipeline.steps import Step

_BEFORE_DISPATCHES = (
    "iree-global-opt-quantized-conv-to-conv",
    "iree-global-opt-quantized-matmul-to-matmul",
    "iree-global-opt-remove-zero-extent-tensors",
    "iree-global-opt-detach-elementwise-from-named-ops",
    "iree-global-opt-decompose-concat",
    "iree-global-opt-generalize-linalg-named-ops",
)
_AFTER_DISPATCHES = ("iree-flow-capture-dynamic-dims", "iree-flow-canonicalize", "cse")
_TO_KERNELS = (
    f"builtin.module(util.func({','.join(_BEFORE_DISPATCHES)}),"
    "iree-dispatch-creation-fold-unit-extent-dims,"
    "iree-dispatch-creation-pipeline{const-expr-hoisting=false},"
    f"util.func({','.join(_AFTER_DISPATCHES)}),"
    "iree-flow-outline-dispatch-regions)"
)
_SUMMARY = "Each op of a layer that has failed becomes a kernel of its own"


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    """The option `layers` has their keys."""
    keys = set(dict(step.options).get("layers", "").split(","))
    module = as_mlir(program).for_change()
    ops = [op for function in functions_of(module) for op in all_ops(function)]
    chosen = [op for op in ops if becomes_kernel(op) and is_among(str(op.location), keys)]
    sources = OpSources(module)
    names: list[str] = []
    for number, op in enumerate(chosen):
        names += compiler.nodes.names_at(str(op.location)) or [sources.of(op).name]
        with op.context, op.location:
            _replace_with_kernels(op, module, f"isolated_{number}")
    if names:
        rewrite = Rewrite("isolate-layer", _SUMMARY, tuple(dict.fromkeys(names)))
        compiler.findings = Findings(rewrites=(rewrite,))
    return program


def _replace_with_kernels(op: Any, module: Any, name: str) -> None:
    alone = ir.Module.create()
    operands = _add_function(op, name, alone)
    try:
        PassManager.parse(_TO_KERNELS).run(alone.operation)
    except ir.MLIRError as error:
        raise StepFailed from error
    (function,) = functions_of(alone.operation)
    for executable in [each for each in top_level_ops(alone.operation) if each != function]:
        module.regions[0].blocks[0].append(executable)
    with ir.InsertionPoint(op):
        results = splice_here(function, operands)
    for old, new in zip(op.results, results, strict=True):
        old.replace_all_uses_with(new)
    op.erase()


def _add_function(op: Any, name: str, module: Any) -> list[Any]:
    """One that does what the op does. It gives the values that its arguments stand for."""
    copied = _with_cheap_producers(op)
    inside = {each for root in copied for each in all_ops(root)}
    used = (value for root in copied for each in all_ops(root) for value in each.operands)
    operands = list(dict.fromkeys(value for value in used if _op_that_holds(value) not in inside))
    types = [value.type for value in operands]
    attributes = {
        "sym_name": ir.StringAttr.get(name),
        "function_type": ir.TypeAttr.get(ir.FunctionType.get(types, list(op.results.types))),
    }
    here = ir.InsertionPoint(module.body)
    function = ir.Operation.create("util.func", attributes=attributes, regions=1, ip=here)
    block = function.regions[0].blocks.append(*types)
    copies = dict(zip(operands, block.arguments, strict=True))
    with ir.InsertionPoint(block):
        for original in copied:
            copy = original.clone().operation
            for each in all_ops(copy):
                for value in copies.keys() & set(each.operands):
                    each.replace_uses_of_with(value, copies[value])
            copies |= zip(original.results, copy.results, strict=True)
        ir.Operation.create("util.return", operands=[copies[each] for each in op.results])
    return operands


def _with_cheap_producers(op: Any) -> list[Any]:
    """Those that a kernel holds itself, each before its users. The op is the last."""
    found: dict[Any, None] = {}
    inside = all_ops(op)
    for value in (value for each in inside for value in each.operands):
        producer = _op_that_holds(value)
        if isinstance(value, ir.OpResult) and _is_cheap(producer) and producer not in inside:
            found |= dict.fromkeys(_with_cheap_producers(producer))
    return [*found, op]


def _is_cheap(op: Any) -> bool:
    if op.name != "arith.constant":
        return op.name in ("tensor.empty", "linalg.fill")
    return is_splat(op) or not isinstance(op.result.type, ir.ShapedType)


def _op_that_holds(value: Any) -> Any:
    """The op whose result it is, or in whose region it is an argument."""
    owner = value.owner if isinstance(value, ir.OpResult) else value.owner.owner
    return owner.operation
