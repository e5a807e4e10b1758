"""The ops that ONNX Runtime has schemas for, and calls that are guessed from those."""

import functools
import re
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import onnx
from onnx import helper
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema, schemadef

from passbench.engine.fuzzing.arguments import Arguments, is_named
from passbench.engine.fuzzing.draft import Draft, Value
from passbench.engine.fuzzing.generator import Rejected
from passbench.engine.fuzzing.generators import (  # noqa: F401 (each adds to FORMS)
    onnx_image_forms,
    onnx_quantized_forms,
    onnx_sequence_forms,
    onnx_tensor_forms,
)
from passbench.engine.fuzzing.generators.onnx_calls import FORMS, MICROSOFT, Guess, NodeCall

OpSchema: TypeAlias = schemadef.OpSchema
# ONNX Runtime has kernels for the most ops in the first. Ops that came later need their own.
_USUAL_OPSET = 21
_NEWEST_OPSET = 28
DTYPES = (
    *["float32"] * 9,
    *["float16"] * 3,
    *("float64", "int64", "int32", "int32", "int16", "int8", "uint8", "uint8", "bool", "bool"),
)
# ONNX Runtime's own ops that its optimizers, its quantizer and its model builder write.
_EXPORTED = re.compile(
    r"(Bias|Fast|Quick)?Gelu|Fused(Conv|Gemm|MatMul)|(Skip|Embed)?(Simplified)?LayerNormalization"
    r"|(Q|MultiHead|GroupQuery)?Attention|RotaryEmbedding|QLinear(?!Conv|Reduce)\w+|QGemm"
    r"|(Deq|Q)uantizeLinear|MatMul(NBits|IntegerToFloat)|DynamicQuantizeMatMul|GatherBlockQuantized"
)
_RANDOM = re.compile(r"Random|Bernoulli|Multinomial")
# Operands that are attributes in all but name.
_LISTS = r"axes|\w*shape|repeats|pads|starts|ends|steps|split|sizes?"
_NUMBERS = r"k|axis|depth|\w*_length|frame_step|max_output_boxes_per_class"
# How a description spells the values of an attribute.
_WORDS = re.compile(r"""["'`](\w+)["'`]|\b([A-Z]{3,}(?:_[A-Z]+)*)\b|\b(\w+)(?= ?\(default)""")
_LISTED_WORDS = re.compile(r"(?:: |, |\bor |\band )(\w+)(?=[,.]| and\b| or\b|$)")


@functools.cache
def schemas() -> dict[str, OpSchema]:
    """Those of the ops on tensors that have no body and draw no random numbers."""
    newest = {}
    for schema in sorted(get_all_operator_schema(), key=lambda each: each.since_version):
        opset = _USUAL_OPSET if onnx.defs.has(schema.name, _USUAL_OPSET) else _NEWEST_OPSET
        is_standard = not schema.domain and onnx.defs.has(schema.name, opset)
        is_exported = schema.domain in ("", MICROSOFT) and _EXPORTED.fullmatch(schema.name)
        if schema.since_version <= opset and (is_standard or is_exported):
            newest[f"{schema.domain}.{schema.name}".lstrip(".")] = schema
    return {
        op: schema
        for op, schema in sorted(newest.items())
        if schema.inputs
        and not schema.deprecated
        and not _RANDOM.match(op)
        and all(_dtypes_of(each) for each in (*schema.inputs[:1], *schema.outputs))
        and not any(each.type == OpSchema.AttrType.GRAPH for each in schema.attributes.values())
    }


def opset_of(ops: Iterable[str]) -> int:
    return max([_USUAL_OPSET, *(schemas()[op].since_version for op in ops)])


def guessed_call(draft: Draft, op: str, x: Value) -> NodeCall:
    """An op of ONNX's that has a form is at times guessed from its schema all the same."""
    schema = schemas()[op]
    if x.dtype not in _dtypes_of(schema.inputs[0]):
        raise Rejected
    if op in FORMS and (schema.domain or draft.chance(0.8)):
        return FORMS[op](Guess(draft, op, x))
    guess = Arguments(draft, x)
    operands = _operands(schema, draft, guess, x)
    attributes = {
        name: _attribute(attribute, draft, guess)
        for name, attribute in sorted(schema.attributes.items())
        if attribute.required or draft.chance(0.45)
    }
    count = draft.random.randint(schema.min_output, min(schema.max_output, 3))
    return NodeCall(operands, attributes, max(count, 1))


def _dtypes_of(parameter: Any) -> list[str]:
    names = {"float": "float32", "double": "float64"}
    listed = {names.get(each[7:-1], each[7:-1]) for each in parameter.types}
    return [dtype for dtype in DTYPES if dtype in listed]


def _operands(schema: OpSchema, draft: Draft, guess: Arguments, x: Value) -> list[Value | None]:
    """Operands whose types have one name in the schema get one type."""
    first, *others = schema.inputs
    if first.option.name == "Variadic":
        return [*guess.neighbours()]
    dtypes = {first.typeStr: x.dtype}
    operands: list[Value | None] = [x]
    for parameter in others:
        allowed = _dtypes_of(parameter)
        if not allowed or (parameter.option.name == "Optional" and draft.chance(0.4)):
            operands.append(None)
            continue
        dtype = dtypes.setdefault(parameter.typeStr, draft.pick(*allowed))
        operands.append(_operand(parameter.name, dtype, draft, guess, x))
    return operands


def _operand(name: str, dtype: str, draft: Draft, guess: Arguments, x: Value) -> Value:
    if is_named(name, _LISTS) and "int" in dtype:
        return draft.constant(guess.integers(name), dtype)
    if is_named(name, _NUMBERS):
        return draft.constant(np.full(draft.pick((), (1,)), guess.integer(name)), dtype)
    if name == "scales":
        scales = [draft.pick(0.5, 1.5, 2, 3) for _ in range(x.rank - 2)]
        return draft.constant([1, 1, *scales], dtype)
    if name == "training_mode":
        return draft.constant(False)
    return guess.tensor(name, dtype)


def _attribute(attribute: Any, draft: Draft, guess: Arguments) -> Any:
    name = attribute.name
    kind = OpSchema.AttrType
    if attribute.type == kind.INT and is_named(name, r"to|\w*dtype|\w*datatype"):
        return helper.np_dtype_to_tensor_dtype(np.dtype(guess.dtype()))
    if attribute.type == kind.INT:
        is_switch = is_named(
            name,
            r"keepdims|exclusive|reverse|upper|largest|sorted|select_last_index|fmod|allowzero|noop\w*|\w*_mode|trans[ab]|\w*clu(sive|de)\w*",
        )
        return draft.pick(0, 1) if is_switch else guess.integer(name)
    if attribute.type == kind.INTS and (numbers := guess.integers(name)):
        return numbers
    if attribute.type == kind.FLOAT:
        return guess.real(name)
    if attribute.type == kind.STRING and (words := _words_in(attribute.description)):
        return draft.pick(*words)
    raise Rejected


def _words_in(description: str) -> list[str]:
    marked = ["".join(groups) for groups in _WORDS.findall(description)]
    return sorted({*marked, *_LISTED_WORDS.findall(description)})
