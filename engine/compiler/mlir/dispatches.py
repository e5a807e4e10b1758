"""Reads how a function dispatches its kernels, from a module that has left the Stream phase."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from iree.compiler import ir
from iree.compiler.passmanager import PassManager

from passbench.engine.compiler.mlir.program import all_ops, top_level_ops

_FOLD = "builtin.module(iree-util-drop-compiler-hints,util.func(canonicalize))"
_ACCESSES = {1: "ro", 2: "wo", 3: "rw"}


@dataclass(frozen=True)
class Buffer:
    """Dispatches that share one have the same `number`."""

    number: int
    type: str
    size: int


@dataclass(frozen=True)
class Binding:
    buffer: Buffer
    access: str
    offset: int
    length: int


@dataclass(frozen=True)
class Dispatch:
    """`workload` and `uniforms` are constants as MLIR writes them, such as `4 : i32`."""

    entry_points: tuple[str, ...]
    workload: tuple[str, ...]
    uniforms: tuple[str, ...]
    bindings: tuple[Binding, ...]
    is_in_loop: bool


class _NotConstant(Exception):
    pass


def dispatches_in(
    module: Any, function: str, shapes: Sequence[tuple[int, ...]]
) -> dict[str, list[Dispatch]]:
    """By kernel, for arguments of these shapes. One whose sizes depend on data has none."""
    functions = {
        op.attributes["sym_name"].value: op
        for op in top_level_ops(module)
        if op.name == "util.func"
    }
    entries = (functions[name] for name in (function, f"{function}$async") if name in functions)
    if sum(_pin_dimensions(entry, shapes) for entry in entries):
        PassManager.parse(_FOLD, module.context).run(module)
    found: dict[str, list[Dispatch]] = defaultdict(list)
    unknown = set()
    numbers: dict[Any, int] = {}
    for op, is_in_loop in _reached(functions, function, (), False):
        kernel = op.attributes["entry_points"][0].value[-1]
        try:
            found[kernel].append(_dispatch(op, numbers, is_in_loop))
        except _NotConstant:
            unknown.add(kernel)
    return dict(found) | {kernel: [] for kernel in unknown}


def _pin_dimensions(function: Any, shapes: Sequence[tuple[int, ...]]) -> int:
    arguments = list(function.regions[0].blocks[0].arguments)[: len(shapes)]
    reads = [op for op in all_ops(function) if op.name == "hal.buffer_view.dim"]
    reads = [op for op in reads if op.operands[0] in arguments]
    for op in reads:
        size = shapes[arguments.index(op.operands[0])][op.attributes["index"].value]
        constant = ir.Operation.create(
            "arith.constant",
            [op.result.type],
            attributes={"value": ir.IntegerAttr.get(op.result.type, size)},
            loc=op.location,
            ip=ir.InsertionPoint(op),
        )
        op.result.replace_all_uses_with(constant.result)
    return len(reads)


def _reached(
    functions: dict[str, Any], name: str, callers: tuple[str, ...], is_in_loop: bool
) -> Iterator[tuple[Any, bool]]:
    """Each dispatch, and whether a loop repeats it."""
    for op in all_ops(functions[name]) if name in functions and name not in callers else ():
        if op.name == "stream.cmd.dispatch":
            yield op, is_in_loop or is_repeated(op)
        elif op.name == "util.call":
            callee = op.attributes["callee"].value
            yield from _reached(functions, callee, (*callers, name), is_in_loop or is_repeated(op))


def is_repeated(op: Any) -> bool:
    """Whether it is in a structured loop, or in a block that branches lead back to."""
    if op.name in ("util.func", "util.initializer", "func.func"):
        return False
    if op.name in ("scf.for", "scf.while"):
        return True
    later = list(op.block.successors)
    for block in later:
        later += [each for each in block.successors if each not in later]
    return op.block in later or is_repeated(op.parent)


def is_nested(op: Any) -> bool:
    """Whether it stands in a structured loop or branch."""
    outer = op.parent
    return outer is not None and (outer.name.startswith("scf.") or is_nested(outer))


def _dispatch(op: Any, numbers: dict[Any, int], is_in_loop: bool) -> Dispatch:
    operands = iter(op.operands)
    workload, uniforms, resources, sizes, offsets, lengths = (
        [next(operands) for _ in range(count)] for count in op.attributes["operandSegmentSizes"]
    )
    accesses = (_ACCESSES[each.value] for each in op.attributes["resource_accesses"])
    bindings = tuple(
        Binding(
            Buffer(numbers.setdefault(resource, len(numbers)), str(resource.type), _integer(size)),
            access,
            _integer(offset),
            _integer(length),
        )
        for resource, size, offset, length, access in zip(
            resources, sizes, offsets, lengths, accesses, strict=True
        )
    )
    return Dispatch(
        tuple(map(str, op.attributes["entry_points"])),
        tuple(str(_constant(each)) for each in workload),
        tuple(str(_constant(each)) for each in uniforms),
        bindings,
        is_in_loop,
    )


def _constant(value: Any) -> Any:
    if not isinstance(value, ir.OpResult) or value.owner.name != "arith.constant":
        raise _NotConstant
    return value.owner.attributes["value"]


def _integer(value: Any) -> int:
    return int(_constant(value).value)
