"""Wraps a microkernel as one of IREE's executables."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from passbench.engine.errors import InputError
from passbench.engine.microkernels.attention import Attention
from passbench.engine.microkernels.code import Buffer, Code, Value, product
from passbench.engine.microkernels.kernel import Kernel, Tiles
from passbench.engine.microkernels.lookup import Lookup
from passbench.engine.microkernels.product import Product
from passbench.engine.microkernels.windows import Depthwise, MaxPool
from passbench.engine.microkernels.winograd import WinogradInput, WinogradOutput
from passbench.engine.model.onnx_conventions import MICROKERNEL_FACTS, MICROKERNEL_PREFIX

KERNELS: dict[str, type[Kernel]] = {
    kind.__name__: kind
    for kind in (Product, Depthwise, MaxPool, WinogradInput, WinogradOutput, Attention, Lookup)
}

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

    def name(self) -> str:
        kernel = self._kernel(Code())[0]
        last = [line.split()[0].lower() for line in kernel.epilogue]
        return "_".join((f"{MICROKERNEL_PREFIX}{kernel.title()}", *dict.fromkeys(last)))

    def executable(self, name: str, chosen: Tiles) -> str:
        """Raises InputError if `chosen` does not fit the kernel."""
        counting, body = Code(2), Code(3)
        kernel, workload = self._kernel(counting)
        tiles = _merged(kernel.default_tiles(), chosen, name)
        counts = ", ".join(str(counting.index(count)) for count in kernel.grid(tiles))
        counting.line(f"stream.return {counts} : index, index, index")
        kernel, sizes = self._kernel(body)
        bindings = [body.fresh("!stream.binding") for _ in self.tensors]
        shapes = (*kernel.operands, kernel.result)
        *inputs, output = (
            Buffer(_bound(binding, tensor.element, product(shape)), shape)
            for binding, tensor, shape in zip(bindings, self.tensors, shapes, strict=True)
        )
        x, y, z = (body.op(f"stream.dispatch.workgroup.id[{n}] : index", "index") for n in range(3))
        kernel.write(body, inputs, output, (x, y, z), tiles)
        body.line("return")
        work = kernel.work()
        static = work and all(isinstance(factor, int) for factor in work)
        facts = json.dumps(json.dumps({"tiles": tiles, "flop": product(work) if static else None}))
        attributes = f"translation_info = {_AS_WRITTEN}, {MICROKERNEL_FACTS} = {facts}"
        return "\n".join(
            (
                f"stream.executable private @{name} {{",
                f"  stream.executable.export public @{name} workgroups({_declared(workload)})"
                " -> (index, index, index) {",
                *counting.lines,
                "  }",
                "  builtin.module {",
                f"    func.func @{name}({_declared([*bindings, *sizes])})"
                f" attributes {{{attributes}}} {{",
                *body.lines,
                "    }",
                "  }",
                "}",
            )
        )

    def _kernel(self, code: Code) -> tuple[Kernel, list[Value]]:
        """The kernel, with new values of `code` for its dynamic sizes, and those values."""
        shapes = [
            tuple(code.fresh("index") if size is None else size for size in tensor.shape)
            for tensor in self.tensors
        ]
        sizes = [size for shape in shapes for size in shape if isinstance(size, Value)]
        return KERNELS[self.kind](shapes[:-1], shapes[-1], self.attributes), sizes


def _merged(tiles: Tiles, chosen: Tiles, name: str) -> Tiles:
    for key, sizes in chosen.items():
        if key not in tiles:
            raise InputError(f"{name} has no tile sizes '{key}'. It has: {', '.join(tiles)}.")
        if len(sizes) != len(tiles[key]) or not all(0 < size <= _LIMITS[key] for size in sizes):
            wanted = f"{len(tiles[key])} of the numbers from 1 to {_LIMITS[key]}"
            raise InputError(f"The tile sizes '{key}' of {name} must be {wanted}.")
    return tiles | chosen


def _bound(binding: Value, element: str, size: int | Value) -> Value:
    code = binding.code
    type = f"memref<{size if isinstance(size, int) else '?'}x{element}>"
    dynamic = "" if isinstance(size, int) else f"{{{size}}}"
    text = f"stream.binding.subspan {binding}[{code.index(0)}] : !stream.binding -> {type}{dynamic}"
    return code.op(text, type)


def _declared(arguments: Sequence[Value]) -> str:
    return ", ".join(f"{argument}: {argument.type}" for argument in arguments)
