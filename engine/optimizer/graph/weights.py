"""Reads a module's weights as tensors, wherever and however they are stored."""

from typing import Any

import numpy as np
from iree.compiler import ir

from passbench.engine.compiler.guests import is_resource
from passbench.engine.compiler.mlir.attribute_arrays import DTYPES, read_attribute
from passbench.engine.compiler.mlir.program import top_level_ops
from passbench.engine.compiler.parameters import Parameters
from passbench.engine.optimizer.graph.constants import constant_of
from passbench.engine.optimizer.graph.tensors import Compressed, Constant, Parameter, Tensor
from passbench.engine.optimizer.graph.views import viewed
from passbench.engine.optimizer.weights.unpacking import FACTS, CompressedWeights
from passbench.engine.passes.rewriting import require


class Weights:
    def __init__(self, module: Any, parameters: Parameters) -> None:
        self._parameters = parameters
        self._globals = {
            op.attributes["sym_name"].value: op
            for op in top_level_ops(module)
            if op.name == "util.global" and "is_mutable" not in op.attributes
        }

    def of_global(self, name: str, value: Any = None) -> Tensor:
        """`value` is a load of it."""
        require(name in self._globals)
        attributes = self._globals[name].attributes
        type = attributes["type"].value
        require(type.has_static_shape and str(type.element_type) in DTYPES)
        if FACTS in attributes:
            facts = CompressedWeights.of(self._globals[name])
            tables = [self.of_global(each) for each in (facts.values, facts.scales) if each]
            return Compressed(facts.shape, "f32", facts, tables, value=value)
        require("initial_value" in attributes)
        return self._stored(attributes["initial_value"], type, value)

    def of_attribute(self, attribute: Any, value: Any) -> Tensor:
        return self._stored(attribute, value.type, value)

    def _stored(self, attribute: Any, type: Any, value: Any) -> Tensor:
        shape, element, parameters = tuple(type.shape), str(type.element_type), self._parameters
        if isinstance(attribute, ir.DenseElementsAttr) and attribute.is_splat:
            number = np.array(attribute.get_splat_value().value).astype(DTYPES[element])
            return viewed(constant_of(number), shape, ())
        if isinstance(attribute, ir.DenseElementsAttr) or is_resource(attribute):
            return Constant(shape, element, lambda: read_attribute(attribute), value=value)
        if not parameters.has(attribute):
            return Parameter(shape, element, value=value)
        return Constant(
            shape,
            element,
            lambda: parameters.bytes_of(attribute).view(DTYPES[element]).reshape(shape),
            value=value,
        )
