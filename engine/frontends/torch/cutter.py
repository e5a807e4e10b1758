"""Makes smaller `.pt2` models out of some of a program's layers. For workers."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.export import ExportedProgram, ExportGraphSignature, ModuleCallEntry
from torch.export.graph_signature import (
    InputKind,
    InputSpec,
    OutputKind,
    OutputSpec,
    SymIntArgument,
    TensorArgument,
)

from passbench.engine.compiler.program import Reader
from passbench.engine.compiler.random_arrays import MOST_PLAIN_NUMBERS, random_like
from passbench.engine.compiler.torch_private import (
    OpOverload,
    tree_structure,
    writes_in_place,
)
from passbench.engine.errors import ModelError, first_line
from passbench.engine.frontends.torch.layers import layer_number, number_layers
from passbench.engine.frontends.torch.loader import load_program
from passbench.engine.jobs.control import Listener
from passbench.engine.model.graph import Node, SourceGraph
from passbench.engine.model.model import Source

_NUMBERS = (torch.SymInt, torch.SymFloat, torch.SymBool)


class TorchCutter:
    """A ModelCutter. PyTorch can run its cuts, so they show the front end's faults too.

    Only tensors cross a cut: sizes are computed again. Values are known by their nodes' names.
    """

    def __init__(
        self, emit: Listener, source: Source, read: Reader, entry: str, dims: Mapping[str, int]
    ) -> None:
        program = self._load(source)
        marks = number_layers(program)
        self._program = program = _functional(program)
        self._held = {**program.state_dict, **program.constants}
        signature, placeholders = (
            program.graph_signature,
            program.graph.find_nodes(op="placeholder"),
        )
        self._specs = dict(zip(placeholders, signature.input_specs, strict=True))
        self._inputs = _inputs_among(self._specs, {spec.target for spec in signature.output_specs})
        layers: dict[int, list[Any]] = {}
        for node in program.graph.nodes:
            if node.op == "call_function" and (number := layer_number(node)) is not None:
                layers.setdefault(number, []).append(node)
        _forget_stack_traces(program)
        self._layers = [(marks[number], nodes) for number, nodes in layers.items()]
        self._results = [_results_of(nodes) for nodes in layers.values()]
        self._values = {
            node.name: node for nodes in (self._inputs, *self._results) for node in nodes
        }

    def _load(self, source: Source) -> Any:
        return load_program(Path(source.path), source.trusted)

    def graph(self) -> SourceGraph:
        nodes = (
            Node(mark.name, mark.op, _names(self._needs(own)[1]), _names(results))
            for (mark, own), results in zip(self._layers, self._results, strict=True)
        )
        returned = self._program.graph.output_node().all_input_nodes
        outputs = (node for node in returned if node.name in self._values)
        return SourceGraph(tuple(nodes), _names(self._inputs), _names(outputs))

    def write(
        self,
        kept: Sequence[int],
        outputs: Sequence[str],
        seen: object,
        constants: object,
        path: Path,
        random: bool,
    ) -> tuple[list[str], int]:
        needed, inputs = self._needs([node for index in kept for node in self._layers[index][1]])
        ordered = [node for node in self._program.graph.nodes if node in needed]
        specs = {node: self._specs[node] for node in ordered if node in self._specs}
        weights = {spec.target: self._held[spec.target] for spec in specs.values() if spec.target}
        learned = {name: x for name, x in weights.items() if _is_learned(x)}
        if random:
            weights |= {name: _random_like(x, name) for name, x in learned.items()}
        try:
            graph = self._copied(kept, ordered, inputs, outputs)
            torch.export.save(self._exported(graph, specs, weights), path)
        except Exception as error:  # PyTorch's verifier and serializer raise many kinds.
            raise ModelError(f"These layers make no program: {first_line(error)}") from error
        return list(_names(inputs)), 0 if random else sum(x.numel() for x in learned.values())

    def _needs(self, nodes: list[Any]) -> tuple[set[Any], list[Any]]:
        """These with their weights and sizes, and the values from outside that all those read."""
        needed, read, pending = set(nodes), dict[Any, None](), nodes[::-1]
        while pending:
            for operand in pending.pop().all_input_nodes:
                if operand in needed:
                    continue
                if operand.name in self._values:
                    read[operand] = None
                else:
                    needed.add(operand)
                    pending.append(operand)
        return needed, list(read)

    def _copied(
        self, kept: Sequence[int], nodes: list[Any], inputs: list[Any], outputs: Sequence[str]
    ) -> Any:
        graph, twins = torch.fx.Graph(), {}
        for node in (*(each for each in nodes if each.op == "placeholder"), *inputs):
            twins[node] = graph.placeholder(node.name)
        for node in nodes:
            if node.op != "placeholder":
                twins[node] = graph.node_copy(node, twins.__getitem__)
        for node, twin in twins.items():
            twin.meta = {
                key: node.meta[key] for key in ("val", "unbacked_bindings") if key in node.meta
            }
        for index in kept:
            mark, own = self._layers[index]
            # These separate the parts of a saved module stack.
            path = mark.name.translate(dict.fromkeys(map(ord, ",;()[]"), "_"))
            for node in own:
                twins[node].meta["nn_module_stack"] = {path: (path, "")}
        graph.output(tuple(twins[self._values[name]] for name in outputs))
        return graph

    def _exported(self, graph: Any, specs: dict[Any, Any], weights: dict[str, Any]) -> Any:
        placeholders = graph.find_nodes(op="placeholder")
        input_specs = list(specs.values())
        for node in placeholders[len(specs) :]:
            is_tensor = isinstance(node.meta["val"], torch.Tensor)
            argument = TensorArgument(node.name) if is_tensor else SymIntArgument(node.name)
            input_specs.append(InputSpec(InputKind.USER_INPUT, argument, None))
        output_specs = [
            OutputSpec(OutputKind.USER_OUTPUT, TensorArgument(node.name), None)
            for node in graph.output_node().args[0]
        ]
        program = self._program
        return ExportedProgram(
            root=program.graph_module,
            graph=graph,
            graph_signature=ExportGraphSignature(input_specs, output_specs),
            state_dict={name: x for name, x in weights.items() if name in program.state_dict},
            range_constraints=program.range_constraints,
            module_call_graph=[ModuleCallEntry("", _flat_call(input_specs, output_specs))],
            constants={name: x for name, x in weights.items() if name in program.constants},
        )


def _functional(program: Any) -> Any:
    """A write in place is a dependency that the graph does not show, so a cut could lose it."""
    targets = {node.target for node in program.graph.nodes}
    writes = any(isinstance(each, OpOverload) and writes_in_place(each) for each in targets)
    # This also inlines the blocks under `no_grad` or `autocast`.
    has_blocks = bool(program.graph.find_nodes(op="get_attr", sort=False))
    try:
        return program.run_decompositions({}) if writes or has_blocks else program
    except Exception as error:  # It runs the whole graph on fake tensors.
        raise ModelError(f"PyTorch cannot take the model apart: {first_line(error)}") from error


def _forget_stack_traces(program: Any) -> None:
    """They quote the user's source code, which a bug report should not."""
    for module in program.graph_module.modules():
        for node in module.graph.nodes:
            node.meta.pop("stack_trace", None)


