"""A GPU's two kinds of memory: the tensors' buffers, and what a workgroup's threads share."""

from dataclasses import dataclass

from passbench.engine.optimizer.emit.code import Buffer, Code, Index, Value
from passbench.engine.optimizer.emit.types import QUAD, Memory, Vector

QUAD_BYTES = 16
FLOATS = Vector("f32", QUAD)
# IREE gives a dispatch its place in a larger buffer. SPIR-V needs the type to say so.
_AT_ANY_OFFSET = "strided<[1], offset: ?>"
_BUFFER_ALIGNMENT = 64
_IN_WORKGROUP = "#gpu.address_space<workgroup>"


def bound_memory(element: str, lanes: int) -> Memory:
    """SPIR-V cannot load a vector from an array of scalars, so its items are vectors."""
    return Memory(element, None, lanes, _AT_ANY_OFFSET)


def unknown_zero(code: Code) -> Value:
    """A buffer's offset. For SPIR-V, IREE takes that type only if the offset is not a constant 0.

    No launch has a third axis.
    """
    return code.op("stream.dispatch.workgroup.id[2] : index", "index") * _BUFFER_ALIGNMENT


@dataclass(frozen=True)
class GpuBuffer(Buffer):
    """Its items are elements or quads. A quad is read and written only whole."""

    @property
    def lanes(self) -> int:
        return self._type.lanes

    @property
    def item_type(self) -> str | Vector:
        return self._type.item

    @property
    def _type(self) -> Memory:
        assert isinstance(self.memory.type, Memory)
        return self.memory.type

    @staticmethod
    def shared(code: Code, count: int, lanes: int = QUAD) -> "GpuBuffer":
        """So many items of f32, for all threads of the workgroup."""
        type = Memory("f32", count, lanes, _IN_WORKGROUP)
        return GpuBuffer(code.op(f"memref.alloc() : {type}", type), (count * lanes,))

    def item(self, at: Index) -> Value:
        return self.memory.code.op(f"memref.load {self._place(at)} : {self._type}", self.item_type)

    def put(self, at: Index, item: Value) -> None:
        self.memory.code.line(f"memref.store {item}, {self._place(at)} : {self._type}")

    def load(self, at: Index, width: int) -> Value:
        """`at` counts elements, here and in `store`."""
        if self.lanes > 1:
            return self.item(at // self.lanes)
        return self.memory.code.vector([self.item(at + n) for n in range(width)])

    def store(self, at: Index, value: Value) -> None:
        if self.lanes > 1:
            self.put(at // self.lanes, value)
            return
        for n in range(value.width):
            self.put(at + n, value.lane(n))


def lanes_for(features: Index) -> int:
    """Those of a load from rows of that length."""
    return QUAD if isinstance(features, int) and features % QUAD == 0 else 1


def as_floats(value: Value) -> Value:
    return value if value.element == "f32" else value.convert("arith.extf", "f32")
