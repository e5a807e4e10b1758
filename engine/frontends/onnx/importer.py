"""Translates an ONNX graph to MLIR with IREE's importer, and notes where each node went."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from iree.compiler import ir
from iree.compiler.extras import onnx_importer
from numpy.typing import NDArray

from passbench.engine.compiler.diagnostics import Findings, SourceNode, StepFailed
from passbench.engine.compiler.mlir.locations import IMPORTED_NAME
from passbench.engine.compiler.mlir.program import MlirProgram, all_ops
from passbench.engine.compiler.parameters import load_of_parameter, name_archive
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.frontends.onnx.control_flow import annotate_control_flow
from passbench.engine.frontends.onnx.fixups import apply_fixups
from passbench.engine.frontends.onnx.importer_private import (
    initializers_to_import,
    inserting_into_function,
    resource_name,
    values_by_name,
)
from passbench.engine.frontends.onnx.origins import source_names
from passbench.engine.frontends.onnx.program import OnnxProgram, as_onnx, graphs_in, nodes_in
from passbench.engine.passes.value_checks import check_argument
from passbench.engine.pipeline.steps import Step
from passbench.engine.storage.archives import save_archive

_DEFAULT_DOMAIN = ("", "ai.onnx")
_TYPES = set(onnx_importer.ELEM_TYPE_TO_IR_TYPE_CB) - {onnx.TensorProto.STRING}


def import_onnx(step: Step, program: Program, compiler: Compiler) -> Program:
    """With no options, the result is that of `iree-import-onnx`."""
    source, options = as_onnx(program), dict(step.options)
    model = onnx.ModelProto.FromString(source.model.SerializeToString())
    nodes = [_described(node, source.opsets) for node in nodes_in(model)]
    _refuse_other_types(model, nodes)
    for index, node in enumerate(nodes_in(model)):
        # The importer makes the name the op's location, by which the op is found again.
        node.name = f"#{index}"
        if "mend" in options and node.domain not in _DEFAULT_DOMAIN:
            # IREE looks an op up by its name alone, and gets those of other domains wrong.
            node.op_type = f"{node.domain}.{node.op_type}"
        if "mend" in options:
            annotate_control_flow(node)
    info = onnx_importer.ModelInfo(model)
    module = info.create_module(compiler.context).operation
    tensors = _Tensors(compiler.context, source, "mend" in options)
    try:
        importer = onnx_importer.NodeImporter.define_function(info.main_graph, module, tensors)
        parameters = {}
        if "weights-apart" in options:
            parameters = _import_apart(importer, module, tensors, source)
        importer.import_all()
        if "mend" in options:
            apply_fixups(module)
        if "check-values" in options:
            for name, array in source.pinned.items():
                check_argument(values_by_name(importer)[name], name, array)
        module.verify()
    except ir.MLIRError as error:
        raise StepFailed from error
    except onnx_importer.OnnxImportError as error:
        raise StepFailed(str(error)) from error
    named = [(op, getattr(op.location, "name_str", "")) for op in all_ops(module)]
    _locate_as_if_printed(module)
    by_name = {f"#{index}": node for index, node in enumerate(nodes)}
    lines = [SourceNode(op.location.start_line, *by_name[n]) for op, n in named if n in by_name]
    if archive := save_archive(parameters) if parameters else None:
        name_archive(module, archive)
    compiler.findings = Findings(nodes=tuple(lines), weights=archive)
    return MlirProgram(module)


_Description = tuple[tuple[str, ...], str, str, int]


def _described(node: onnx.NodeProto, opsets: Mapping[str, int]) -> _Description:
    domain = "" if node.domain in _DEFAULT_DOMAIN else node.domain
    return source_names(node), node.op_type, domain or "ai.onnx", opsets.get(domain, 0)


def _refuse_other_types(model: onnx.ModelProto, nodes: list[_Description]) -> None:
    """The importer would stop at the first, without naming it."""
    types: dict[str, int] = {}
    for graph in graphs_in(model):
        values = (*graph.input, *graph.output, *graph.value_info)
        types |= {value.name: value.type.tensor_type.elem_type for value in values}
        types |= {tensor.name: tensor.data_type for tensor in graph.initializer}
    others = {name: type for name, type in types.items() if type and type not in _TYPES}
    if others:
        users = [
            f"{op} (node '{names[0]}', domain {domain}, opset {opset})"
            for node, (names, op, domain, opset) in zip(nodes_in(model), nodes, strict=True)
            if others.keys() & {*node.input, *node.output}
        ]
        kinds = sorted({onnx.TensorProto.DataType.Name(type).lower() for type in others.values()})
        used = f", used by {', '.join(users)}" if users else ""
        raise StepFailed(f"IREE has no tensors of {' or '.join(kinds)}{used}.")


class _Tensors(onnx_importer.ContextCache):  # type: ignore[misc]
    """Reads held weights where they lie, so that no message has to hold them all."""

    def __init__(self, context: Any, source: OnnxProgram, with_fixups: bool) -> None:
        super().__init__(context)
        self._source, self._with_fixups = source, with_fixups

    def tensor_proto_to_attr(self, tensor: onnx.TensorProto) -> Any:
        held = self._source.held(tensor)
        if not self._with_fixups and not isinstance(held, np.ndarray):
            return super().tensor_proto_to_attr(held or tensor)
        type, data = self.tensor_proto_to_builtin_type(tensor), _bytes_of(tensor, held)
        narrow = tensor.data_type in (onnx.TensorProto.INT4, onnx.TensorProto.UINT4)
        if held is None and not narrow:
            # Lowerings match only inline constants. The importer has those for few types.
            return ir.Attribute.parse(_literal(data, tensor, type), type.context)
        name = resource_name(self, tensor.name)
        return ir.DenseResourceElementsAttr.get_from_buffer(data, name, type, alignment=8)


def _literal(data: NDArray[np.uint8], tensor: onnx.TensorProto, type: Any) -> str:
    if not data.size:
        return f"dense<> : {type}"
    if tensor.data_type == onnx.TensorProto.BOOL:
        return f"dense<{json.dumps(data.astype(bool).reshape(tensor.dims).tolist())}> : {type}"
    return f'dense<"0x{data.tobytes().hex()}"> : {type}'


def _bytes_of(tensor: onnx.TensorProto, held: NDArray[Any] | onnx.TensorProto | None) -> Any:
    if not isinstance(held, np.ndarray):
        plain = onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(held or tensor))
        held = np.frombuffer(plain.raw_data, np.uint8)
    data = held.ravel().view(np.uint8)
    # MLIR takes our word for the alignment, and an offset in a file can be anything.
    return data.copy() if data.ctypes.data % 8 else data


def _import_apart(importer: Any, module: Any, cache: Any, source: OnnxProgram) -> dict[str, Any]:
    """Take the main graph's large initializers from the importer, and make them parameters."""
    parameters: dict[str, Any] = {}
    initializers = initializers_to_import(importer)
    for name, tensor in list(initializers.items()):
        if (held := source.held(tensor)) is not None:
            ascii_name = resource_name(cache, name).encode("ascii", "ignore").decode()
            key = f"{ascii_name}.{len(parameters)}"
            parameters[key] = _bytes_of(tensor, held)
            element = cache.tensor_element_type(tensor.data_type)
            result = cache.tensor_proto_to_type(tensor)
            with inserting_into_function(importer):
                value = load_of_parameter(key, tuple(tensor.dims), element, result, module)
            values_by_name(importer)[name] = value
            del initializers[name]
    return parameters


def _locate_as_if_printed(module: Any) -> None:
    """Give ops the locations that they have in `iree-import-onnx`'s output, parsed again.

    The `.vmfb` is then the same as from the stock tools, without a trip of the weights through
    hexadecimal text.
    """
    text = module.get_asm(large_resource_limit=0, assume_verified=True)
    printed = ir.Operation.parse(text, source_name=IMPORTED_NAME, context=ir.Context()).operation

    def moved(location: Any) -> Any:
        return ir.Location.file(IMPORTED_NAME, location.start_line, location.start_col)

    with module.context:
        for op, twin in zip(all_ops(module), all_ops(printed), strict=True):
            op.location = moved(twin.location)
            for argument, other in zip(_arguments(op), _arguments(twin), strict=True):
                argument.set_location(moved(other.location))


def _arguments(op: Any) -> list[Any]:
    return [argument for region in op.regions for block in region for argument in block.arguments]
