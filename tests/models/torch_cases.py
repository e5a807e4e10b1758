"""Exported PyTorch programs as cases for `batched_suite`."""

import warnings
from dataclasses import dataclass

import ml_dtypes
import torch

from tests.models.batched_suite import mismatch


@dataclass
class Exported:
    """With its `model` and `example` inputs, it can be exported again beside others.

    `open_axes` has a dictionary for each input, as the export takes them.
    """

    program: object
    inputs: list
    expected: list
    model: object = None
    example: list | None = None
    open_axes: tuple | None = None


class Case:
    def __init__(self, name, exported):
        self.name, self.exported = name, exported
        self.expected = [as_array(each) for each in exported.expected]

    def mismatch(self, outputs):
        return mismatch(outputs, self.expected)


def as_array(tensor):
    tensor = tensor.detach().resolve_conj().resolve_neg().contiguous()
    if tensor.dtype == torch.bfloat16:
        return tensor.float().numpy().astype(ml_dtypes.bfloat16)
    return (tensor.to(torch.complex64) if tensor.dtype == torch.complex32 else tensor).numpy()


def cases_of(suite, names, dynamic=False):
    """Those that PyTorch exports. A suite is a module with `operators` and `exported`."""
    with warnings.catch_warnings(action="ignore"):
        exports = {name: suite.exported(suite.operators()[name], dynamic) for name in names}
    return [Case(name, each) for name, each in exports.items() if each]


class _SideBySide(torch.nn.Module):
    def __init__(self, exports):
        super().__init__()
        self.counts = [len(each.inputs) for each in exports]
        for number, each in enumerate(exports):
            self.add_module(f"case{number}", each.model)

    def forward(self, *inputs):
        given, results = iter(inputs), []
        for model, count in zip(self.children(), self.counts, strict=True):
            results += model(*(next(given) for _ in range(count)))
        return results


def write(cases, folder):
    """One `.pt2` file of all the cases, and its inputs."""
    exports = [case.exported for case in cases]
    inputs, program = [x for each in exports for x in each.inputs], exports[0].program
    with warnings.catch_warnings(action="ignore"):
        if len(cases) > 1:
            axes = [axes for each in exports for axes in each.open_axes or [{}] * len(each.inputs)]
            shapes = {"inputs": tuple(axes)} if any(axes) else None
            example = tuple(x.clone() for each in exports for x in each.example)
            program = torch.export.export(_SideBySide(exports), example, dynamic_shapes=shapes)
        torch.export.save(program, path := folder / "cases.pt2")
    return path, [as_array(x) for x in inputs]
