"""Orders and names what an exported program returns."""

from collections.abc import Sequence
from typing import Any

from torch.export.graph_signature import OutputKind

from passbench.engine.frontends.torch.loader import saved_name

_RESULTS = (OutputKind.USER_OUTPUT, OutputKind.LOSS_OUTPUT)
_GRADIENTS = (OutputKind.GRADIENT_TO_PARAMETER, OutputKind.GRADIENT_TO_USER_INPUT)
_WRITTEN = (
    OutputKind.BUFFER_MUTATION,
    OutputKind.PARAMETER_MUTATION,
    OutputKind.USER_INPUT_MUTATION,
)


def own_outputs(program: Any, returned: Sequence[Any]) -> list[tuple[str, Any]]:
    """Of the values that its graph returns, the results of `forward` and then the gradients."""
    results = _of_kinds(program, returned, _RESULTS)
    gradients = _of_kinds(program, returned, _GRADIENTS)
    return [
        *((f"result{number}", value) for number, (_, value) in enumerate(results)),
        *((f"{saved_name(program, target)}.grad", value) for target, value in gradients),
    ]


def written_outputs(program: Any, returned: Sequence[Any]) -> list[tuple[str, Any]]:
    """The new values of what it writes to, each under the name of the old one."""
    written = _of_kinds(program, returned, _WRITTEN)
    return [(saved_name(program, target), value) for target, value in written]


def _of_kinds(
    program: Any, returned: Sequence[Any], kinds: Sequence[OutputKind]
) -> list[tuple[str, Any]]:
    pairs = zip(program.graph_signature.output_specs, returned, strict=True)
    return [(spec.target, x) for spec, x in pairs if spec.kind in kinds and x is not None]
