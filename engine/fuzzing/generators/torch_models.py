"""PyTorch programs, drawn from the schemas of ATen's operators and computed eagerly."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from passbench.engine.compiler import torch_private
from passbench.engine.fuzzing.arguments import Arguments
from passbench.engine.fuzzing.conditioning import require_defined_operands
from passbench.engine.fuzzing.draft import Draft, Value
from passbench.engine.fuzzing.generator import Rejected
from passbench.engine.fuzzing.generators.torch_operands import leading_arguments
from passbench.engine.fuzzing.generators.torch_results import require_defined
from passbench.engine.fuzzing.layers import Sliding
from passbench.engine.fuzzing.programs import (
    RUNS,
    Node,
    Program,
    SizeOf,
    case_name,
    is_dynamic,
    resolved,
    shape_of,
)
from passbench.engine.model.arrays import Array

# No model calls these: they serve autograd or one backend, or tell of memory and not of values.
_INTERNAL = re.compile(
    r"^_|_(backward|jvp|forward|copy|ex|native)(_|$)|^(native|thnn|slow|col2im|choose)|"
    r"cudnn|miopen|mkldnn|fbgemm|sparse|quantized|quantize_per|nested|empty|strided|"
    r"dropout|pin_memory|resize|^(set|to_dense|values|data|alias|detach|lift|q_|batch_norm_)"
)
# Their results are defined only up to signs, or an order.
_NOT_UNIQUE = re.compile(r"svd|eig|qr|geqrf|linalg_(lu|ldl|lstsq)|lu_")
# What a schema does not say: the words that an argument of that name may be.
_WORDS = {
    "approximate": ("none", "tanh"),
    "indexing": ("ij", "xy"),
    "interpolation": ("linear", "lower", "higher", "nearest", "midpoint"),
    "mode": ("constant", "reflect", "replicate", "circular"),
    "norm": ("forward", "backward", "ortho"),
    "ord": ("fro", "nuc"),
    "p": ("fro", "nuc"),
    "padding": ("same", "valid"),
    "reduce": ("sum", "prod", "mean", "amax", "amin", "add", "multiply"),
    "rounding_mode": ("floor", "trunc"),
    "side": ("left", "right"),
}
_BYTES = (-128, 127, "torch.int8")


class TorchModels:
    dtypes = (
        *["float32"] * 10,
        *("float16", "float16", "bfloat16", "bfloat16", "float64", "complex64"),
        *("int64", "int64", "int32", "int16", "int8", "uint8", "bool", "bool"),
    )
    least_size = 2

    def ops(self) -> list[str]:
        return list(_operators())

    def draw(self, draft: Draft, op: str, x: Value) -> list[Value]:
        guess = Arguments(draft, x)
        parameters = torch_private.schema_of(_operator(op)).arguments
        arguments = leading_arguments(draft, op, x)
        if not arguments:
            arguments = [x if str(parameters[0].type) == "Tensor" else guess.neighbours()]
        keywords: dict[str, Any] = {}
        for each in parameters[len(arguments) :]:
            if each.has_default_value() and draft.chance(0.55):
                continue
            value = _argument(each, str(each.real_type), draft, guess)
            if each.kwarg_only or each.has_default_value() or keywords:
                keywords[each.name] = value
            else:
                arguments.append(value)
        self._require_defined(Node(op, tuple(arguments), keywords))
        return draft.add(op, *arguments, **keywords)

    def _require_defined(self, node: Node) -> None:
        """The node's operands are Values."""
        given = (*node.arguments, *node.attributes.values())
        items = (x for each in given for x in (each if isinstance(each, list) else [each]))
        values = [each for each in items if isinstance(each, Value)]
        for run in range(RUNS):
            operands = {value.name: value.arrays[run] for value in values}
            require_defined_operands(node, operands)
            try:
                require_defined(node, operands, self.evaluate)
            except Exception as error:
                raise Rejected from error

    def layers(self, draft: Draft) -> "TorchLayers":
        return TorchLayers(draft)

    def evaluate(self, node: Node, values: Mapping[str, Any]) -> list[Array]:
        tensors = {name: _to_torch(values[name]) for name in node.operands}
        return [_to_numpy(result) for result in _apply(node, tensors)]

    def can_write(self, program: Program) -> bool:
        try:
            module = _exported([program]).module()
            for run in range(RUNS):
                module(*map(_to_torch, program.inputs_of(run).values()))
        except Exception:
            return False
        return True

    def write(self, programs: Sequence[Program], path: Path) -> None:
        exported = _exported(programs)
        for node in exported.graph.nodes:
            node.meta.pop("stack_trace", None)
        exported.example_inputs = None
        torch.export.save(exported, path)


