"""Makes smaller MLIR modules out of some of a function's ops. For workers."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from iree.compiler import ir
from iree.compiler.passmanager import PassManager

from passbench.engine.compiler.guest_passes import without_versions
from passbench.engine.compiler.mlir.node_details import ModuleWeights, attributes_of
from passbench.engine.compiler.mlir.nodes import ops_by_node
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.mlir.signature import exported_functions
from passbench.engine.compiler.mlir.types import tensor_of
from passbench.engine.compiler.program import Reader
from passbench.engine.compiler.random_weights import count_weights, with_random_weights
from passbench.engine.compiler.session import Compiler
from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Listener
from passbench.engine.model.graph import Node, SourceGraph
from passbench.engine.model.model import Source, describe_array


class MlirCutter:
    """A ModelCutter. Only tensors cross a cut: other values are computed."""

    def __init__(
        self, emit: Listener, source: Source, read: Reader, entry: str, dims: Mapping[str, int]
    ) -> None:
        compiler = Compiler()
        self._module = without_versions(as_mlir(read(source, compiler)).module, compiler)
        self._entry, self._function = entry, _function_of(self._module, entry)
        if len(self._function.regions[0].blocks) > 1:
            raise ModelError(f"The function {entry} has branches, so its ops are in no one order.")
        self._block = self._function.regions[0].blocks[0]
        everywhere = ops_by_node(self._module).items()
        self._nodes = [(mark, ops) for mark, ops in everywhere if ops[0].parent == self._function]
        self._names = {value: f"arg{n}" for n, value in enumerate(self._block.arguments)}
        self._results = [_results_of(ops) for _, ops in self._nodes]
        for number, results in enumerate(self._results):
            self._names |= {value: f"{number}#{n}" for n, value in enumerate(results)}

    def graph(self) -> SourceGraph:
        weights = ModuleWeights()
        nodes = (
            Node(
                mark.name,
                mark.op,
                tuple(dict.fromkeys(self._names[x] for x in self._needs(ops)[1])),
                tuple(self._names[x] for x in results),
                _described(results[0]) if results else "",
                mark.file,
                mark.line,
                attributes=attributes_of(ops, mark.op),
                weights=weights.of_node(ops, self._needs(ops)[0]),
            )
            for (mark, ops), results in zip(self._nodes, self._results, strict=True)
        )
        inputs = tuple(self._names[value] for value in self._block.arguments)
        returned = list(self._block)[-1].operands
        outputs = tuple(self._names[x] for x in returned if x in self._names)
        return SourceGraph(tuple(nodes), inputs, outputs)

    def write(
        self,
        kept: Sequence[int],
        outputs: Sequence[str],
        seen: object,
        constants: object,
        path: Path,
        random: bool,
    ) -> tuple[list[str], int]:
        ops, used = set(), dict[Any, None]()
        for _, own in (self._nodes[index] for index in kept):
            needed, tensors = self._needs(own)
            ops |= needed
            used |= dict.fromkeys(tensors)
        inputs = [x for x in used if isinstance(x.owner, ir.Block) or x.owner.operation not in ops]
        values = {name: value for value, name in self._names.items()}
        module = self._module.clone(ip=False).operation
        with module.context, ir.Location.unknown():
            self._rebuild(module, ops, inputs, [values[name] for name in outputs])
            PassManager.parse("builtin.module(symbol-dce)").run(module)
        text = module.get_asm()
        path.write_text(with_random_weights(text) if random else text, "utf-8")
        return [self._names[value] for value in inputs], 0 if random else count_weights(text)

    def _needs(self, ops: list[Any]) -> tuple[set[Any], list[Any]]:
        """A node's ops with those that compute its other operands, and the tensors they read."""
        needed, tensors, pending = set(ops), [], ops[::-1]
        while pending:
            for value in (x for inner in all_ops(pending.pop()) for x in inner.operands):
                owner = None if isinstance(value.owner, ir.Block) else value.owner.operation
                if owner in needed:
                    continue
                if value in self._names:
                    tensors.append(value)
                elif owner is not None and owner.parent == self._function:
                    needed.add(owner)
                    pending.append(owner)
        return needed, tensors

    def _rebuild(self, module: Any, ops: set[Any], inputs: list[Any], outputs: list[Any]) -> None:
        """Make the copy's function compute `outputs` from `inputs`. Both are of the original."""
        function = _function_of(module, self._entry)
        block = function.regions[0].blocks[0]
        pairs = [(a.operation, b.operation) for a, b in zip(self._block, block, strict=True)]
        twins = dict(zip(self._block.arguments, block.arguments, strict=True))
        twins |= {x: y for a, b in pairs for x, y in zip(a.results, b.results, strict=True)}
        *body, (_, end) = pairs
        ir.Operation.create(
            end.name, operands=[twins[x] for x in outputs], ip=ir.InsertionPoint(end)
        )
        end.erase()
        count = len(block.arguments)
        for value in inputs:
            twins[value].replace_all_uses_with(block.add_argument(value.type, ir.Location.current))
        for original, twin in reversed(body):
            if original not in ops:
                twin.erase()
        for _ in range(count):
            block.erase_argument(0)
        type = ir.FunctionType.get([x.type for x in inputs], [x.type for x in outputs])
        function.attributes["function_type"] = ir.TypeAttr.get(type)
        for name in {"arg_attrs", "res_attrs", "tf.entry_function"} & set(function.attributes):
            del function.attributes[name]
        for other in [each for each in exported_functions(module) if each != function]:
            other.attributes["sym_visibility"] = ir.StringAttr.get("private")


def _function_of(module: Any, name: str) -> Any:
    return next(f for f in exported_functions(module) if f.attributes["sym_name"].value == name)


def _results_of(ops: list[Any]) -> list[Any]:
    """A node's tensors, less those that only pass from one of its ops to another."""
    own = set(ops)

    def is_inner(value: Any) -> bool:
        users = {use.owner.operation for use in value.uses}
        return bool(users & own) and not any(map(_reads_data, users - own))

    return [
        value for op in ops for value in op.results if _is_tensor(value) and not is_inner(value)
    ]


def _reads_data(op: Any) -> bool:
    return bool(op.name != "torch.bind_symbolic_shape")


def _described(value: Any) -> str:
    tensor = tensor_of("", str(value.type))
    sizes = (size if isinstance(size, int) else "?" for size in tensor.shape or ())
    return describe_array(tensor.dtype, tuple(sizes))


def _is_tensor(value: Any) -> bool:
    tensor = tensor_of("", str(value.type))
    return tensor.shape is not None and not tensor.scalar
