"""Which passes suit IR with given dialects. It goes by their names alone."""

import re
from collections.abc import Iterable, Mapping

# They work on any MLIR.
_GENERAL = (
    "canonicalize",
    "cse",
    "inline",
    "symbol-dce",
    "loop-invariant-code-motion",
    "remove-dead-values",
    "resolve-shaped-type-result-dims",
)
# The dialect that a pass works on, where its name does not start with it.
_BY_PATTERN = (
    (r"convert-torch-onnx-.*", "torch"),
    (r"iree-(global-opt|dispatch-creation|preprocessing)-.*", "linalg"),
    (r"iree-(codegen|llvmcpu|llvmgpu|spirv|vmvx|rocdl|rocm|gpu|amdgpu)-.*", "hal.executable"),
    (r"iree-linalg-ext-.*", "iree_linalg_ext"),
    (r"iree-(abi|import|input)-.*", "func"),
    (r"convert-elementwise-.*", "arith"),
    (r"(one-shot|buffer|bufferization|ownership|eliminate|empty-tensor)-.*", "tensor"),
)
# They are in nearly all IR, and so say little about it.
_EVERYWHERE = ("func", "util", "hal")


def suited(names: Iterable[str], ops: Mapping[str, int]) -> list[str]:
    """Those that suit IR with these `ops` by dialect. The most common dialect's come first."""
    is_mlir = "builtin" in ops
    weights: dict[str, float] = {}
    for name in names:
        dialect = dialect_of(name)
        if name in _GENERAL and is_mlir:
            weights[name] = float("inf")
        elif dialect in ops:
            weights[name] = 0 if dialect in _EVERYWHERE else ops[dialect]
    return sorted(weights, key=lambda name: (-weights[name], name))


def dialect_of(name: str) -> str:
    """A conversion works on the dialect that it converts from."""
    for pattern, dialect in _BY_PATTERN:
        if re.fullmatch(pattern, name):
            return dialect
    return re.sub(r"^(iree-)?(convert-|lower-|fold-)?", "", name).partition("-")[0]
