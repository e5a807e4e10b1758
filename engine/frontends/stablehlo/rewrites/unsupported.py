"""Tells which StableHLO ops IREE cannot lower, once the rewrites have had their turn."""

from typing import Any

from passbench.engine.frontends.stablehlo.rewrites import fourier
from passbench.engine.frontends.stablehlo.rewrites.linear_algebra import (
    REWRITTEN_ROUTINES,
    routine_of,
)
from passbench.engine.passes.unsupported_ops import Unsupported

_CALLS_OF_IREE = ("shape_assertion", "ProductOfElementaryHouseholderReflectors")
_OUTSIDE = "Compute that outside the exported function, and pass its result in."
_STATIC = (
    "An FFT needs a static length, and linear algebra needs matrices of a static size: export "
    "those axes as static, and leave the import steps enabled."
)
_ROUTINES = {
    "geev": "eig",
    "gees": "schur",
    "gehrd": "hessenberg",
    "geqp3": "qr with pivoting",
    "sytrd": "tridiagonal",
    "hetrd": "tridiagonal",
}
_HOST_OPS = ("infeed", "outfeed", "send", "recv")


def judge(op: Any) -> Unsupported | None:
    name = op.name.removeprefix("stablehlo.")
    if name == "custom_call":
        return _judge_call(op)
    if name in ("cholesky", "triangular_solve") or (name == "fft" and fourier.iree_lacks(op)):
        return Unsupported(name, _STATIC)
    if name in _HOST_OPS:
        return Unsupported(name, "Exchange data through the function's arguments and results.")
    if name == "scatter" and len(op.results) > 1:
        return Unsupported("a scatter into several arrays", "Scatter into each one by itself.")
    return None


def _judge_call(op: Any) -> Unsupported | None:
    target, routine = op.attributes["call_target_name"].value, routine_of(op)
    if target in _CALLS_OF_IREE:
        return None
    if routine in REWRITTEN_ROUTINES:
        return Unsupported(f"the custom call {target}", _STATIC)
    if routine in _ROUTINES:
        return Unsupported(f"{_ROUTINES[routine]} (the custom call {target})", _OUTSIDE)
    if target.startswith(("cu", "hip")):
        return Unsupported(f"the custom call {target}", 'Export with platforms=["cpu"].')
    return Unsupported(f"the custom call {target}", _OUTSIDE)
