"""Runs a rule on tensors with no data, and gives what it did as a function in the Torch dialect."""

import functools
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any

import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode, ShapeEnv
from torch_mlir.extras.fx_decomp_util import get_decomposition_table
from torch_mlir.extras.fx_importer import (
    TORCH_DTYPE_TO_INT,
    TORCH_DTYPE_TO_MLIR_TYPE_ASM,
    TORCH_MEMORY_FORMAT_TO_INT,
)

from passbench.engine.compiler.torch_private import (
    FakeTensorMode,
    enable_python_dispatcher,
    parameters_of,
    set_at_least,
)
from passbench.engine.errors import InternalError, first_line
from passbench.engine.frontends.torch.extra_operators import define_operator
from passbench.engine.frontends.torch.rewrites.calls import Call, Number, TorchTensor
from passbench.engine.frontends.torch.rewrites.primitives import primitives_in_aten
from passbench.engine.frontends.torch.rewrites.rules import Rule
from passbench.engine.frontends.torch.torch_mlir_private import import_function
from passbench.engine.internal_errors import explained

_DTYPES = {asm: dtype for dtype, asm in TORCH_DTYPE_TO_MLIR_TYPE_ASM.items()}
# The dialect has numbers for these, by the type's name in a schema.
_ENUMS: dict[str, dict[int, Any]] = {
    "ScalarType": {number: dtype for dtype, number in TORCH_DTYPE_TO_INT.items()},
    "MemoryFormat": {number: each for each, number in TORCH_MEMORY_FORMAT_TO_INT.items()},
    "Layout": {0: torch.strided},
}


class Declined(Exception):
    """The rule does not serve this call. The message says why."""


class NeedsStaticSizes(Declined):
    """The rule branches on a size that is not known."""


def traced(rule: Rule, call: Call) -> str:
    """A module with one function, which takes the call's inputs and gives its used results."""
    operator = operator_of(call)
    function = functools.partial(rule.function, operator) if rule.takes_operator else rule.function

    def replacement(*inputs: Any) -> list[Any]:
        positional, keywords = _arguments(operator, call, iter(inputs))
        results = function(*positional, **keywords)
        if results is NotImplemented:
            raise Declined("it has no form for these arguments")
        return _as_declared(results if isinstance(results, tuple | list) else [results], call)

    sizes = ShapeEnv()
    # Many of PyTorch's shape functions take symbols only in their Python form.
    dispatcher = nullcontext() if call.is_static else enable_python_dispatcher()
    try:
        with dispatcher, FakeTensorMode(shape_env=sizes, allow_non_fake_inputs=True):
            with sizes.ignore_fresh_unbacked_symbols():
                inputs = _stand_ins(call, sizes)
            graph = _functional_graph(replacement, inputs, operator)
        return import_function(graph)
    except Declined:
        raise
    except Exception as error:
        if isinstance(explained(error), InternalError) and not isinstance(error, ValueError):
            raise
        # PyTorch and torch-mlir have many ways to refuse arguments.
        is_about_size = isinstance(error, GuardOnDataDependentSymNode)
        raise (NeedsStaticSizes if is_about_size else Declined)(first_line(error)) from error


def operator_of(call: Call) -> Any:
    library, _, name = call.operator.partition(".")
    define_operator(f"{library}::{name}")
    try:
        return getattr(getattr(getattr(torch.ops, library), name), call.overload)
    except AttributeError:
        raise Declined(f"PyTorch has no operator {call.name}") from None


def _functional_graph(function: Callable[..., Any], inputs: list[Any], operator: Any) -> Any:
    """In the ops that an import would give, with none that works in place."""
    table = {key: each for key, each in get_decomposition_table().items() if key is not operator}
    graph = make_fx(function, table)(*inputs)
    if any(map(_mutates, graph.graph.nodes)):
        graph = make_fx(torch.func.functionalize(graph), table)(*inputs)
    # In one table with the others, these would be decomposed back into primitives.
    if any(node.target in primitives_in_aten() for node in graph.graph.nodes):
        graph = make_fx(graph, primitives_in_aten())(*inputs)
    return graph


def _mutates(node: Any) -> bool:
    name = getattr(node.target, "__name__", "").partition(".")[0]
    return node.op == "call_function" and name.endswith("_") and not name.endswith("__")


def _stand_ins(call: Call, sizes: Any) -> list[Any]:
    """A dynamic size has no example value, so that no rule can count on one."""

    @functools.cache
    def size_named(name: str) -> Any:
        set_at_least(size := sizes.create_unbacked_symint(), 0)
        return size

    def stand_in(input: TorchTensor | Number) -> Any:
        if isinstance(input, Number):
            return getattr(sizes, f"create_unbacked_sym{input.kind}")()
        shape = [size if isinstance(size, int) else size_named(size) for size in input.shape]
        return torch.empty(shape, dtype=_DTYPES[input.dtype])

    items = (x for each in call.arguments for x in (each if type(each) is tuple else (each,)))
    return [stand_in(each) for each in items if isinstance(each, TorchTensor | Number)]


def _arguments(
    operator: Any, call: Call, inputs: Iterator[Any]
) -> tuple[list[Any], dict[str, Any]]:
    def value_of(argument: Any, type: str) -> Any:
        if isinstance(argument, TorchTensor | Number):
            return next(inputs)
        if isinstance(argument, tuple):
            return [value_of(each, type) for each in argument]
        enum = next((table for name, table in _ENUMS.items() if name in type), {})
        if argument is not None and "Device" in type:
            return torch.device(argument)
        return enum.get(argument, argument)

    positional, keywords = [], {}
    for (name, type, is_keyword), argument in zip(
        parameters_of(operator), call.arguments, strict=True
    ):
        if is_keyword:
            keywords[name] = value_of(argument, type)
        else:
            positional.append(value_of(argument, type))
    return positional, keywords


def _as_declared(results: Any, call: Call) -> list[Any]:
    """A rule may leave out the last results, or give None for one. They must then be unused."""
    given, used = dict(enumerate(results)), []
    for index, declared in enumerate(call.results):
        result = given.get(index)
        if declared is None:
            continue
        if result is None:
            raise Declined(f"the model uses its result {index}")
        if isinstance(declared, TorchTensor):
            if result.dim() != len(declared.shape):
                raise Declined(f"its result {index} has another rank")
            sizes = zip(result.shape, declared.shape, strict=True)
            if any(isinstance(a, int) and isinstance(b, int) and a != b for a, b in sizes):
                raise Declined(f"its result {index} has another shape")
            result = result.to(_DTYPES[declared.dtype])
        used.append(result)
    return used
