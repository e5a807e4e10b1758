"""Runs a node in LiteRT, with the kernels that the check compares with."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from passbench.engine.fuzzing.generators.tflite_files import Quantization, model_of_node
from passbench.engine.fuzzing.programs import Node, Ref, resolved
from passbench.engine.model.arrays import Array


def run(node: Node, values: Mapping[str, Array]) -> list[Array]:
    """Quantized weights alone do not make a layer round its activations, as LiteRT does."""
    has_quantized_operand = any(node.attributes.get("quantizations", ()))
    if has_quantized_operand and node.attributes["gives"] == ("float32",):
        return run_in_floats(node, values)
    return _interpreted(node, {name: values[name] for name in node.operands})


def run_in_floats(node: Node, values: Mapping[str, Array]) -> list[Array]:
    """What a quantized node stands for: on the real values of its operands, with no rounding."""
    operands = {name: values[name] for name in node.operands}
    for each, quantization in zip(node.arguments, node.attributes["quantizations"], strict=True):
        if isinstance(each, Ref) and quantization:
            operands[each.name] = real_values(values[each.name], quantization)
    if node.op in ("QUANTIZE", "DEQUANTIZE"):
        return list(operands.values())
    narrow = ("int8", "uint8", "int16")
    gives = tuple("float32" if each in narrow else each for each in node.attributes["gives"])
    attributes = {"options": node.attributes["options"], "gives": gives}
    return _interpreted(replace(node, attributes=attributes), operands)


def real_values(steps: Array, quantization: Quantization) -> Array:
    scales, zero, axis = quantization
    shape = [-1 if each == axis else 1 for each in range(steps.ndim)]
    by_channel = np.array(scales, np.float32).reshape(shape)
    return np.asarray((steps.astype(np.float64) - zero) * by_channel, np.float32)


def _require_power_in_range(base: Array, exponent: Array) -> None:
    """LiteRT takes a power of integers in floats, and converts that whether it fits or not."""
    if base.dtype.kind == "i" and (np.abs(base.astype(float) ** exponent) >= 2**31).any():
        raise ValueError("The power overflows.")


def _interpreted(node: Node, operands: Mapping[str, Array]) -> list[Array]:
    """Kernels divide by the lengths of axes, and a file cannot hold an empty constant."""
    if not all(array.size for array in operands.values()):
        raise ValueError("A tensor is empty.")
    if node.op == "POW":
        _require_power_in_range(*resolved(node.arguments, operands))
    kernels = OpResolverType.BUILTIN_REF
    # This op's reference kernel leaves out the last channel of each window.
    if node.op == "LOCAL_RESPONSE_NORMALIZATION":
        kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(
        model_content=model_of_node(node, operands),
        num_threads=1,
        experimental_op_resolver_type=kernels,
    )
    interpreter.allocate_tensors()
    for place, array in enumerate(operands.values()):
        interpreter.set_tensor(place, array)
    interpreter.invoke()
    results = [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]
    if tuple(each.dtype.name for each in results) != node.attributes["gives"]:
        raise ValueError("The kernel gives another type than the file says.")
    if not all(each.size for each in results):
        raise ValueError("A tensor is empty.")
    return [np.asarray(each) for each in results]
