"""Says which ops PyTorch's own decompositions replace."""

from typing import Any

from passbench.engine.frontends.torch.rewrites.calls import Call
from passbench.engine.frontends.torch.rewrites.rules import Rule, qualified

# The Torch dialect has these ops, but IREE cannot lower them, or gets them wrong.
_FAULTY_NAMES = """
    fft_fft fft_ifft fft_rfft fft_irfft copysign roll linalg_norm isclose
    upsample_nearest1d upsample_nearest2d upsample_bilinear2d
"""
_FAULTY = frozenset(map(qualified, _FAULTY_NAMES.split()))
# These are all that IREE gets to see of complex numbers.
_COMPLEX_VIEWS = ("aten.view_as_complex", "aten.view_as_real")


def _needs_decomposing(call: Call) -> bool:
    if call.is_complex and call.operator not in _COMPLEX_VIEWS:
        return True
    return not call.is_registered or call.name in _FAULTY or call.operator in _FAULTY


def _decompose(operator: Any, *arguments: Any, **keywords: Any) -> Any:
    from passbench.engine.compiler.torch_private import decomposition_of
    from passbench.engine.frontends.torch.rewrites.primitives import primitives_in_aten

    decomposition = decomposition_of(operator) or primitives_in_aten().get(operator)
    return decomposition(*arguments, **keywords) if decomposition else NotImplemented


DECOMPOSITION = Rule(
    "decompose", "PyTorch's own decomposition", _decompose, _needs_decomposing, takes_operator=True
)
