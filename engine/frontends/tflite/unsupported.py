"""Names the operators that neither the converter nor the rewrites have lowered. For workers."""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.program import as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.frontends.tflite.passes import WITHHELD_PREFIX
from passbench.engine.passes.unsupported_ops import Unsupported, refuse_unsupported
from passbench.engine.pipeline.steps import Step


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    refuse_unsupported(as_mlir(program).module, _judge, compiler)
    return program


def _judge(op: Any) -> Unsupported | None:
    if op.name == "tosa.custom":
        name = op.attributes["operator_name"].value
        if name.startswith(WITHHELD_PREFIX):
            advice = "Only the import steps lower it: enable them all, or pin the dimensions."
            return Unsupported(name.removeprefix(WITHHELD_PREFIX), advice)
        return Unsupported(f"the custom op {name}", "Convert the model with builtin ops only.")
    if not op.name.startswith(("tfl.", "tf.")) or op.name in ("tfl.no_value", "tfl.yield"):
        return None
    name = op.name.partition(".")[2].upper()
    if any(_is_dynamic(x.type) for x in op.operands):
        advice = "Pin the inputs' dimensions, as with --dim: many ops convert only at fixed sizes."
        return Unsupported(f"{name} at dynamic sizes", advice)
    return Unsupported(name, "Write that with other ops, or export the model to ONNX instead.")


def _is_dynamic(type: Any) -> bool:
    return isinstance(type, ir.ShapedType) and not type.has_static_shape
