"""The steps that work on an ONNX graph, up to its translation to MLIR."""

from typing import Any

import onnx
from iree.compiler import ir
from iree.compiler.extras import onnx_importer

from passbench.engine.pipeline.steps import Step
from passbench.engine.steps.compiler import Compiler
from passbench.engine.steps.diagnostics import StepFailed
from passbench.engine.steps.mlir_program import MlirProgram, all_ops
from passbench.engine.steps.onnx_program import as_onnx, graphs_in
from passbench.engine.steps.onnx_reader import shape_of
from passbench.engine.steps.program import Program

# The .vmfb embeds this name, so it must not depend on where the model lies.
IMPORTED_NAME = "model.mlir"


def pin_dimensions(step: Step, program: Program, compiler: Compiler) -> Program:
    sizes = dict(step.options)
    for graph in graphs_in(as_onnx(program).model):
        for value in (*graph.input, *graph.output, *graph.value_info):
            for size, name in zip(value.type.tensor_type.shape.dim, shape_of(value), strict=True):
                if isinstance(name, str) and name in sizes:
                    size.dim_value = int(sizes[name])
    return program


def raise_opset(step: Step, program: Program, compiler: Compiler) -> Program:
    graph, options = as_onnx(program), dict(step.options)
    if not options["version"].isdecimal():
        raise StepFailed(f"The version must be a whole number, not '{options['version']}'.")
    try:
        converted = onnx.version_converter.convert_version(graph.model, int(options["version"]))
    except (RuntimeError, onnx.version_converter.ConvertError) as error:
        compiler.warn(f"The opset stays as it is, since ONNX cannot convert the graph: {error}")
        return graph
    # The converter drops the model's own functions.
    if not converted.functions:
        converted.functions.extend(graph.model.functions)
    graph.model = converted
    return graph


def infer_shapes(step: Step, program: Program, compiler: Compiler) -> Program:
    graph, options = as_onnx(program), dict(step.options)
    data_prop = options["data-prop"] not in ("false", "0")
    graph.model = onnx.shape_inference.infer_shapes(graph.model, data_prop=data_prop)
    return graph


def import_onnx(step: Step, program: Program, compiler: Compiler) -> Program:
    info = onnx_importer.ModelInfo(as_onnx(program).with_weights())
    module = info.create_module(compiler.context).operation
    try:
        onnx_importer.NodeImporter.define_function(info.main_graph, module).import_all()
        module.verify()
    except ir.MLIRError as error:
        raise StepFailed from error
    except onnx_importer.OnnxImportError as error:
        raise StepFailed(str(error)) from error
    _locate_as_if_printed(module)
    return MlirProgram(module)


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
