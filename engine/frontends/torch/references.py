"""Runs an untouched `.pt2` file in PyTorch. For workers.

On a GPU, as for a compiled model, a call starts with the inputs on the device and ends when that
has finished.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.export.graph_signature import InputKind
from torch.export.passes import move_to_device_pass

from passbench.engine.errors import ModelError, WrongMachine
from passbench.engine.frontends.framework import OnHost, SourceCall
from passbench.engine.frontends.torch.loader import load_program, saved_name
from passbench.engine.frontends.torch.outputs import own_outputs, written_outputs
from passbench.engine.frontends.torch.overflows import overflows_in
from passbench.engine.jobs.control import Listener
from passbench.engine.model.arrays import Array


class PyTorch(OnHost):
    """Eagerly, op by op."""

    def __init__(self, emit: Listener, call: SourceCall) -> None:
        torch.set_num_threads(call.threads)
        torch.set_grad_enabled(False)
        program = load_program(Path(call.source.path), call.source.trusted)
        nudge_weights(program.parameters(), call.nudge)
        given, held = dict(call.arguments), {**program.state_dict, **program.constants}
        signature, nodes = program.graph_signature, program.graph.find_nodes(op="placeholder")
        self._arguments, self._names = [], call.outputs
        self._by_name: dict[str, Any] = {}
        for spec, node in zip(signature.input_specs, nodes, strict=True):
            own, declared = spec.kind is InputKind.USER_INPUT, node.meta.get("val")
            name = node.name if own else saved_name(program, spec.target)
            array = given.get(name)
            if array is None:
                self._arguments.append(declared if own else held[spec.target])
            elif isinstance(declared, torch.Tensor):
                data = torch.from_numpy(array.flatten().view(np.uint8))
                self._arguments.append(data.view(declared.dtype).reshape(array.shape))
            else:
                self._arguments.append(array.item())
            self._by_name[name] = self._arguments[-1]
        if call.exact:
            _check_sizes(program, nodes, self._arguments)
        self._program, self._module = program, program.graph_module

    def invoke(self) -> None:
        self._results = self._module(*self._arguments)

    def overflows(self) -> int | None:
        return overflows_in(self._module, self._arguments)

    def outputs(self) -> list[Array]:
        """A program writes a buffer in place, or returns its new value if it is functional."""
        own = own_outputs(self._program, self._results)
        returned = dict(written_outputs(self._program, self._results))
        written = self._by_name | returned
        names = [name for name in self._names if name in self._by_name and name not in dict(own)]
        names += [name for name in returned if name not in names]
        values = [*(value for _, value in own), *(written[name] for name in names)]
        return [_from_torch(value) for value in values]


def nudge_weights(weights: Iterable[Any], share: float) -> None:
    random = torch.Generator().manual_seed(0)
    for each in weights if share else ():
        if each.is_floating_point():
            each.detach().mul_(1 + share * torch.randn(each.shape, generator=random))


def _check_sizes(program: Any, nodes: list[Any], arguments: list[Any]) -> None:
    """The graph runs at any size, but the compiler may count on the range that was exported."""
    ranges = {str(symbol): bounds for symbol, bounds in program.range_constraints.items()}
    for node, argument in zip(nodes, arguments, strict=True):
        declared = getattr(node.meta.get("val"), "shape", ())
        for symbol, size in zip(declared, getattr(argument, "shape", ()), strict=False):
            bounds = ranges.get(str(symbol))
            # PyTorch writes 2 for a dimension with no lower bound.
            if bounds and (size > bounds.upper or (bounds.lower > 2 and size < bounds.lower)):
                raise ModelError(f"{node.name} was not exported for a size of {size}.")


def _from_torch(value: Any) -> Array:
    narrow = str(getattr(value, "dtype", "")).startswith(("torch.bfloat", "torch.float8"))
    value = value.cpu() if hasattr(value, "cpu") else value
    return np.asarray(value.float() if narrow else value)


class PyTorchOnGpu(PyTorch):
    def __init__(self, emit: Listener, call: SourceCall) -> None:
        assert call.gpu
        gpu, self.device = call.gpu, call.gpu.uri
        self._place = torch.device(gpu.api.device_type, gpu.number)
        self._backend = torch.get_device_module(self._place)
        same_maker = bool(torch.version.hip) == gpu.api.is_rocm
        if not (same_maker and self._backend.is_available()):
            raise WrongMachine(f"The installed torch cannot use {gpu.api.title}.")
        if gpu.number:
            self._backend.set_device(self._place)
        super().__init__(emit, call)
        self._module = move_to_device_pass(self._program, self._place).graph_module
        names = dict(call.arguments)
        self._given = [value for name, value in self._by_name.items() if name in names]
        self._arguments = [self._sent(value) for value in self._arguments]
        self._by_name = dict(zip(self._by_name, self._arguments, strict=True))

    def invoke(self) -> None:
        super().invoke()
        self._backend.synchronize()

    def transfer(self) -> bool:
        for value in self._given:
            self._sent(value)
        self.outputs()
        return True

    def _sent(self, value: Any) -> Any:
        return value.to(self._place) if hasattr(value, "to") else value