class TorchLayers:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft

    def matmul(self, a: Value, b: Value) -> Value:
        return self._add("matmul.default", a, b)

    def convolve(self, x: Value, weights: Value, sliding: Sliding, groups: int) -> Value:
        how = sliding.strides, sliding.padding, sliding.dilations
        return self._add(f"conv{x.rank - 2}d.default", x, weights, None, *how, groups)

    def convolve_transposed(self, x: Value, weights: Value, sliding: Sliding, groups: int) -> Value:
        more = [self._draft.random.randrange(stride) for stride in sliding.strides]
        how = sliding.strides, sliding.padding, more, groups, sliding.dilations
        overload = "default" if x.rank == 3 else "input"
        return self._add(f"conv_transpose{x.rank - 2}d.{overload}", x, weights, None, *how)

    def pool(self, kind: str, x: Value, window: list[int], sliding: Sliding) -> Value:
        op = f"{'max' if kind == 'max' else 'avg'}_pool{x.rank - 2}d.default"
        return self._add(op, x, window, sliding.strides, sliding.padding)

    def unary(self, kind: str, x: Value) -> Value:
        return self._add(f"{kind}.default", x)

    def binary(self, kind: str, a: Value, b: Value) -> Value:
        return self._add("maximum.default" if kind == "max" else f"{kind}.Tensor", a, b)

    def reduce(self, kind: str, x: Value, axis: int) -> Value:
        ops = {"sum": "sum.dim_IntList", "mean": "mean.dim", "max": "amax.default"}
        return self._add(ops[kind], x, [axis], True)

    def softmax(self, x: Value, axis: int) -> Value:
        return self._add("softmax.int", x, axis)

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        return self._add("permute.default", x, list(order))

    def reshape(self, x: Value, shape: Sequence[int | None]) -> Value:
        sizes = [SizeOf(x.name, axis) if size is None else size for axis, size in enumerate(shape)]
        return self._add("reshape.default", x, sizes)

    def concatenate(self, parts: Sequence[Value], axis: int) -> Value:
        return self._add("cat.default", list(parts), axis)

    def slice(self, x: Value, axis: int, start: int, stop: int) -> Value:
        return self._add("slice.Tensor", x, axis, start, stop)

    def quantized(self, x: Value, scale: float, zero: int) -> Value:
        op = "quantized_decomposed.quantize_per_tensor.default"
        return self._dequantized(self._draft.add(op, x, scale, zero, *_BYTES)[0], scale, zero)

    def dequantized(self, steps: Value, scale: float) -> Value:
        return self._dequantized(steps, scale, 0)

    def _dequantized(self, steps: Value, scale: float, zero: int) -> Value:
        op = "quantized_decomposed.dequantize_per_tensor.default"
        return self._draft.add(op, steps, scale, zero, *_BYTES)[0]

    def _add(self, op: str, *arguments: Any) -> Value:
        return self._draft.add(f"aten.{op}", *arguments)[0]


class _Case(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, program: Program) -> None:
        super().__init__()
        self._program = program
        for name, array in program.constants.items():
            self.register_buffer(name, _to_torch(array))

    def forward(self, *inputs: Any) -> list[Any]:
        given = dict(zip(self._program.inputs, inputs, strict=True)) | dict(self.named_buffers())
        values = self._program.compute(given, lambda number, node, known: _apply(node, known))
        return [values[name] for name in self._program.outputs]


class _Cases(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, programs: Sequence[Program]) -> None:
        super().__init__()
        self._counts = [len(program.inputs) for program in programs]
        for number, program in enumerate(programs):
            self.add_module(case_name(number), _Case(program))

    def forward(self, *inputs: Any) -> tuple[Any, ...]:
        remaining, outputs = iter(inputs), []
        for case, count in zip(self.children(), self._counts, strict=True):
            outputs += case(*(next(remaining) for _ in range(count)))
        return tuple(outputs)


def _exported(programs: Sequence[Program]) -> Any:
    inputs = [arrays for program in programs for arrays in program.inputs.values()]
    shapes = tuple(
        {axis: torch.export.Dim.DYNAMIC for axis, size in enumerate(shape) if is_dynamic(size)}
        for shape in map(shape_of, inputs)
    )
    example = tuple(_to_torch(arrays[0]) for arrays in inputs)
    return torch.export.export(_Cases(programs), example, dynamic_shapes=(shapes,))


