"""Bufferizes a kernel as its own pipeline does.

Each of IREE's pipelines hands the pass two C++ callbacks, which allocate and copy. No option shows
them, and without them a kernel calls `malloc`, which no device has. So the pass runs with its
defaults, and what it has allocated and copied is then put in the pipeline's own way.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import memref

from passbench.engine.compiler import iree_passes
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.kernel_scopes import kind_of
from passbench.engine.pipeline.steps import Step
from passbench.engine.targets.registry import target_of_backend
from passbench.engine.targets.target import Codegen

BUFFERIZE = "iree-codegen-iree-comprehensive-bufferize"

_HOIST = "iree-codegen-hoist-statically-bound-allocations"
_PRIVATE, _SHARED = "#gpu.address_space<private>", "#gpu.address_space<workgroup>"
_SPIRV_FUNCTION = "6 : i64"
_ALIGNMENT = 64
_OLD = "passbench.before_bufferization"


@dataclass(frozen=True)
class _Habits:
    """`space` is for a buffer that names none, and `thread_space` for one in a thread's loop."""

    space: str = ""
    thread_space: str = ""
    is_aligned: bool = True
    has_barriers: bool = False


_CPU = _Habits()
_GPU_THAT_INFERS_SPACES = _Habits(_PRIVATE, _PRIVATE, is_aligned=False)
_GPU = _Habits(_SHARED, _PRIVATE, is_aligned=False, has_barriers=True)
_SPIRV_IN_REGISTERS = _Habits(_SPIRV_FUNCTION, _SPIRV_FUNCTION, has_barriers=True)
_SPIRV = _Habits(_SHARED, _SHARED, has_barriers=True)


def run_pass(step: Step, program: Program, compiler: Compiler) -> Program:
    module = as_mlir(program).for_change()
    ops = all_ops(module)
    if not (habits := _habits_in(ops)):
        return iree_passes.run_pass(step, program, compiler)
    with compiler.context:
        for op in (each for each in ops if each.name == "bufferization.alloc_tensor"):
            _name_space(op, habits)
        # Copies and buffers that are there already stay as they are.
        marked = [op for op in ops if op.name == "memref.alloc" or _is_copy(op)]
        for op in marked:
            op.attributes[_OLD] = ir.UnitAttr.get()
        iree_passes.run_pass(step, program, compiler)
        is_dynamic = False
        for op in [op for op in all_ops(module) if op.name == "memref.alloc" or _is_copy(op)]:
            if _OLD in op.attributes:
                del op.attributes[_OLD]
            elif op.name == "memref.alloc":
                is_dynamic |= bool(op.operands)
                _allocate(op, habits)
            elif habits is not _CPU:
                _copy(op, habits)
    if habits is _CPU and is_dynamic:
        iree_passes.run_pass(replace(step, name=_HOIST, options=()), program, compiler)
    return program


def _habits_in(ops: list[Any]) -> _Habits | None:
    """None, if this is no single kernel."""
    variants = [op for op in ops if op.name == "hal.executable.variant"]
    if len(variants) != 1:
        return None
    backend = str(variants[0].attributes["target"]).split('"')[1]
    codegen = target_of_backend(backend).codegen
    infos = (op.attributes["translation_info"] for op in ops if "translation_info" in op.attributes)
    kind = kind_of(str(next(infos, "")))
    if codegen is Codegen.SPIRV:
        in_registers = kind.endswith(("BaseVectorize", "WinogradVectorize"))
        return _SPIRV_IN_REGISTERS if in_registers else _SPIRV
    if codegen is Codegen.LLVM_GPU:
        return (
            _GPU_THAT_INFERS_SPACES if kind.endswith(("TileAndFuse", "VectorDistribute")) else _GPU
        )
    return _CPU


def _around(op: Any, name: str) -> Any:
    parent = op.parent
    return parent if parent is None or parent.name == name else _around(parent, name)


def _name_space(tensor: Any, habits: _Habits) -> None:
    """The types of a buffer's views follow from it, so it must be known before the pass."""
    loop = _around(tensor, "scf.forall")
    mapping = str(loop.attributes["mapping"]) if loop and "mapping" in loop.attributes else ""
    space = habits.thread_space if "thread" in mapping else habits.space
    if space and "memory_space" not in tensor.attributes:
        tensor.attributes["memory_space"] = ir.Attribute.parse(space)


def _allocate(op: Any, habits: _Habits) -> None:
    if habits.is_aligned:
        op.attributes["alignment"] = ir.Attribute.parse(f"{_ALIGNMENT} : i64")
    if _SHARED in str(op.result.type):
        return
    bounds = [_bound_of(size) for size in op.operands]
    with op.location, ir.InsertionPoint(op):
        if habits is _CPU and None not in bounds:
            buffer = _part_of_hoisted(op, bounds)
        else:
            attributes = {name: op.attributes[name] for name in op.attributes}
            types = [op.result.type]
            buffer = ir.Operation.create("memref.alloca", types, [*op.operands], attributes).result
    op.result.replace_all_uses_with(buffer)
    op.erase()


def _bound_of(size: Any) -> int | None:
    """A tile's size is the least of some terms, one of which is the full tile."""
    if getattr(size.owner, "name", "") != "affine.min":
        return None
    terms = size.owner.attributes["map"].value.results
    return min((int(str(term)) for term in terms if str(term).isdecimal()), default=None)


def _part_of_hoisted(op: Any, bounds: list[Any]) -> Any:
    """Allocates the most that `op` can need, at the start of its function."""
    type = op.result.type
    unknown = ir.ShapedType.get_dynamic_size()
    remaining = iter(bounds)
    shape = [next(remaining) if size == unknown else size for size in type.shape]
    largest = ir.MemRefType.get(shape, type.element_type, type.layout, type.memory_space)
    with ir.InsertionPoint.at_block_begin(_around(op, "func.func").regions[0].blocks[0]):
        whole = memref.AllocaOp(largest, [], [], alignment=_ALIGNMENT).result
    if not bounds:
        return whole
    dynamic = iter(op.operands)
    sizes = [next(dynamic) if size == unknown else size for size in type.shape]
    strides = [math.prod(shape[axis + 1 :]) for axis in range(type.rank)]
    layout = ir.StridedLayoutAttr.get(0, strides)
    view = ir.MemRefType.get(type.shape, type.element_type, layout, type.memory_space)
    part = memref.subview(whole, [0] * type.rank, sizes, [1] * type.rank, result_type=view)
    return memref.cast(type, part)


def _is_copy(op: Any) -> bool:
    if op.name != "linalg.generic" or len(op.operands) != 2:
        return False
    body = op.regions[0].blocks[0]
    return len(body.operations) == 1 and body.operations[0].operands[0] == body.arguments[0]


def _copy(op: Any, habits: _Habits) -> None:
    is_shared = habits.has_barriers and any(_SHARED in str(each.type) for each in op.operands)
    with op.location, ir.InsertionPoint(op):
        if is_shared:
            _barrier()
        copy = ir.Operation.create("memref.copy", operands=list(op.operands))
        if is_shared:
            marker = ir.StringAttr.get("copy_to_workgroup_memory")
            copy.attributes["__internal_linalg_transform__"] = marker
            _barrier()
    op.erase()


def _barrier() -> None:
    fenced = ir.Attribute.parse(f"[{_SHARED}]")
    ir.Operation.create("gpu.barrier", attributes={"address_spaces": fenced})