def _inputs_among(specs: dict[Any, Any], written: set[str | None]) -> list[Any]:
    """As the imported function has them: the model's own, and then the buffers that it writes."""
    own = [
        node
        for node, spec in specs.items()
        if spec.kind is InputKind.USER_INPUT
        and isinstance(node.meta.get("val"), (torch.Tensor, *_NUMBERS))
    ]
    return own + [node for node, spec in specs.items() if spec.target and spec.target in written]


def _results_of(nodes: list[Any]) -> list[Any]:
    """A layer's tensors that are used outside it, or else its last."""
    own = set(nodes)
    tensors = [node for node in nodes if isinstance(node.meta.get("val"), torch.Tensor)]
    return [node for node in tensors if not own.issuperset(node.users)] or tensors[-1:]


def _flat_call(inputs: list[Any], outputs: list[Any]) -> Any:
    count = sum(spec.kind is InputKind.USER_INPUT for spec in inputs)
    return torch.export.ModuleCallSignature(
        [], [], tree_structure(((0,) * count, {})), tree_structure((0,) * len(outputs))
    )


def _names(nodes: Iterable[Any]) -> tuple[str, ...]:
    return tuple(node.name for node in nodes)


def _is_learned(value: Any) -> bool:
    if not isinstance(value, torch.Tensor):
        return False
    return bool(value.numel() > (1 if value.is_floating_point() else MOST_PLAIN_NUMBERS))


def _random_like(weights: Any, name: str) -> Any:
    plain = weights.detach().float() if weights.is_floating_point() else weights.detach()
    if plain.is_complex():
        parts = random_like(torch.view_as_real(plain).numpy(), name)
        values = torch.view_as_complex(torch.from_numpy(parts))
    else:
        values = torch.from_numpy(random_like(plain.numpy(), name)).to(weights.dtype)
    if isinstance(weights, torch.nn.Parameter):
        return torch.nn.Parameter(values, weights.requires_grad)
    return values
