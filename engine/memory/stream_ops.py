"""What Stream's ops do to memory. For workers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from iree.compiler import ir

from passbench.engine.memory.control_flow import Interpreter
from passbench.engine.memory.host_values import (
    Offset,
    Resource,
    Shaped,
    Value,
    size_from,
    slices_in,
)
from passbench.engine.memory.ledger import COPY, DISPATCH, FILL, Block, Ledger, Slice, Stored

# Marks a barrier that stands for a `stream.resource.pack`: it takes the block's size, and then
# each slice's. The users of the pack have its results.
PACK_MARK = "passbench.pack"
_READ, _WRITE = 1, 2


@dataclass
class LoadedModule:
    """`constants` are by the op that declares them, and `stored` has them all."""

    functions: dict[str, Any]
    globals: dict[str, Value]
    constants: dict[Any, list[Resource]] = field(default_factory=dict)
    stored: list[Stored] = field(default_factory=list)


class StreamOps:
    """Enters a run of host code in the ledger. It changes `globals`, a copy of the module's."""

    def __init__(self, module: LoadedModule, ledger: Ledger) -> None:
        self.globals = dict(module.globals)
        self.interpreter = Interpreter(module.functions, ledger)
        self._module = module
        self._ledger = ledger
        self.interpreter.handlers |= {
            "hal.buffer_view.dim": _dimension,
            "util.global.load": self._load_global,
            "util.global.store": self._store_global,
            "util.optimization_barrier": _barrier,
            "stream.tensor.import": self._import,
            "stream.tensor.export": self._export,
            "stream.resource.constants": self._constants,
            "stream.resource.alloc": self._allocate,
            "stream.resource.alloca": self._allocate,
            "stream.resource.dealloca": self._free,
            "stream.resource.size": _size,
            "stream.resource.subview": _subview,
            "stream.timepoint.await": lambda _, operands: operands,
            "stream.cmd.execute": self._execute,
            "stream.cmd.serial": lambda op, _: self.interpreter.run(op.regions[0]),
            "stream.cmd.concurrent": self._concurrent,
            "stream.cmd.dispatch": self._dispatch,
            "stream.cmd.copy": self._copy,
            "stream.cmd.fill": self._fill,
        }

    def _load_global(self, op: Any, operands: list[Value]) -> Sequence[Value]:
        return [self.globals.get(op.attributes["global"].value)]

    def _store_global(self, op: Any, operands: list[Value]) -> Sequence[Value]:
        self.globals[op.attributes["global"].value] = operands[0]
        self._ledger.keep(slices_in(operands[0]), "state")
        return []

    def _import(self, op: Any, operands: list[Value]) -> Sequence[Value]:
        given = _outside_the_call(operands[-1], op.results[0])
        self._ledger.inputs += given.slices
        return [given]

    def _export(self, op: Any, operands: list[Value]) -> Sequence[Value]:
        self._ledger.keep(slices_in(operands[0]), "output")
        return []

    def _constants(self, op: Any, operands: list[Value]) -> Sequence[Value]:
        if op not in self._module.constants:
            declared = zip(op.attributes["values"], operands, op.results, strict=False)
            self._module.constants[op] = [self._constant(*each) for each in declared]
        return self._module.constants[op]

    def _constant(self, attribute: Any, size: Value, result: Any) -> Resource:
        resource = _outside_the_call(size, result)
        # The text of weights that are in the IR may be huge.
        is_inline = isinstance(attribute, ir.DenseElementsAttr)
        text = "" if is_inline else str(attribute)
        type = str(attribute.type) if is_inline else text.rpartition(" : ")[2]
        stored = Stored(resource.size or 0, type, is_apart=".parameter.named" in text)
        resource.slices[0].weights.add(stored)
        self._module.stored.append(stored)
        return resource

    def _allocate(self, op: Any, operands: list[Value]) -> Sequence[Value]:
        size = size_from(operands[0])
        return [Resource.whole(size, self._ledger.allocate(size, _lifetime_of(op.results[0])))]

    def _free(self, op: Any, operands: list[Value]) -> Sequence[Value]:
        self._ledger.hold(slices_in(operands[0]))
        return []

    def _execute(self, op: Any, operands: list[Value]) -> Sequence[Value]:
        self.interpreter.run(op.regions[0], operands)
        self._ledger.hold(slices_in(*operands))
        return []

    def _concurrent(self, op: Any, operands: list[Value]) -> Sequence[Value]:
        start = self._ledger.now
        self.interpreter.run(op.regions[0])
        self._ledger.overlap_since(start)
        return []

    def _dispatch(self, op: Any, operands: list[Value]) -> Sequence[Value]:
        rest = iter(operands)
        counts = op.attributes["operandSegmentSizes"]
        _, _, resources, _, offsets, _ = ([next(rest) for _ in range(n)] for n in counts)
        read: list[Slice] = []
        written: list[Slice] = []
        bindings = zip(resources, offsets, op.attributes["resource_accesses"], strict=True)
        numbers: dict[Slice, int] = {}
        for number, (resource, offset, access) in enumerate(bindings):
            numbers |= dict.fromkeys(_at(resource, offset), number)
            if access.value & _READ:
                read += _at(resource, offset)
            if access.value & _WRITE:
                written += _at(resource, offset)
        kernel = op.attributes["entry_points"][0].value[-1]
        self._ledger.run(DISPATCH, kernel, self.interpreter.site_of(op), read, written, numbers)
        return []

    def _copy(self, op: Any, operands: list[Value]) -> Sequence[Value]:
        source, _, source_offset, target, _, target_offset, _ = operands
        site = self.interpreter.site_of(op)
        self._ledger.run(COPY, "", site, _at(source, source_offset), _at(target, target_offset))
        return []

    def _fill(self, op: Any, operands: list[Value]) -> Sequence[Value]:
        target, _, offset, *_ = operands
        self._ledger.run(FILL, "", self.interpreter.site_of(op), (), _at(target, offset))
        return []


def _outside_the_call(size: Value, result: Any) -> Resource:
    """An input or a constant, which the call does not allocate."""
    return Resource.whole(size_from(size), Block(size_from(size), _lifetime_of(result)))


def _at(resource: Value, offset: Value) -> tuple[Slice, ...]:
    return resource.at(offset) if isinstance(resource, Resource) else ()


def _lifetime_of(resource: Any) -> str:
    return re.sub(r".*<|>", "", str(resource.type))


def _dimension(op: Any, operands: list[Value]) -> Sequence[Value]:
    tensor = operands[0]
    return [tensor.shape[op.attributes["index"].value]] if isinstance(tensor, Shaped) else []


def _barrier(op: Any, operands: list[Value]) -> Sequence[Value]:
    if PACK_MARK not in op.attributes:
        return operands
    total, *sizes = operands
    return [total, *(Offset(size_from(size)) for size in sizes)]


def _size(op: Any, operands: list[Value]) -> Sequence[Value]:
    return [operands[0].size] if isinstance(operands[0], Resource) else []


def _subview(op: Any, operands: list[Value]) -> Sequence[Value]:
    source, _, offset, size = operands
    slices = _at(source, offset)
    return [Resource(slices, size_from(size))] if slices else []
