"""How far an output may be from the reference."""

import re
from dataclasses import dataclass

import numpy as np

from passbench.engine.errors import InputError
from passbench.engine.pipeline.targets import demotes_f64
from passbench.engine.runs.arrays import Array
from passbench.engine.trace.results import Trace

# By a float's bits of precision: the relative tolerance, and the absolute one as a share of the
# output's largest value. Real models are off by a fifth of that or less.
_FLOATS = {52: (1e-8, 1e-9), 23: (1e-4, 5e-5), 10: (1e-2, 1e-2), 7: (5e-2, 5e-2), 3: (0.15, 0.1)}
_BITS = {
    "float64": 52,
    "complex128": 52,
    "float32": 23,
    "complex64": 23,
    "float16": 10,
    "bfloat16": 7,
}
_DOUBLE_BITS, _SINGLE_BITS, _BYTE_BITS = 52, 23, 3
# One activation that rounds the other way grows to half of this in a quantized transformer.
_QUANTIZED_SHARE, _QUANTIZED_STEPS = 0.12, 3
# An output that should be all zeros is allowed the rounding of numbers of this size.
_LEAST_SCALE = 0.01
# Masks hold the most negative float, which says nothing about the size of the rest.
_MOST_SCALE = 1e30

# What the source's text shows, in ONNX or MLIR. Weights that are only stored as bytes do not count.
_QUANTIZES = re.compile(
    rb"= (?:[\w.]+\.)?(?:(?:Dynamic)?QuantizeL|QLinear|Q(?:Gemm|Attention)|DynamicQuantize)"
    rb"|tosa\.rescale|\.(?:uniform_quantize|quantize_per_|fake_quantize)"
)
_NARROW = {
    7: re.compile(rb"\bbfloat16[\[ ]|[x,<]bf16>|to: int = 16>"),
    10: re.compile(rb"\bfloat16[\[ ]|[x,<]f16>|to: int = 10>"),
}
_RANDOM = re.compile(
    rb"= (?:Random\w+|Bernoulli|Multinomial)\b|stablehlo\.rng |aten\.(?:rand|bernoulli)"
)


@dataclass(frozen=True)
class Tolerance:
    """An element matches if it is within `atol + rtol * abs(expected)`.

    None is the default for the output's type, or for the narrowest float that the model computes
    in, which has `bits` of precision.
    """

    rtol: float | None = None
    atol: float | None = None
    bits: int = _DOUBLE_BITS
    quantized: bool = False

    @staticmethod
    def of(trace: Trace, rtol: float | None = None, atol: float | None = None) -> "Tolerance":
        if not all(each is None or 0 <= each < float("inf") for each in (rtol, atol)):
            raise InputError("A tolerance must be a number that is not negative.")
        text = _source_text(trace)
        widest = _SINGLE_BITS if demotes_f64(trace.pipeline.flags) else _DOUBLE_BITS
        bits = next((bits for bits, pattern in _NARROW.items() if pattern.search(text)), widest)
        return Tolerance(rtol, atol, bits, bool(_QUANTIZES.search(text)))

    def bounds(self, dtype: np.dtype[np.generic], magnitudes: Array) -> tuple[float, float]:
        """The relative and the absolute tolerance for an output with these expected magnitudes."""
        scale = max(float(magnitudes[magnitudes < _MOST_SCALE].max(initial=0)), _LEAST_SCALE)
        rtol = atol = 0.0
        if dtype.kind not in "iub":
            rtol, share = _FLOATS[min(self.bits, _BITS.get(dtype.name, _BYTE_BITS))]
            atol = scale * (max(share, _QUANTIZED_SHARE) if self.quantized else share)
        elif self.quantized and dtype.kind != "b" and dtype.itemsize < 8:
            atol = _QUANTIZED_STEPS if dtype.itemsize == 1 else scale * _QUANTIZED_SHARE
        return rtol if self.rtol is None else self.rtol, atol if self.atol is None else self.atol


def is_random(trace: Trace) -> bool:
    return bool(_RANDOM.search(_source_text(trace)))


def _source_text(trace: Trace) -> bytes:
    file = trace.results[0].after
    return file.read_bytes() if file and file.exists() else b""
