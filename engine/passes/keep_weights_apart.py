"""Moves the weights of a module in Linalg to an archive."""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.diagnostics import Findings
from passbench.engine.compiler.guests import is_resource
from passbench.engine.compiler.mlir.attribute_arrays import DTYPES, read_attribute
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.parameters import Parameters, load_of_global, parameter_named
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step

_HOLDERS = {"arith.constant": "value", "util.global": "initial_value"}
_FUNCTIONS = ("util.func", "func.func")


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    module = as_mlir(program).for_change()
    parameters = Parameters(module, apart=True)
    for op in filter(_holds_weights, all_ops(module)):
        attribute = op.attributes[_HOLDERS[op.name]]
        with op.context, op.location, ir.InsertionPoint(op):
            if not parameters.takes(array := read_attribute(attribute)):
                continue
            name = parameters.declare("weights", array, attribute.type)
            if op.name == "util.global":
                op.attributes["initial_value"] = parameter_named(name, attribute.type)
            else:
                op.result.replace_all_uses_with(load_of_global(name, attribute.type))
                op.erase()
    compiler.findings = Findings(weights=parameters.save())
    return program


def _holds_weights(op: Any) -> bool:
    if _HOLDERS.get(op.name, "") not in op.attributes or "is_mutable" in op.attributes:
        return False
    if op.name == "arith.constant" and op.parent.name not in _FUNCTIONS:
        return False
    attribute = op.attributes[_HOLDERS[op.name]]
    is_dense = isinstance(attribute, ir.DenseElementsAttr) and not attribute.is_splat
    if not (is_dense or is_resource(attribute)):
        return False
    return str(attribute.type.element_type) in DTYPES.keys() - {"i1", "index"}
