"""Reads and rewrites the tensor types of MLIR signatures, in their textual form."""

import re

from passbench.engine.model.model import TensorSpec, unnamed_dimension

_BUILTIN = re.compile(r"tensor<(?P<sizes>(?:(?:\d+|\?)x)*)(?P<element>[a-z][^,]*)(?:,.*)?>")
_TORCH = re.compile(r"!torch\.v?tensor<\[(?P<sizes>[^\]]*)\], ?(?P<element>.*)>")
_SIZE = re.compile(r"\d+|\?")

_DTYPES = {
    "i1": "bool",
    "i48": "int64",
    "index": "int64",
    "bf16": "bfloat16",
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
    "!torch.int": "int64",
    "!torch.float": "float64",
    "!torch.bool": "bool",
    **{f"f8{kind}": f"float8_{kind.lower()}" for kind in ("E4M3FN", "E4M3FNUZ", "E5M2")},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"{sign}i{bits}": f"int{bits}" for sign in ("", "s") for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}


def tensor_of(name: str, type: str) -> TensorSpec:
    match = _BUILTIN.fullmatch(type) or _TORCH.fullmatch(type)
    if not match:
        return (
            TensorSpec(name, _DTYPES[type], (), True)
            if type in _DTYPES
            else TensorSpec(name, type, None)
        )
    sizes = enumerate(_SIZE.findall(match["sizes"]))
    shape = tuple(unnamed_dimension(name, axis) if n == "?" else int(n) for axis, n in sizes)
    return TensorSpec(name, _DTYPES.get(match["element"], match["element"]), shape)


def with_shape(type: str, shape: list[int | str]) -> str:
    """The tensor type with the sizes in `shape`, where a name stands for a dynamic one."""
    match = _BUILTIN.fullmatch(type) or _TORCH.fullmatch(type)
    assert match
    sizes = iter(shape)
    text = _SIZE.sub(lambda _: "?" if isinstance(n := next(sizes), str) else str(n), match["sizes"])
    return type[: match.start("sizes")] + text + type[match.end("sizes") :]
