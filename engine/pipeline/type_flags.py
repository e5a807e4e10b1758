"""The flags that demote or promote types."""

from collections.abc import Iterable

DEMOTE_F64 = "--iree-input-demote-f64-to-f32"
# The element types that `--iree-input-NAME` replaces, in the order in which IREE applies them.
CONVERSIONS = {
    "demote-f64-to-f32": {"float64": "float32", "complex128": "complex64"},
    "demote-f32-to-f16": {"float32": "float16"},
    "promote-f16-to-f32": {"float16": "float32"},
    "promote-bf16-to-f32": {"bfloat16": "float32"},
    "demote-i64-to-i32": {"int64": "int32", "uint64": "uint32"},
}
# How LLVM's option parser spells true.
_ON = ("", "true", "True", "TRUE", "1")


def demotes_f64(flags: tuple[str, ...]) -> bool:
    """Whether the user has asked for f32 in the place of f64, in the signature too."""
    return _is_on(DEMOTE_F64, flags)


def conversions_in(flags: tuple[str, ...]) -> list[str]:
    """The keys of CONVERSIONS that the flags ask for."""
    return [name for name in CONVERSIONS if _is_on(f"--iree-input-{name}", flags)]


def converted_types(flags: tuple[str, ...]) -> dict[str, str]:
    """The type that a build computes in, for each type that the flags replace. NumPy's names."""
    return types_after(conversions_in(flags))


def types_after(conversions: Iterable[str]) -> dict[str, str]:
    """One conversion may take the result of another, as from f64 through f32 to f16."""
    types: dict[str, str] = {}
    for name in conversions:
        replaced = CONVERSIONS[name]
        types = replaced | {source: replaced.get(now, now) for source, now in types.items()}
    return {source: now for source, now in types.items() if source != now}


def _is_on(switch: str, flags: tuple[str, ...]) -> bool:
    values = [flag.partition("=")[2] for flag in flags if flag.partition("=")[0] == switch]
    return bool(values) and values[-1] in _ON
