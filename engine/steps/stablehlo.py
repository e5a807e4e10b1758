"""StableHLO in jaxlib's build of MLIR, which has its interpreter. For workers."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Listener
from passbench.engine.model.model import Source
from passbench.engine.steps.compiler import Compiler
from passbench.engine.steps.diagnostics import StepFailed
from passbench.engine.steps.guests import JAXLIB, guest
from passbench.engine.steps.mlir_program import as_mlir, top_level_ops
from passbench.engine.steps.mlir_types import tensor_of, with_shape
from passbench.engine.steps.runners import read_source

Array = NDArray[Any]

_FROM_VHLO = "builtin.module(vhlo-to-version{{target={}}},vhlo-legalize-to-stablehlo)"


def without_versions(module: Any, compiler: Compiler) -> Any:
    """A portable artifact as plain StableHLO. Any other module stays as it is."""
    if not any(op.name.startswith("vhlo.") for op in top_level_ops(module)):
        return module
    from jaxlib.mlir.dialects import stablehlo

    host = guest(JAXLIB, compiler)
    host.run(_FROM_VHLO.format(stablehlo.get_current_version()), copy := host.receive(module))
    return host.give_back(copy)


def interpret(emit: Listener, source: Source, entry: str, arrays: list[Array]) -> list[Array]:
    from jaxlib.mlir.dialects import stablehlo

    with _as_main(source, entry) as (ir, module, types):
        arguments = [_attribute(ir, *each) for each in zip(arrays, types, strict=True)]
        return [_array(each) for each in stablehlo.eval_module(module, arguments)]


def run_on_xla(emit: Listener, source: Source, entry: str, arrays: list[Array]) -> list[Array]:
    import jax
    from jaxlib import xla_client

    jax.config.update("jax_enable_x64", True)
    with _as_main(source, entry) as (_, module, _):
        text = module.operation.get_asm()
    cpu = jax.devices("cpu")[0]
    devices, options = xla_client.DeviceList((cpu,)), xla_client.CompileOptions()
    compiled = cpu.client.compile_and_load(text, devices, options)
    return [np.asarray(x) for x in compiled.execute([jax.device_put(x, cpu) for x in arrays])]


@functools.cache
def _compiler() -> Compiler:
    """A worker answers for several sets of inputs, and a process can set up IREE only once."""
    return Compiler()


@contextmanager
def _as_main(source: Source, entry: str) -> Iterator[tuple[Any, Any, Any]]:
    """jaxlib's bindings, the model there with `entry` as its main, and the arguments' types."""
    compiler = _compiler()
    host = guest(JAXLIB, compiler)
    try:
        read = without_versions(as_mlir(read_source(source, compiler)).module, compiler)
        module = host.ir.Module.parse(host.receive(read).get_asm(), host.context)
        host.run("builtin.module(func.func(chlo-legalize-to-stablehlo))", module.operation)
        functions = {op.attributes["sym_name"].value: op for op in module.body if len(op.regions)}
        with host.context, host.ir.Location.unknown():
            if entry != "main" and "main" in functions:
                raise ModelError("It runs only the function main.")
            functions[entry].attributes["sym_name"] = host.ir.StringAttr.get("main")
            yield host.ir, module, functions[entry].regions[0].blocks[0].arguments.types
    except (StepFailed, ValueError, TypeError) as error:
        said = [each.message for each in compiler.take_diagnostics()]
        raise ModelError(said[0] if said else str(error)) from error


def _attribute(ir: Any, array: Array, declared: Any) -> Any:
    type = ir.Type.parse(with_shape(str(declared), list(array.shape)))
    if array.dtype == bool:
        return ir.Attribute.parse(f"dense<{str(array.tolist()).lower()}> : {type}")
    return ir.Attribute.parse(f'dense<"0x{array.tobytes().hex()}"> : {type}')


def _array(attribute: Any) -> Array:
    tensor = tensor_of("", str(attribute.type))
    array: Array = np.broadcast_to(np.array(attribute), attribute.type.shape)
    return array.astype(tensor.dtype)
