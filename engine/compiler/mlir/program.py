"""A module in IREE's MLIR context."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any, BinaryIO

from iree.compiler import ir

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.program import Program

ELIDED = {"large_elements_limit": 16, "large_resource_limit": 0, "assume_verified": True}
# Despite its name, this flag makes the order of a commutative op's operands count.
_EXACT = ir.OperationEquivalenceFlags.IGNORE_COMMUTATIVITY
_EXACT_BUT_FOR_LOCATIONS = _EXACT | ir.OperationEquivalenceFlags.IGNORE_LOCATIONS


class MlirProgram:
    # Whether it has its weights.
    complete = True

    def __init__(self, module: Any) -> None:
        self.module = module
        # The same module in other builds of MLIR, by their names.
        self.copies: dict[str, Any] = {}

    def for_change(self) -> Any:
        """The module, for a step that may change it in place."""
        self.copies.clear()
        return self.module

    def text(self) -> str:
        # conda's Python is built for an older glibc, and lacks the call.
        if sys.platform != "linux" or not hasattr(os, "memfd_create"):
            return str(self.module.get_asm(**ELIDED))
        # Given a path, MLIR makes no Python string of each token. That halves the time.
        with os.fdopen(os.memfd_create("ir"), "rb") as file:
            self.module.print(file=f"/proc/self/fd/{file.fileno()}", **ELIDED)
            return file.read().decode()

    def full_text(self) -> str:
        return str(self.module.get_asm(assume_verified=True))

    def op_counts(self) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for name, count in Counter(op.name for op in all_ops(self.module)).items():
            counts[name.partition(".")[0]] += count
        return dict(counts)

    def save(self, file: BinaryIO) -> None:
        """Write bytecode, which keeps the weights, the locations and the order of uses."""
        self.module.write_bytecode(file)

    def same_as(self, other: "MlirProgram") -> bool:
        """Whether only locations differ. This is far quicker than printing, and sees weights."""
        return bool(self.module.is_structurally_equivalent(other.module, _EXACT_BUT_FOR_LOCATIONS))

    def identical_to(self, other: "MlirProgram") -> bool:
        """Whether the IR, the weights and the locations are all the same."""
        return bool(self.module.is_structurally_equivalent(other.module, _EXACT))

    def resumable_copy(self) -> "MlirProgram | None":
        return self.copy() if self.complete else None

    def copy(self) -> "MlirProgram":
        """A copy that shares the weights."""
        copy = MlirProgram(self.module.clone(ip=False).operation)
        copy.complete = self.complete
        return copy


def as_mlir(program: Program) -> MlirProgram:
    if not isinstance(program, MlirProgram):
        raise StepFailed("This pass works on MLIR, and the model has not been imported yet.")
    return program


def suits_bytecode(text: bytes) -> bool:
    """Stream packs weights into composites, which bytecode holds as hexadecimal text.

    That is slow to write, and a resource that is named in such text comes back with no data.
    """
    return b"#util.composite" not in text


def bindings_of(value: Any) -> Any:
    """The `ir` module that an op or attribute is from. Each build of MLIR has its own."""
    return sys.modules[type(value).__module__]


def all_ops(root: Any) -> list[Any]:
    """`root` and every op inside it, in the order in which they are printed."""
    ops = []
    bindings = bindings_of(root.operation)
    advance = bindings.WalkResult.ADVANCE

    def visit(op: Any) -> Any:
        ops.append(op)
        return advance

    root.walk(visit, bindings.WalkOrder.PRE_ORDER)
    return ops


def top_level_ops(module: Any) -> Iterator[Any]:
    return (view.operation for view in module.regions[0].blocks[0])


def terminator_of(block: Any) -> Any:
    return block.operations[len(block.operations) - 1]


def functions_of(module: Any) -> list[Any]:
    return [op for op in top_level_ops(module) if op.name in ("util.func", "func.func")]


def nested(passes: str, nests: list[tuple[str, ...]]) -> str:
    """A textual pipeline that runs `passes` at the end of each path of op names."""
    inner = ("".join(f"{op}(" for op in nest) + passes + ")" * len(nest) for nest in nests)
    return f"builtin.module({','.join(inner)})"
