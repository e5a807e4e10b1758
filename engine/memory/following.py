"""The worker that follows a module's host code, as Stream has just allocated its buffers."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from iree.compiler import ir
from iree.compiler.passmanager import PassManager

from passbench.engine.compiler.mlir.program import all_ops, nested, top_level_ops
from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Listener
from passbench.engine.memory.control_flow import line_of
from passbench.engine.memory.host_values import Value, slices_in
from passbench.engine.memory.ledger import Ledger, Stored
from passbench.engine.memory.plan import CallPlan, MemoryPlan, Weight
from passbench.engine.memory.scalars import number_in
from passbench.engine.memory.stream_ops import PACK_MARK, LoadedModule, StreamOps

_HOST_CODE = ("util.func", "util.initializer")
# MLIR prints a barrier of nothing in a form that it cannot read back.
_EMPTY_BARRIER = re.compile(r"^ *util\.optimization_barrier *$", re.MULTILINE)
_LAYOUT = nested("iree-stream-layout-slices,lower-affine", [(name,) for name in _HOST_CODE])


def follow(emit: Listener, file: Path, calls: Mapping[str, Sequence[Value]]) -> MemoryPlan:
    """`calls` has the arguments for each function. One that the module lacks is left out."""
    with ir.Context():
        module = _laid_out(file)
        loaded = _load(module)
        plans = [_call(loaded, name, calls[name]) for name in calls if name in loaded.functions]
        return MemoryPlan(
            calls=tuple(plans),
            weights=tuple(map(_weight, loaded.stored)),
            weights_bytes=_held_bytes(loaded, "constant"),
            state_bytes=_held_bytes(loaded, "variable"),
            enclosing=_enclosing(loaded),
        )


def _laid_out(file: Path) -> Any:
    """IREE's own pass places the slices, so that each block has the size that it really gets."""
    try:
        module = ir.Module.parse(_EMPTY_BARRIER.sub("", file.read_text("utf-8"))).operation
        for pack in [op for op in all_ops(module) if op.name == "stream.resource.pack"]:
            _mark(pack)
        PassManager.parse(_LAYOUT).run(module)
    except (ir.MLIRError, ValueError) as error:
        cause = " ".join(str(error).split("\n")[:2])
        raise ModelError(f"The IR's buffers could not be laid out. {cause}") from error
    return module


def _mark(pack: Any) -> None:
    total, *offsets = pack.results
    sizes = list(pack.operands)[len(pack.operands) - len(offsets) :]
    barrier = ir.Operation.create(
        "util.optimization_barrier",
        results=list(pack.results.types),
        operands=[total, *sizes],
        attributes={PACK_MARK: ir.UnitAttr.get()},
        loc=pack.location,
        ip=ir.InsertionPoint.after(pack),
    )
    for old, new in zip(pack.results, barrier.results, strict=True):
        old.replace_all_uses_except(new, barrier)


def _load(module: Any) -> LoadedModule:
    ops = list(top_level_ops(module))
    functions = {op.attributes["sym_name"].value: op for op in ops if op.name == "util.func"}
    initial: dict[str, Value] = {
        op.attributes["sym_name"].value: number_in(op.attributes["initial_value"])
        for op in ops
        if op.name == "util.global" and "initial_value" in op.attributes
    }
    loaded = LoadedModule(functions, initial)
    loading = StreamOps(loaded, Ledger(is_loading=True))
    for op in ops:
        if op.name == "util.initializer":
            loading.interpreter.run(op.regions[0])
    loaded.globals = loading.globals
    return loaded


def _call(loaded: LoadedModule, function: str, arguments: Sequence[Value]) -> CallPlan:
    ledger = Ledger()
    StreamOps(loaded, ledger).interpreter.run(loaded.functions[function].regions[0], arguments)
    return ledger.plan(function)


def _enclosing(loaded: LoadedModule) -> dict[int, int]:
    ops = (op for function in loaded.functions.values() for op in all_ops(function))
    # An inner one comes later, and so has the last word.
    outer_ops = (op for op in ops if op.name.startswith("scf.") and len(op.regions))
    return {line_of(op): line_of(outer) for outer in outer_ops for op in all_ops(outer)[1:]}


def _held_bytes(loaded: LoadedModule, lifetime: str) -> int:
    """Those of the globals, and of any constants that a function declares for itself."""
    declared = (
        resource
        for op, resources in loaded.constants.items()
        if not _is_in_initializer(op)
        for resource in resources
    )
    blocks = {each.block for each in slices_in(*loaded.globals.values(), *declared)}
    return sum(block.size or 0 for block in blocks if block.lifetime == lifetime)


def _is_in_initializer(op: Any) -> bool:
    while op.name not in _HOST_CODE:
        op = op.parent
    return bool(op.name == "util.initializer")


def _weight(stored: Stored) -> Weight:
    return Weight(
        bytes=stored.size,
        type=stored.type,
        is_apart=stored.is_apart,
        is_converted=stored.is_converted,
        readers=tuple(stored.readers),
        kernel=next(iter(stored.readers.values()), ""),
    )
