"""JAX's public functions on arrays, and how a node calls one.

A program must load without JAX. So a function among its arguments is a name, and an object such as
a gather's dimension numbers is a tuple of its class's name and its fields.
"""

import functools
import inspect
import re
import typing
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.special
from jax import lax

from passbench.engine.fuzzing.programs import Node, resolved

_MODULES = (jnp, jnp.fft, lax, jax.nn, jax.scipy.special)
# They touch files, devices or settings, tell of types and shapes, or have no defined result.
_LEFT_OUT = re.compile(
    r"^_|^(from|save|load|empty|rng_|approx_|custom_|get_|with_|array_(repr|str)$)|print|token|"
    r"_shape_tuple$|^is(dtype|subdtype|scalar|\w+obj)$|^(result_type|can_cast|dtype|einsum_path)$|"
    r"^(shape|size|ndim|iterable|arange|trim_zeros|roots|vectorize|composite|platform_dependent|after_all|dce_sink)$|"
    r"^(broadcast_shapes|conv_dimension_numbers|conv_general_permutations|ones|zeros|full)$"
)
_TAKES_ARRAYS = re.compile(r"Array|Callable|^(Any|T|)$")
# What the loops and branches among the arguments compute.
_BODIES: dict[str, Callable[..., Any]] = {
    "body.accumulate": lambda carry, x: (carry + x, carry * x),
    "body.keep_largest": lambda carry, x: (jnp.maximum(carry, x), carry),
    "body.roll": lambda step, x: jnp.roll(x, step) + x,
    "body.count": lambda state: (state[0] + 1, state[1] + jnp.flip(state[1])),
    "body.is_early": lambda state: state[0] < 3,
}


@functools.cache
def functions() -> dict[str, Any]:
    """By name. Of several names for one function, the first stands for all."""
    found: dict[str, Any] = {}
    for module in _MODULES:
        for name, value in sorted(vars(module).items()):
            is_new = not any(value is each for each in found.values())
            if is_new and not _LEFT_OUT.search(name) and _is_function_of_arrays(value):
                found[f"{module.__name__}.{name}"] = value
    return found


def parameters_of(function: Any) -> list[inspect.Parameter]:
    if isinstance(function, jnp.ufunc):
        kind = inspect.Parameter.POSITIONAL_ONLY
        return [inspect.Parameter(name, kind) for name in "xy"[: function.nin]]
    return list(inspect.signature(function).parameters.values())


def annotation_of(parameter: inspect.Parameter) -> str:
    """As text, which most of them are already."""
    return "" if parameter.annotation is parameter.empty else str(parameter.annotation)


def apply(node: Node, values: Mapping[str, Any]) -> list[Any]:
    """No result keeps a weak type, since one that is computed by itself would lose it."""
    arguments = _loaded(resolved(node.arguments, values))
    keywords = {key: _loaded(each) for key, each in resolved(node.attributes, values).items()}
    results = jax.tree.leaves(_named(node.op)(*arguments, **keywords))
    return [lax.convert_element_type(x, x.dtype) for x in results if isinstance(x, jax.Array)]


def _is_function_of_arrays(value: Any) -> bool:
    if not callable(value) or inspect.isclass(value) or typing.get_origin(value):
        return False
    parameters = parameters_of(value)
    is_collective = any(each.name == "axis_name" for each in parameters)
    takes_arrays = bool(parameters and _TAKES_ARRAYS.search(annotation_of(parameters[0])))
    return takes_arrays and not is_collective


def _named(name: str) -> Any:
    return _BODIES.get(name) or functools.reduce(getattr, name.split(".")[1:], jax)


def _loaded(argument: Any) -> Any:
    if isinstance(argument, str) and argument.startswith(("jax.", "body.")):
        return _named(argument)
    if not isinstance(argument, list | tuple):
        return argument
    parts = [_loaded(each) for each in argument]
    if parts and inspect.isclass(parts[0]):
        return parts[0](*parts[1:])
    return type(argument)(parts)
