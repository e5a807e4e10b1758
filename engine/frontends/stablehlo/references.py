"""Runs StableHLO in jaxlib: in its interpreter, or on XLA. For workers."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.guest_passes import without_versions
from passbench.engine.compiler.guests import JAXLIB, guest
from passbench.engine.compiler.mlir.program import MlirProgram, as_mlir
from passbench.engine.compiler.mlir.types import tensor_of, with_shape
from passbench.engine.compiler.session import Compiler
from passbench.engine.errors import ModelError
from passbench.engine.frontends.framework import OnHost, SourceCall, count_at_limit
from passbench.engine.frontends.stablehlo.rewrites import accumulation
from passbench.engine.jobs.control import Listener
from passbench.engine.model.arrays import Array


class Interpreter(OnHost):
    def __init__(self, emit: Listener, call: SourceCall) -> None:
        self._call, self._arrays = call, [array for _, array in call.arguments]
        self._results: list[Array] = []

    def invoke(self) -> None:
        from jaxlib.mlir.dialects import stablehlo

        with _as_main(self._call) as (ir, module, types):
            arguments = [_attribute(ir, *each) for each in zip(self._arrays, types, strict=True)]
            self._results = [_array(each) for each in stablehlo.eval_module(module, arguments)]

    def outputs(self) -> list[Array]:
        return self._results


class Xla(Interpreter):
    def invoke(self) -> None:
        self._results = self._run(exposes_halves=False)

    def overflows(self) -> int | None:
        return count_at_limit(self._run(exposes_halves=True))

    def _run(self, exposes_halves: bool) -> list[Array]:
        import jax
        from jax.extend.mlir import refine_polymorphic_shapes
        from jaxlib import xla_client

        jax.config.update("jax_enable_x64", True)
        with _as_main(self._call) as (ir, module, types):
            is_dynamic = not all(type.has_static_shape for type in types)
            if exposes_halves:
                _return_halves(ir, module)
            if is_dynamic:
                _refine_arguments(module, types, self._arrays)
            code = module.operation.get_asm().encode()
        if is_dynamic:
            code = refine_polymorphic_shapes(code)
        cpu = jax.devices("cpu")[0]
        devices, options = xla_client.DeviceList((cpu,)), xla_client.CompileOptions()
        compiled = cpu.client.compile_and_load(code, devices, options)
        results = compiled.execute([jax.device_put(array, cpu) for array in self._arrays])
        return [np.asarray(each) for each in results]


def _refine_arguments(module: Any, types: Any, arrays: list[Array]) -> None:
    pairs = zip(types, arrays, strict=True)
    static = ",".join(with_shape(str(type), list(array.shape)) for type, array in pairs)
    _run_pass(module, f"stablehlo-refine-arguments{{types='{static}'}}")


def _return_halves(ir: Any, module: Any) -> None:
    """Makes each value of f16 in the function main one of its results."""
    _run_pass(module, "inline")
    main = ir.SymbolTable(module.operation)["main"]
    *ops, end = main.regions[0].blocks[0]
    halves = [result for op in ops for result in op.results if str(result.type).endswith("xf16>")]
    results = [*end.operands, *halves]
    ir.Operation.create("func.return", operands=results, ip=ir.InsertionPoint(end))
    end.erase()
    type = ir.FunctionType.get(main.type.inputs, [result.type for result in results])
    main.attributes["function_type"] = ir.TypeAttr.get(type)
    if "res_attrs" in main.attributes:
        del main.attributes["res_attrs"]


def _run_pass(module: Any, name: str) -> None:
    guest(JAXLIB, _compiler()).run(f"builtin.module({name})", module.operation)


@functools.cache
def _compiler() -> Compiler:
    """A worker answers for several sets of inputs, and a process can set up IREE only once."""
    return Compiler()


@contextmanager
def _as_main(call: SourceCall) -> Iterator[tuple[Any, Any, Any]]:
    """jaxlib's bindings, the model there with its entry as main, and the arguments' types."""
    assert call.read
    compiler, entry = _compiler(), call.entry
    host = guest(JAXLIB, compiler)
    try:
        read = without_versions(as_mlir(call.read(call.source, compiler)).module, compiler)
        # The interpreter keeps every sum in its terms' type, and XLA that of a window.
        read = accumulation.RULES.apply(MlirProgram(read), compiler).module
        module = host.ir.Module.parse(host.receive(read).get_asm(), host.context)
        host.run("builtin.module(func.func(chlo-legalize-to-stablehlo))", module.operation)
        functions = {op.attributes["sym_name"].value: op for op in module.body if len(op.regions)}
        with host.context, host.ir.Location.unknown():
            if entry != "main" and "main" in functions:
                _rename(host.ir, module, functions["main"], "main that is not the entry")
            _rename(host.ir, module, functions[entry], "main")
            yield host.ir, module, functions[entry].regions[0].blocks[0].arguments.types
    except (StepFailed, ValueError, TypeError) as error:
        said = [each.message for each in compiler.take_diagnostics()]
        raise ModelError(said[0] if said else str(error)) from error


def _rename(ir: Any, module: Any, function: Any, name: str) -> None:
    for user in module.body:
        ir.SymbolTable.replace_all_symbol_uses(function.attributes["sym_name"].value, name, user)
    function.attributes["sym_name"] = ir.StringAttr.get(name)


def _attribute(ir: Any, array: Array, declared: Any) -> Any:
    type = ir.Type.parse(with_shape(str(declared), list(array.shape)))
    if array.dtype == bool:
        return ir.Attribute.parse(f"dense<{str(array.tolist()).lower()}> : {type}")
    return ir.Attribute.parse(f'dense<"0x{array.tobytes().hex()}"> : {type}')


def _array(attribute: Any) -> Array:
    tensor = tensor_of("", str(attribute.type))
    array: Array = np.broadcast_to(np.array(attribute), attribute.type.shape)
    return array.astype(tensor.dtype)
