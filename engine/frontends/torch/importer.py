"""Translates an exported PyTorch program to the Torch dialect."""

import io
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch.export.graph_signature import InputKind
from torch_mlir.extras.fx_decomp_util import get_decomposition_table

from passbench.engine.compiler.mlir.dataflow import with_dataflow
from passbench.engine.compiler.mlir.marks import Mark
from passbench.engine.compiler.torch_private import ADAPTIVE_POOL, remove_effect_tokens
from passbench.engine.errors import ModelError, first_line
from passbench.engine.frontends.torch.decomposing_once import decomposed_once
from passbench.engine.frontends.torch.held_weights import HeldWeights
from passbench.engine.frontends.torch.imports import Imported
from passbench.engine.frontends.torch.layers import layer_at_fault, locate_layers, number_layers
from passbench.engine.frontends.torch.loader import load_program, saved_name
from passbench.engine.frontends.torch.losses import losses_in_f32
from passbench.engine.frontends.torch.outputs import own_outputs, written_outputs
from passbench.engine.frontends.torch.own_decompositions import own_decompositions
from passbench.engine.frontends.torch.size_ranges import ranges_of
from passbench.engine.frontends.torch.strides import strided_by_index
from passbench.engine.frontends.torch.suppression import suppress_in_loop
from passbench.engine.frontends.torch.torch_mlir_private import import_module
from passbench.engine.frontends.torch.training import training_note
from passbench.engine.model.model import Contents, Entry, Source, TensorSpec
from passbench.engine.pipeline.flags import HUGE_BYTES
from passbench.engine.storage.cache import Cache

_NUMPY_FLOATS = (torch.float16, torch.float32, torch.float64)
_SCALARS = {torch.SymInt: "int64", torch.SymFloat: "float64", torch.SymBool: "bool"}


def import_file(source: Source) -> Imported:
    program = load_program(Path(source.path), source.trusted)
    return import_programs({"main": program}, source.name, {})


def import_programs(
    programs: Mapping[str, Any], name: str, renamed: Mapping[str, str], *, apart: bool = False
) -> Imported:
    """The first is the entry. A buffer that is written to is an input and an output.

    `renamed` has other names for its dimensions and outputs. Huge weights are always `apart`.
    """
    first = next(iter(programs.values()))
    notes = [note] if (note := training_note(first)) else []
    weights = {saved_name(first, key): x for key, x in first.state_dict.items()}
    weight_bytes = sum({x.data_ptr(): x.nbytes for x in weights.values()}.values())
    held = HeldWeights(weights) if apart or weight_bytes >= HUGE_BYTES else None
    layers: list[Mark] = []
    frozen, entries = {}, []
    try:
        for function, program in programs.items():
            layers += number_layers(program, len(layers))
            frozen[function], entry = _frozen(function, program)
            entries.append(_renamed(entry, renamed))
        module = import_module(frozen, held)
    except Exception as error:
        cause = first_line(error)[:300]
        layer = layer_at_fault(error, layers)
        place = f" at {layer.op} '{layer.name}'" if layer else ""
        if isinstance(error, KeyError) and isinstance(error.args[0], torch.dtype):
            cause = f"it has no tensors of the type {error.args[0]}. Use a signed type"
        raise ModelError(f"torch-mlir cannot import {name}{place}: {cause}") from error
    (entry,) = with_dataflow(entries[:1], module)
    locate_layers(module, layers)
    module.write_bytecode(bytecode := io.BytesIO())
    notes += _notes_on_state(entry)
    archive = held.save() if held else None
    contents = Contents(
        (entry,),
        "torch",
        notes=tuple(notes),
        weight_bytes=weight_bytes,
        has_weights_apart=archive is not None,
    )
    return Imported(contents, Cache.default().put_bytes(".mlirbc", bytecode.getbuffer()), archive)


def _notes_on_state(entry: Entry) -> list[str]:
    saved = [tensor.name for tensor in entry.inputs if tensor.initial is not None]
    outputs = {tensor.name for tensor in entry.outputs}
    notes = []
    if state := ", ".join(name for name in saved if name in outputs):
        notes.append(f"The model changes its buffers, so they are now inputs and outputs: {state}.")
    if not outputs.issuperset(saved):
        notes.append("The model gives gradients, so the parameters that have one are now inputs.")
    return notes


def _frozen(name: str, program: Any) -> tuple[Any, Entry]:
    _drop_derived_ranges(program)
    program = remove_effect_tokens(decomposed_once(program, _decomposed))
    names: dict[str, str] = {}
    outputs = _order_outputs(program)
    inputs = _freeze_weights(program, names)
    return program, Entry(name, inputs, tuple(_tensor(n, value, names) for n, value in outputs))


def _renamed(entry: Entry, names: Mapping[str, str]) -> Entry:
    def renamed(tensor: TensorSpec) -> TensorSpec:
        sizes = (names.get(n, n) if isinstance(n, str) else n for n in tensor.shape or ())
        return replace(tensor, name=names.get(tensor.name, tensor.name), shape=tuple(sizes))

    return Entry(entry.name, (*map(renamed, entry.inputs),), (*map(renamed, entry.outputs),))


