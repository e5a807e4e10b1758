"""Other wheels' builds of MLIR, which register passes that IREE has but does not offer.

A module crosses between builds as generic text, since they refuse IREE's newer bytecode. Weights
stay out of that text: each crosses once, and is put back in its op on the other side.
"""

import functools
import io
import re
from typing import Any

from passbench.engine.compiler.diagnostics import BadOptions, StepFailed
from passbench.engine.compiler.mlir.program import all_ops, bindings_of
from passbench.engine.compiler.session import Compiler
from passbench.engine.extras import installed

TORCH_MLIR, JAXLIB = "torch-mlir", "jaxlib"

_WITHOUT_WEIGHTS = {"large_elements_limit": 1024, "large_resource_limit": 0}
_WEIGHT_ATTRIBUTES = ("value", "values", "initial_value")
_PLAIN_TENSOR = re.compile(r"tensor<(?:\d+x)+(?:f16|f32|f64|i8|i16|i32|i64)>")
_GENERIC = {"print_generic_op_form": True, "enable_debug_info": True, "assume_verified": True}
_LOADS_DIALECTS = "builtin.module(func.func(convert-torch-to-tmtensor,convert-torch-to-stablehlo))"


class Guest:
    def __init__(self, name: str, ir: Any, passmanager: Any, context: Any, host: Compiler) -> None:
        self.name, self.ir, self.context = name, ir, context
        self._passmanager, self._host = passmanager, host
        # IREE's own dialects pass through unread.
        context.allow_unregistered_dialects = True
        host.listen_to(context)
        self._ours_of_theirs: dict[Any, Any] = {}
        self._theirs_of_ours: dict[Any, Any] = {}

    def pass_manager(self, pipeline: str) -> Any:
        """Raises ValueError if the pipeline does not parse."""
        return self._passmanager.PassManager.parse(pipeline, self.context)

    def run(self, pipeline: str, module: Any) -> None:
        try:
            self.pass_manager(pipeline).run(module)
        except ValueError as error:
            raise BadOptions(error) from error
        except self.ir.MLIRError as error:
            raise StepFailed from error

    def parse(self, source: str | bytes) -> Any:
        try:
            module = self.ir.Module.parse(source, self.context)
        except self.ir.MLIRError as error:
            raise StepFailed from error
        return module.operation

    def receive(self, module: Any) -> Any:
        """A copy of IREE's `module` in this build."""
        return self._carry(module, self.parse, self._theirs_of_ours, self._ours_of_theirs)

    def give_back(self, module: Any) -> Any:
        """A copy of this build's `module` in IREE."""

        def parse(source: str | bytes) -> Any:
            return self._host.parse(source.encode() if isinstance(source, str) else source, "-")

        return self._carry(module, parse, self._ours_of_theirs, self._theirs_of_ours)

    def fingerprint(self, module: Any) -> object:
        """Equal for two states of this build's module only if nothing but locations changed."""
        text = module.get_asm(print_generic_op_form=True, assume_verified=True, **_WITHOUT_WEIGHTS)
        ops = all_ops(module) if "dense_resource<" in text else []
        weights = [op.attributes[name] for op in ops for name in _weight_names(op)]
        return text, weights, [str(op) for op in ops if _is_complex_constant(op)]

    def _carry(self, module: Any, parse: Any, there: dict[Any, Any], back: dict[Any, Any]) -> Any:
        text = module.get_asm(**_WITHOUT_WEIGHTS, **_GENERIC)
        copy, missing = parse(text), text.count("dense_resource<")
        for op, twin in zip(all_ops(module), all_ops(copy), strict=True) if missing else ():
            for name in _weight_names(op):
                # The printer has left a resource with no data in the place of each weight.
                if is_resource(twin.attributes[name]):
                    weights = op.attributes[name]
                    if weights not in there:
                        there[weights] = self._carry_weights(weights, parse)
                        back[there[weights]] = weights
                    twin.attributes[name] = there[weights]
                    missing -= 1
        # Weights in any other place take the slow way.
        return parse(module.get_asm(**_GENERIC)) if missing else copy

    def _carry_weights(self, weights: Any, parse: Any) -> Any:
        if weights.context is not self.context and (data := _bytes_of(weights)) is not None:
            type = self.ir.Type.parse(str(weights.type), self.context)
            return self.ir.DenseElementsAttr.get(data, type=type, context=self.context)
        return parse(self._packed(weights)).attributes["a.weights"]

    def _packed(self, weights: Any) -> str | bytes:
        """An empty module that holds one weight, in a form that the other side reads."""
        ours = weights.context is not self.context
        carrier = self._host.parse(b"module {}", "-") if ours else self.parse("module {}")
        carrier.attributes["a.weights"] = weights
        if ours:
            return str(carrier.get_asm(**_GENERIC))
        carrier.write_bytecode(buffer := io.BytesIO())
        return buffer.getvalue()


def _weight_names(op: Any) -> list[str]:
    """The bindings raise on reading complex numbers, so those take the slow way."""
    names = [name for name in _WEIGHT_ATTRIBUTES if name in op.attributes]
    return [] if names and _is_complex_constant(op) else names


def _is_complex_constant(op: Any) -> bool:
    return op.name.endswith(".constant") and "complex<" in str(op.result.type)


def _bytes_of(weights: Any) -> memoryview | None:
    """The bindings give those of a dense attribute of a common type, and never a resource's."""
    is_dense = isinstance(weights, bindings_of(weights).DenseElementsAttr)
    return memoryview(weights) if is_dense and _PLAIN_TENSOR.fullmatch(str(weights.type)) else None


def is_resource(attribute: Any) -> bool:
    bindings = bindings_of(attribute)
    # The error of a cast that fails would hold all of these weights as text.
    if isinstance(attribute, bindings.DenseElementsAttr):
        return False
    try:
        bindings.DenseResourceElementsAttr(attribute)
    except ValueError:
        return False
    return True


@functools.cache
def guest(name: str, host: Compiler) -> Guest:
    return _torch_mlir(host) if name == TORCH_MLIR else _jaxlib(host)


def _torch_mlir(host: Compiler) -> Guest:
    from torch_mlir import ir, passmanager
    from torch_mlir.dialects import torch

    context = ir.Context()
    torch.register_dialect(context)
    made = Guest(TORCH_MLIR, ir, passmanager, context, host)
    # Only passes load its other dialects. An op that was read before that has a dangling name
    # afterwards, and may turn into another op.
    made.run(_LOADS_DIALECTS, made.parse("module {}"))
    return made


def _jaxlib(host: Compiler) -> Guest:
    from jaxlib.mlir import ir, passmanager
    from jaxlib.mlir.dialects import chlo, mhlo, stablehlo

    from passbench.engine.compiler.jaxlib_private import register_core_dialects

    context, registry = ir.Context(), ir.DialectRegistry()
    register_core_dialects(registry)
    context.append_dialect_registry(registry)
    stablehlo.register_dialect(context)
    chlo.register_dialect(context)
    mhlo.register_mhlo_dialect(context)
    context.load_all_available_dialects()
    stablehlo.register_stablehlo_passes()
    mhlo.register_mhlo_passes()
    return Guest(JAXLIB, ir, passmanager, context, host)


def guest_with(name: str, host: Compiler) -> Guest | None:
    """The installed guest that registers this pass."""
    for each in (TORCH_MLIR, *([JAXLIB] if installed(JAXLIB) else [])):
        try:
            guest(each, host).pass_manager(f"any({name})")
        except ValueError as error:
            if "does not refer to a registered pass" in str(error):
                continue
        return guest(each, host)
    return None
