"""JAX exports, drawn from the signatures of its public functions and computed by XLA."""

import functools
import pickle
import re
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from passbench.engine.fuzzing.draft import Draft, Value
from passbench.engine.fuzzing.generator import Rejected
from passbench.engine.fuzzing.generators.jax_forms import FORMS
from passbench.engine.fuzzing.generators.jax_functions import apply, functions
from passbench.engine.fuzzing.generators.jax_layers import JaxLayers
from passbench.engine.fuzzing.generators.jax_signatures import SignatureGuess
from passbench.engine.fuzzing.programs import (
    Node,
    Program,
    Size,
    case_name,
    is_dynamic,
    resolved,
    shape_of,
)
from passbench.engine.model.arrays import Array

# A node runs a few times on small arrays, so that its compile is all that takes time.
_QUICK_COMPILE = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}
# They loop until a series has converged, which it may never do.
_ITERATES = re.compile(r"\.(exp[1in]|hyp\df1)$|gamma_grad")
# They never end for the least integer of a type, whose magnitude is negative.
_USES_EUCLID = re.compile(r"\.(gcd|lcm)$")


class JaxModels:
    """By default, JAX has no types of 64 bits."""

    dtypes = (
        *["float32"] * 10,
        *("float16", "float16", "bfloat16", "bfloat16", "complex64"),
        *("int32", "int32", "int32", "int16", "int8", "uint8", "uint32", "bool", "bool"),
    )
    least_size = 1

    def ops(self) -> list[str]:
        return sorted({*functions(), *FORMS})

    def draw(self, draft: Draft, op: str, x: Value) -> list[Value]:
        if op in FORMS:
            return FORMS[op](draft, op, x)
        arguments, keywords = SignatureGuess(draft, functions()[op], x).call()
        return draft.add(op, *arguments, **keywords)

    def layers(self, draft: Draft) -> JaxLayers:
        return JaxLayers(draft)

    def evaluate(self, node: Node, values: Mapping[str, Any]) -> list[Array]:
        operands = {name: values[name] for name in node.operands}
        if _ITERATES.search(node.op) and not _is_moderate(resolved(node.arguments, operands)):
            raise Rejected
        if _USES_EUCLID.search(node.op) and any((abs(x) < 0).any() for x in operands.values()):
            raise Rejected
        with warnings.catch_warnings(action="error"):
            return [np.array(result) for result in _compiled(pickle.dumps(node))(operands)]

    def can_write(self, program: Program) -> bool:
        try:
            _exported([program])
        except Exception:
            return False
        return True

    def write(self, programs: Sequence[Program], path: Path) -> None:
        path.write_text(_exported(programs).mlir_module(), encoding="utf-8")


def _is_moderate(arguments: Sequence[Any]) -> bool:
    arrays = list(map(np.asarray, arguments))
    is_wide = all(array.dtype.itemsize >= 4 for array in arrays)
    return is_wide and all(((array > 0.01) & (array < 30)).all() for array in arrays)


@functools.lru_cache(maxsize=256)
def _compiled(pickled_node: bytes) -> Any:
    node = pickle.loads(pickled_node)
    return jax.jit(functools.partial(apply, node), compiler_options=_QUICK_COMPILE)


def _exported(programs: Sequence[Program]) -> Any:
    def main(*inputs: Any) -> list[Any]:
        remaining, outputs = iter(inputs), []
        for number, program in enumerate(programs):
            given = {name: next(remaining) for name in program.inputs}
            with jax.named_scope(case_name(number)):
                given |= {name: jnp.asarray(array) for name, array in program.constants.items()}
                values = program.compute(given, lambda number, node, known: apply(node, known))
            outputs += [values[name] for name in program.outputs]
        return outputs

    exporter = jax.export.export(jax.jit(main, keep_unused=True), platforms=["cpu"])
    return exporter(*_signature(programs))


def _signature(programs: Sequence[Program]) -> list[Any]:
    """Each dynamic size of a program is a symbol. A window fits if JAX knows its least length."""
    inputs = [
        (number, shape_of(arrays), arrays[0].dtype)
        for number, program in enumerate(programs)
        for arrays in program.inputs.values()
    ]
    least = {_symbol(n, size): min(size) for n, shape, _ in inputs for size in shape}
    bounds = [f"{name} >= {length}" for name, length in least.items() if not name.isdigit()]
    if any(bound.endswith(" 0") for bound in bounds):
        raise ValueError("A symbol stands for a length of at least 1.")
    scope = jax.export.SymbolicScope(bounds)
    signature = []
    for number, shape, dtype in inputs:
        text = ", ".join(_symbol(number, size) for size in shape)
        sizes = jax.export.symbolic_shape(text, scope=scope)
        signature.append(jax.ShapeDtypeStruct(sizes, dtype))
    return signature


def _symbol(number: int, size: Size) -> str:
    return "_".join((case_name(number), *map(str, size))) if is_dynamic(size) else str(size[0])


jax.config.update("jax_platforms", "cpu")
# Else each location has the paths of this machine.
jax.config.update("jax_traceback_in_locations_limit", 0)
GENERATOR = JaxModels()