def _decomposed(program: Any) -> Any:
    """By torch-mlir's choice of decompositions. This also turns each mutation into an output."""
    aten, table = torch.ops.aten, dict(get_decomposition_table())
    table |= losses_in_f32(table) | own_decompositions(table)
    if hasattr(torch.ops.torchvision, "nms"):
        table[torch.ops.torchvision.nms.default] = suppress_in_loop
    if program.range_constraints:
        # It takes a dynamic size to be that of the example.
        del table[ADAPTIVE_POOL]
        table[aten.as_strided.default] = strided_by_index
    try:
        return program.run_decompositions(table)
    except ValueError as error:
        if "Cannot view" not in str(error):
            raise
    # Decomposed attention has other strides than those that the export saw.
    for node in program.graph.find_nodes(op="call_function", target=aten.view.default):
        node.target = aten.reshape.default
    program.graph_module.recompile()
    return program.run_decompositions(table)


def _drop_derived_ranges(program: Any) -> None:
    """A loaded program has a range for a size such as 2*n, where decomposing expects a symbol."""
    values = (node.meta.get("val") for node in program.graph.find_nodes(op="placeholder"))
    if mode := next((value.fake_mode for value in values if hasattr(value, "fake_mode")), None):
        ranges = mode.shape_env.var_to_range
        for size in [size for size in ranges if not size.is_Symbol]:
            del ranges[size]


def _order_outputs(program: Any) -> list[tuple[str, Any]]:
    """Have the graph return what the compiled model does, and give the name and form of each."""
    node = program.graph.output_node()
    named = [*own_outputs(program, node.args[0]), *written_outputs(program, node.args[0])]
    node.args = (tuple(value for _, value in named),)
    return [(name, value.meta["val"] if hasattr(value, "meta") else value) for name, value in named]


def _freeze_weights(program: Any, names: dict[str, str]) -> tuple[TensorSpec, ...]:
    """Make constants of the weights, and move the state behind the model's own inputs."""
    graph, signature = program.graph, program.graph_signature
    written = {spec.target for spec in signature.output_specs}
    values = {**program.state_dict, **program.constants}
    nodes = list(graph.find_nodes(op="placeholder"))
    own, state = [], []
    for spec, node in zip(signature.input_specs, nodes, strict=True):
        value = node.meta.get("val")
        if spec.kind is InputKind.USER_INPUT and isinstance(value, (torch.Tensor, *_SCALARS)):
            tensor = _tensor(node.name, value, names)
            own.append((node, replace(tensor, ranges=ranges_of(value, program))))
        elif spec.target and spec.target in written:
            data = values[spec.target].detach().cpu().contiguous().flatten().view(torch.uint8)
            tensor = _tensor(saved_name(program, spec.target), value, names)
            state.append((node, replace(tensor, initial=data.numpy().tobytes())))
        else:
            # An argument that is no tensor had its value fixed by the export.
            _freeze(node, _quick_to_read(values[spec.target]) if spec.target else value)
    for node, _ in reversed(own):
        if (first := next(iter(graph.nodes))) is not node:
            first.prepend(node)
    return tuple(tensor for _, tensor in (*own, *state))


def _freeze(node: Any, value: Any) -> None:
    """The importer takes a tensor as an argument, but in a list only as an attribute."""
    graph = node.graph
    arguments = (x for user in node.users for x in (*user.args, *user.kwargs.values()))
    lists = [x for x in arguments if isinstance(x, list)]
    if isinstance(value, torch.Tensor) and any(item is node for each in lists for item in each):
        graph.owning_module.register_buffer(name := f"frozen_{node.name}", value)
        with graph.inserting_after(graph.find_nodes(op="placeholder")[-1]):
            value = graph.get_attr(name)
        value.meta = node.meta
    node.replace_all_uses_with(value)
    graph.erase_node(node)


def _quick_to_read(weights: Any) -> Any:
    """The importer reads a tensor by `np.array(tensor.tolist())`: a second for a million values."""
    weights = weights.detach().cpu().contiguous()
    in_numpy = not weights.is_floating_point() or weights.dtype in _NUMPY_FLOATS
    weights.tolist = (weights if in_numpy else weights.float()).numpy
    return weights


def _tensor(name: str, value: Any, names: dict[str, str]) -> TensorSpec:
    """`names` gives each of PyTorch's symbols the name of the first axis that has it."""
    if not isinstance(value, torch.Tensor):
        return TensorSpec(name, _SCALARS.get(type(value), type(value).__name__), (), scalar=True)
    shape = tuple(
        names.setdefault(str(size), f"{name}.{axis}") if not str(size).isdecimal() else int(size)
        for axis, size in enumerate(value.shape)
    )
    return TensorSpec(name, str(value.dtype).removeprefix("torch."), shape)
