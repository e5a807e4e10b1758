"""The public functions of `jax.numpy`, `lax` and `jax.nn` as cases, with JAX's own results."""

import functools
import inspect
import typing
import warnings
import zlib
from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.models.batched_suite import mismatch
from tests.models.jax_calls import CALLS

MODULES = {
    "jnp": jnp,
    "jnp.linalg": jnp.linalg,
    "jnp.fft": jnp.fft,
    "lax": lax,
    "lax.linalg": lax.linalg,
    "nn": jax.nn,
}
# They touch files or settings, or their results are not defined.
_NO_COMPUTATIONS = ("load", "save", "print", "fromfile", "empty", "rng_uniform")


@dataclass
class Case:
    name: str
    function: object
    arguments: tuple
    # Whether the first axis of its first argument is exported as a symbol.
    is_dynamic: bool = False
    # The least length that the symbol stands for.
    least: int = 1

    def signature(self, symbol):
        first, *rest = self.arguments
        if not self.is_dynamic:
            return self.arguments
        return jax.ShapeDtypeStruct((symbol, *first.shape[1:]), first.dtype), *rest

    def flat(self, *arguments):
        return jax.tree.leaves(self.function(*arguments))

    @functools.cached_property
    def expected(self):
        return [np.asarray(each) for each in jax.jit(self.flat)(*self.arguments)]

    def mismatch(self, outputs):
        return mismatch(outputs, self.expected)


def write(cases, folder):
    def model(*arguments):
        remaining, outputs = list(arguments), []
        for number, case in enumerate(cases):
            with jax.named_scope(f"case{number}"):
                outputs += case.flat(*(remaining.pop(0) for _ in case.arguments))
        return outputs

    inputs = [array for case in cases for array in case.arguments]
    names = ",".join(f"b{n}" for n in range(len(cases)))
    bounds = [f"b{n} >= {case.least}" for n, case in enumerate(cases) if case.least > 1]
    symbols = jax.export.symbolic_shape(names, constraints=bounds)
    signature = [x for case, b in zip(cases, symbols, strict=True) for x in case.signature(b)]
    exported = jax.export.export(jax.jit(model, keep_unused=True))(*signature)
    (folder / "model.mlir").write_text(exported.mlir_module())
    return folder / "model.mlir", inputs


def all_cases(dtype="float32"):
    """Each function that takes arrays of that type alone, and the calls of `jax_calls`.

    The float32 suite also has the functions that take only integers or complex numbers. Of several
    that trace to the same program, such as `abs` and `absolute`, the first stands for all.
    """
    dtypes = ("float32", "int32", "complex64") if dtype == "float32" else (dtype,)
    written = {name.split()[0] for name in CALLS}
    candidates = [
        [
            Case(name, function, _arguments(name, function, shape, each))
            for each in dtypes
            for shape in ((4, 4), (3,))
        ]
        for name, function in _public_functions()
        if name not in written
    ]
    candidates += [[written_case(name, dtype)] for name in CALLS]
    programs = {}
    for attempts in candidates:
        for case in attempts:
            if program := _program_of(case):
                programs.setdefault(program, case)
                break
    return list(programs.values())


def with_dynamic_batch(cases):
    """Those that JAX can export so."""
    dynamic = [replace(case, is_dynamic=True) for case in cases]
    return [case for case in dynamic if _exports(case)]


def _exports(case):
    try:
        jax.export.export(jax.jit(case.flat))(*case.signature(*jax.export.symbolic_shape("b")))
    except Exception:
        return False
    return True


def written_case(name, dtype="float32"):
    """One of `jax_calls`, with arrays of that type for its floats."""
    function, *arguments = CALLS[name]
    return Case(name, function, tuple(_cast(name, x, dtype) for x in arguments))


def _public_functions():
    for prefix, module in MODULES.items():
        for name, value in sorted(vars(module).items()):
            is_type = inspect.isclass(value) or typing.get_origin(value)
            computes = callable(value) and not is_type
            if computes and name[0] != "_" and not any(w in name for w in _NO_COMPUTATIONS):
                yield f"{prefix}.{name}", value


def _arguments(name, function, shape, dtype):
    if isinstance(function, jnp.ufunc):
        count = function.nin
    else:
        count = sum(
            each.default is each.empty and each.kind <= each.VAR_POSITIONAL
            for each in inspect.signature(function).parameters.values()
        )
    random = np.random.default_rng(zlib.crc32(name.encode()))
    return tuple(_random(random, shape, dtype) for _ in range(count))


def _random(random, shape, dtype):
    if dtype == "int32":
        return random.integers(-9, 10, shape, np.int32)
    real, imaginary = random.standard_normal((2, *shape))
    return (real + 1j * imaginary if dtype == "complex64" else real).astype(dtype)


def _cast(name, array, dtype):
    if array.dtype != np.float32 or dtype == "float32":
        return array
    return _random(np.random.default_rng(zlib.crc32(name.encode())), array.shape, dtype)


def _program_of(case):
    """Its StableHLO, or nothing if JAX rejects the call or there is nothing to compute."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            traced = jax.jit(case.flat).trace(*case.arguments)
            return traced.lower().as_text() if case.arguments and traced.jaxpr.eqns else ""
        except Exception:
            return ""