@functools.cache
def _operators() -> list[str]:
    """The overloads that take a tensor, give tensors, and change none."""
    names = (name.removeprefix("aten::") for name in torch_private.operator_names())
    public = (name for name in names if "::" not in name and not _is_left_out(name))
    overloads = sorted(f"aten.{name if '.' in name else f'{name}.default'}" for name in public)
    return [name for name in overloads if _is_function_of_tensors(_operator(name))]


def _is_left_out(name: str) -> bool:
    packet = name.partition(".")[0]
    return bool(_INTERNAL.search(packet) or _NOT_UNIQUE.search(packet))


def _is_function_of_tensors(operator: Any) -> bool:
    schema = torch_private.schema_of(operator)
    types = [str(each.type) for each in (*schema.arguments[:1], *schema.returns)]
    on_tensors = len(types) > 1 and all(each in ("Tensor", "List[Tensor]") for each in types)
    is_random = torch.Tag.nondeterministic_seeded in operator.tags
    # Attention has that tag for its dropout, which is not drawn.
    is_random &= "attention" not in schema.name
    has_names = "Dimname" in str(schema)
    return (
        bool(schema.arguments) and on_tensors and not (schema.is_mutable or is_random or has_names)
    )


def _operator(name: str) -> Any:
    torch_private.define_quantized_operators()
    return functools.reduce(getattr, name.split("."), torch.ops)


def _argument(argument: Any, type: str, draft: Draft, guess: Arguments) -> Any:
    name = argument.name
    if name in ("dropout_p", "training", "train", "sparse"):
        return 0.0 if type == "float" else False
    if name in ("sorted", "sorter"):
        # Without the first, the order of a result is open. The second must sort the boundaries.
        return True if type == "bool" else None
    if inner := re.fullmatch(r"Optional\[(.*)\]", type):
        is_absent = draft.chance(0.3) or inner[1] in ("Layout", "Device", "MemoryFormat")
        return None if is_absent else _argument(argument, inner[1], draft, guess)
    if type == "Tensor":
        return guess.tensor(name)
    if type == "List[Optional[Tensor]]":
        return [*[None] * draft.pick(0, 0, 1), guess.tensor("indices")]
    if type in ("int", "SymInt"):
        return guess.integer(name)
    if type in ("List[int]", "List[SymInt]"):
        return guess.integers(name, argument.N if argument.N != 1 else None)
    if type == "float" or (type == "number" and draft.chance(0.6)):
        return guess.real(name)
    if type == "List[float]":
        return [draft.pick(0.5, 1.5, 2.0) for _ in guess.integers("strides")]
    choices: dict[str, Sequence[Any]] = {
        "number": (-2, 0, 1, 2, 3),
        "bool": (False, True),
        "ScalarType": (f"torch.{guess.dtype()}",),
        "str": _WORDS.get(name, ()),
    }
    if not choices.get(type):
        raise Rejected
    return draft.pick(*choices[type])


def _apply(node: Node, values: Mapping[str, Any]) -> list[Any]:
    arguments = map(_with_dtype, resolved(node.arguments, values))
    keywords = {key: _with_dtype(each) for key, each in resolved(node.attributes, values).items()}
    results = list(_tensors_in(_operator(node.op)(*arguments, **keywords)))
    # A bag's other results are notes for autograd, and differ from kernel to kernel.
    return results[:1] if "embedding_bag" in node.op else results


def _with_dtype(argument: Any) -> Any:
    """A program names a type in text, so that it can be loaded without PyTorch."""
    is_dtype = isinstance(argument, str) and argument.startswith("torch.")
    return getattr(torch, argument.removeprefix("torch.")) if is_dtype else argument


def _tensors_in(result: Any) -> Iterator[Any]:
    if isinstance(result, torch.Tensor):
        yield result
    elif isinstance(result, list | tuple):
        for each in result:
            yield from _tensors_in(each)


def _to_torch(array: Array) -> Any:
    """By way of its bytes, since PyTorch does not know NumPy's bfloat16."""
    dtype = getattr(torch, array.dtype.name)
    if not array.size:
        return torch.zeros(array.shape, dtype=dtype)
    return torch.from_numpy(array.flatten().view(np.uint8)).view(dtype).reshape(array.shape)


def _to_numpy(tensor: Any) -> Array:
    dtype = str(tensor.dtype).removeprefix("torch.")
    plain = tensor.float() if dtype == "bfloat16" else tensor
    return np.array(plain.numpy(force=True), dtype, order="C")


torch.set_num_threads(1)
GENERATOR = TorchModels()
