"""Wraps a microkernel as one of IREE's executables.

Until the HAL phase, the executable only calls a function that is declared. The code is thousands of
lines, which no earlier pass changes and every step would have to copy, compare and print.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from passbench.engine.errors import InputError
from passbench.engine.optimizer.cpu.kernels.attention import Attention
from passbench.engine.optimizer.cpu.kernels.compressed import CompressedMatmul
from passbench.engine.optimizer.cpu.kernels.decoding import PartsOfAttention, SumOfParts
from passbench.engine.optimizer.cpu.kernels.kernel import Kernel, Tiles
from passbench.engine.optimizer.cpu.kernels.lookup import Lookup
from passbench.engine.optimizer.cpu.kernels.matmul import Matmul
from passbench.engine.optimizer.cpu.kernels.padding import Padding
from passbench.engine.optimizer.cpu.kernels.rotary import Rotary
from passbench.engine.optimizer.cpu.kernels.rows import Rows
from passbench.engine.optimizer.cpu.kernels.windows import Depthwise, MaxPool, SumPool
from passbench.engine.optimizer.cpu.kernels.winograd import WinogradInput, WinogradOutput
from passbench.engine.optimizer.emit.code import Buffer, Code, Index, Value, product
from passbench.engine.pipeline.microkernel_names import (
    MATMUL_NODE,
    MICROKERNEL_FACTS,
    MICROKERNEL_PREFIX,
)

# By the op type of the node that stands for each.
KERNELS: dict[str, type[Kernel]] = {
    MATMUL_NODE: Matmul,
    "CompressedMatmul": CompressedMatmul,
    "Depthwise": Depthwise,
    "MaxPool": MaxPool,
    "SumPool": SumPool,
    "Rows": Rows,
    "Padding": Padding,
    "WinogradInput": WinogradInput,
    "WinogradOutput": WinogradOutput,
    "Attention": Attention,
    "Rotary": Rotary,
    "PartsOfAttention": PartsOfAttention,
    "SumOfParts": SumOfParts,
    "Lookup": Lookup,
}

BODY = "microkernel"

# IREE then only lowers the function to LLVM, and leaves its loops as they are.
_AS_WRITTEN = "#iree_codegen.translation_info<pipeline = #iree_codegen.no_pipeline>"
# Each row and each unrolled step is written out.
_LIMITS = {"rows": 32, "unroll": 32, "block": 1 << 20}


@dataclass(frozen=True)
class TensorType:
    """None is a dynamic size."""

    element: str
    shape: tuple[int | None, ...]


@dataclass(frozen=True)
class Call:
    """A kernel and the types of its operands, then of its result. Equal calls share their code.

    The executable takes the tensors, and then each of their dynamic sizes in order.
    """

    kind: str
    tensors: tuple[TensorType, ...]
    attributes: Mapping[str, Any] = field(hash=False)

    @classmethod
    def from_facts(cls, facts: Mapping[str, Any]) -> "Call":
        """`facts` are those that its executable has declared."""
        tensors = (TensorType(each["element"], tuple(each["shape"])) for each in facts["tensors"])
        return cls(facts["kind"], tuple(tensors), facts["attributes"])

    def title(self) -> str:
        """Its name, without that of its epilogue."""
        return f"{MICROKERNEL_PREFIX}{self._kernel(Code())[0].title()}"

    def name(self) -> str:
        kinds = (line.split()[0] for line in self.attributes.get("epilogue", ()))
        named = dict.fromkeys(kind.lower() for kind in kinds if kind.isalpha())
        return "_".join((self.title(), *(() if self.kind == "Rows" else named)))

    def equal_axes(self) -> list[list[tuple[int, int]]]:
        """Groups of axes that the kernel takes to be equally long, as (tensor, axis)."""
        *operands, result = (tensor.shape for tensor in self.tensors)
        if self.kind == "Attention":
            # By the mask's axes: batch, head, query and key.
            groups = [[(0, 0), (1, 0), (2, 0)], [(0, 2)], [(0, 1)], [(1, 1), (2, 1)]]
            broadcast = list(range(3, len(operands)))
        else:
            # The result has its dynamic sizes from the first operand.
            groups = [[(0 if size is None else -1, axis)] for axis, size in enumerate(result)]
            words = {word for line in self.attributes.get("epilogue", ()) for word in line.split()}
            broadcast = [number for number in range(len(operands)) if f"in{number}" in words]
        for number in broadcast:
            missing = len(result) - len(operands[number])
            for axis, size in enumerate(operands[number]):
                if size != 1:
                    groups[missing + axis].append((number, axis))
        return groups

    def executable(self, name: str, chosen: Tiles) -> str:
        """Raises InputError if `chosen` does not fit the kernel."""
        counting, entry = Code(2), Code(3)
        kernel, workload = self._kernel(counting)
        tiles = _merged(kernel.default_tiles(), chosen, name)
        counts = ", ".join(str(counting.index(count)) for count in kernel.grid(tiles))
        counting.line(f"stream.return {counts} : index, index, index")
        kernel, sizes = self._kernel(entry)
        bindings = [entry.fresh("!stream.binding") for _ in self.tensors]
        passed = [*map(_bound, bindings, self._memory_types(), _lengths(kernel)), *sizes]
        signature = f"({', '.join(value.type for value in passed)}) -> ()"
        entry.line(f"func.call @{BODY}({', '.join(map(str, passed))}) : {signature}")
        entry.line("return")
        work = kernel.work()
        flop = product(work) if work and all(isinstance(each, int) for each in work) else None
        facts = json.dumps(json.dumps({"tiles": tiles, "flop": flop, **asdict(self)}))
        return "\n".join(
            (
                f"stream.executable private @{name} {{",
                f"  stream.executable.export public @{name} workgroups({_declared(workload)})"
                " -> (index, index, index) {",
                *counting.lines,
                "  }",
                "  builtin.module {",
                f"    func.func private @{BODY}{signature}"
                f" attributes {{{MICROKERNEL_FACTS} = {facts}}}",
                f"    func.func @{name}({_declared([*bindings, *sizes])})"
                f" attributes {{translation_info = {_AS_WRITTEN}}} {{",
                *entry.lines,
                "    }",
                "  }",
                "}",
            )
        )

    def body(self, tiles: Tiles) -> str:
        code = Code(1)
        kernel, sizes = self._kernel(code)
        memories = [code.fresh(type) for type in self._memory_types()]
        *inputs, output = map(Buffer, memories, (*kernel.operands, kernel.result))
        x, y, z = (code.op(f"stream.dispatch.workgroup.id[{n}] : index", "index") for n in range(3))
        kernel.write(code, inputs, output, (x, y, z), tiles)
        head = f"func.func @{BODY}({_declared([*memories, *sizes])}) {{"
        return "\n".join((head, *code.lines, "  return", "}"))

    def _memory_types(self) -> list[str]:
        lengths = (n if isinstance(n, int) else "?" for n in _lengths(self._kernel(Code())[0]))
        return [f"memref<{n}x{t.element}>" for n, t in zip(lengths, self.tensors, strict=True)]

    def _kernel(self, code: Code) -> tuple[Kernel, list[Value]]:
        """The kernel, with new values of `code` for its dynamic sizes, and those values."""
        shapes = [
            tuple(code.fresh("index") if size is None else size for size in tensor.shape)
            for tensor in self.tensors
        ]
        sizes = [size for shape in shapes for size in shape if isinstance(size, Value)]
        return KERNELS[self.kind](shapes[:-1], shapes[-1], self.attributes), sizes


def body_for(facts: Mapping[str, Any]) -> str:
    """The function that an executable with these facts has declared."""
    tiles = {key: tuple(sizes) for key, sizes in facts["tiles"].items()}
    return Call.from_facts(facts).body(tiles)


def _lengths(kernel: Kernel) -> list[Index]:
    return [product(shape) for shape in (*kernel.operands, kernel.result)]


def _merged(tiles: Tiles, chosen: Tiles, name: str) -> Tiles:
    for key, sizes in chosen.items():
        if key not in tiles:
            raise InputError(f"{name} has no tile sizes '{key}'. It has: {', '.join(tiles)}.")
        if len(sizes) != len(tiles[key]) or not all(0 < size <= _LIMITS[key] for size in sizes):
            wanted = f"{len(tiles[key])} of the numbers from 1 to {_LIMITS[key]}"
            raise InputError(f"The tile sizes '{key}' of {name} must be {wanted}.")
    return tiles | chosen


def _bound(binding: Value, type: str, length: Index) -> Value:
    code, dynamic = binding.code, "" if isinstance(length, int) else f"{{{length}}}"
    text = f"stream.binding.subspan {binding}[{code.index(0)}] : !stream.binding -> {type}{dynamic}"
    return code.op(text, type)


def _declared(arguments: Sequence[Value]) -> str:
    return ", ".join(f"{argument}: {argument.type}" for argument in arguments)
