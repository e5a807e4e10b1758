"""Finds the dynamic dimensions for which an export is wrong at a size of 1.

PyTorch traces as if each were 2 or more, and misses any path that the model takes only for 1.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from passbench.engine.frontends.torch.hub.examples import Example

# Both sides run the same operators, in f32.
_TOLERANCE = 1e-3


def dimensions_wrong_at_one(eager: Any, program: Any, examples: Sequence[Example]) -> list[str]:
    """`eager` is the module that was exported as `program`."""
    names = list(dict.fromkeys(name for each in examples for name in each.dimensions.values()))
    exported = program.module(check_guards=False)

    def agree(ones: list[str]) -> bool:
        inputs = [_cut_to_one(each.tensor, each.dimensions, ones) for each in examples]
        try:
            pairs = list(zip(_outputs(exported, inputs), _outputs(eager, inputs), strict=True))
        except Exception:  # Either side refuses a size in many ways.
            return False
        return all(_are_close(ours, theirs) for ours, theirs in pairs)

    # Where only a combination is wrong, the batch is the one to keep.
    right: list[str] = []
    wrong: list[str] = []
    for name in names:
        is_right = agree([name]) and (not right or agree([*right, name]))
        (right if is_right else wrong).append(name)
    return wrong


def _cut_to_one(tensor: Any, dimensions: Mapping[int, str], ones: list[str]) -> Any:
    for axis, name in dimensions.items():
        if name in ones:
            tensor = tensor.narrow(axis, 0, 1)
    return tensor.clone(memory_format=torch.contiguous_format)


def _outputs(module: Any, inputs: list[Any]) -> Sequence[Any]:
    """Some models draw random numbers even in evaluation."""
    torch.manual_seed(0)
    outputs = module(*inputs)
    return [outputs] if isinstance(outputs, torch.Tensor) else list(outputs)


def _are_close(ours: Any, theirs: Any) -> bool:
    if ours.shape != theirs.shape:
        return False
    theirs = theirs.double()
    largest = theirs.nan_to_num(0, 0, 0).abs().max() if theirs.numel() else 0
    atol = _TOLERANCE * float(largest)
    return bool(torch.allclose(ours.double(), theirs, rtol=0, atol=atol, equal_nan=True))
