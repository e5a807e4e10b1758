"""The tensors that a Vulkan architecture without 8-bit or 16-bit storage gets wrong.

IREE emulates that storage with 32-bit words. It then reads f16 as if it were f32, and loses the
elements in the last word of a buffer that does not fill it.
"""

import math
import re
from collections.abc import Iterable

from passbench.engine.model.model import TensorSpec

_WORD_BITS = 32
_ARCH = re.compile(r'#iree_gpu\.target<arch = "([^"]*)".*?storage =\s*([\w|]+)')


def missing_widths(description: str) -> set[int]:
    """`description` is any text with the GPU's target attribute in it."""
    found = _ARCH.search(description)
    return {bits for bits in (8, 16) if found and f"b{bits}" not in found[2].split("|")}


def unstorable(description: str, tensors: Iterable[TensorSpec]) -> str:
    """Why the architecture cannot hold these tensors, or nothing if it can."""
    missing = missing_widths(description)
    for tensor in tensors:
        if tensor.scalar or tensor.shape is None:
            continue
        width = re.search(r"\d+", tensor.dtype)
        bits = int(width[0]) if width else 8
        known_bits = bits * math.prod(size for size in tensor.shape if isinstance(size, int))
        if max(bits, 8) in missing and (tensor.dtype == "float16" or known_bits % _WORD_BITS):
            arch = _ARCH.findall(description)[0][0]
            return (
                f"The Vulkan architecture {arch} has no {max(bits, 8)}-bit storage, and would give "
                f"wrong numbers for a tensor of {tensor.dtype}. Compile for your GPU's own "
                "architecture, such as turing, rdna3 or valhall4."
            )
    return ""
