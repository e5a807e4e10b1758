"""Wraps a microkernel as one of IREE's executables.

Until the HAL phase, the executable only calls a function that is declared. The code is thousands of
lines, which no earlier pass changes and every step would have to copy, compare and print.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import msgspec

from passbench.engine.errors import InputError
from passbench.engine.optimizer.emit.code import Buffer, Code, Index, Value, product
from passbench.engine.optimizer.emit.kernel import Kernel, Tiles
from passbench.engine.optimizer.emit.types import Memory
from passbench.engine.pipeline.microkernel_names import MICROKERNEL_FACTS, MICROKERNEL_PREFIX

BODY = "microkernel"

# IREE then only lowers the function, and leaves its loops as they are.
_AS_WRITTEN = "pipeline = #iree_codegen.no_pipeline"
# Each row and each unrolled step is written out.
_LIMITS = {"rows": 32, "unroll": 32, "block": 1 << 20, "threads": 1024, "thread": 32}
_SHAPES = ("operands", "result")


@dataclass(frozen=True)
class TensorType:
    """None is a dynamic size."""

    element: str
    shape: tuple[int | None, ...]


@dataclass(frozen=True)
class Executable:
    """A kernel, and the types of its operands and then of its result.

    It takes the tensors, and then each of their dynamic sizes in order.
    """

    kernel: Kernel
    tensors: tuple[TensorType, ...]

    @staticmethod
    def from_facts(facts: Mapping[str, Any], kinds: Sequence[type[Kernel]]) -> "Executable":
        """The one that has declared the `facts`, with a kernel of one of those kinds."""
        kind = {each.__name__: each for each in kinds}[facts["kind"]]
        types = {each.name: each.type for each in fields(kind)}
        given = {
            name: msgspec.convert(value, types[name]) for name, value in facts["fields"].items()
        }
        return Executable(kind(**given), msgspec.convert(facts["tensors"], tuple[TensorType, ...]))

    def facts(self) -> dict[str, Any]:
        """All that it is, as JSON can hold it."""
        names = (each.name for each in fields(self.kernel) if each.name not in _SHAPES)
        return {
            "kind": type(self.kernel).__name__,
            "fields": msgspec.to_builtins({name: getattr(self.kernel, name) for name in names}),
            "tensors": msgspec.to_builtins(self.tensors),
        }

    def name(self) -> str:
        kernel, _ = self.kernel_in(Code())
        return f"{MICROKERNEL_PREFIX}{kernel.name()}"

    def declaration(self, name: str, chosen: Tiles) -> str:
        """Raises InputError if `chosen` does not fit the kernel."""
        counting = Code(2)
        kernel, workload = self.kernel_in(counting)
        tiles = _merged(kernel.default_tiles(), chosen, name)
        if misfit := kernel.misfit(tiles):
            raise InputError(f"The tile sizes of {name} do not fit: {misfit}.")
        threads = kernel.threads(tiles)
        size = f" workgroup_size = [{threads}, 1, 1]" if threads else ""
        translation = f"translation_info = #iree_codegen.translation_info<{_AS_WRITTEN}{size}>"
        attributes = ", ".join((*kernel.attributes, translation))
        counts = ", ".join(str(counting.index(count)) for count in kernel.grid(tiles))
        counting.line(f"stream.return {counts} : index, index, index")

        entry = Code(3)
        kernel, sizes = self.kernel_in(entry)
        bindings = [entry.fresh("!stream.binding") for _ in self.tensors]
        bound = partial(_bound, kernel.binding_offset(entry))
        passed = [*map(bound, bindings, self._memory_types(), _lengths(kernel)), *sizes]
        signature = f"({', '.join(str(value.type) for value in passed)}) -> ()"
        entry.line(f"func.call @{BODY}({', '.join(map(str, passed))}) : {signature}")
        entry.line("return")

        work = kernel.work()
        flop = product(work) if work and all(isinstance(each, int) for each in work) else None
        facts = json.dumps(json.dumps({"tiles": tiles, "flop": flop, **self.facts()}))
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
                f" attributes {{{attributes}}} {{",
                *entry.lines,
                "    }",
                "  }",
                "}",
            )
        )

    def body(self, tiles: Tiles) -> str:
        """The function that it has declared."""
        code = Code(1)
        kernel, sizes = self.kernel_in(code)
        memories = [code.fresh(type) for type in self._memory_types()]
        *inputs, output = map(Buffer, memories, (*kernel.operands, kernel.result))
        x, y, z = (code.op(f"stream.dispatch.workgroup.id[{n}] : index", "index") for n in range(3))
        kernel.write(code, inputs, output, (x, y, z), tiles)
        head = f"func.func @{BODY}({_declared([*memories, *sizes])}) {{"
        return "\n".join((head, *code.lines, "  return", "}"))

    def kernel_in(self, code: Code) -> tuple[Kernel, list[Value]]:
        """The kernel, with new values of `code` for its dynamic sizes, and those values."""
        shapes = [
            tuple(code.fresh("index") if size is None else size for size in tensor.shape)
            for tensor in self.tensors
        ]
        sizes = [size for shape in shapes for size in shape if isinstance(size, Value)]
        return replace(self.kernel, operands=shapes[:-1], result=shapes[-1]), sizes

    def _memory_types(self) -> list[Memory]:
        kernel, _ = self.kernel_in(Code())
        lengths = [each if isinstance(each, int) else None for each in _lengths(kernel)]
        return [
            kernel.memory(number, tensor.element, lengths[number])
            for number, tensor in enumerate(self.tensors)
        ]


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


def _bound(offset: Value, binding: Value, type: Memory, length: Index) -> Value:
    code = binding.code
    dynamic = f"{{{code.index(length // type.lanes)}}}" if type.length is None else ""
    text = f"stream.binding.subspan {binding}[{offset}] : !stream.binding -> {type}{dynamic}"
    return code.op(text, type)


def _declared(arguments: Sequence[Value]) -> str:
    return ", ".join(f"{argument}: {argument.type}" for argument in arguments)
