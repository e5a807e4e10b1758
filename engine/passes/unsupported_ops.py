"""Fails a build early, with every op that IREE cannot lower. IREE itself stops at the first."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from passbench.engine.compiler.diagnostics import Diagnostic, StepFailed
from passbench.engine.compiler.mlir.program import all_ops
from passbench.engine.compiler.session import Compiler
from passbench.engine.model.graph import first_few
from passbench.engine.passes.op_sources import OpSources

_PLACES_SHOWN = 4


@dataclass(frozen=True)
class Unsupported:
    """`what` names the op as its framework does, and `advice` is a sentence with a way round."""

    what: str
    advice: str


def refuse_unsupported(
    module: Any, judge: Callable[[Any], Unsupported | None], compiler: Compiler
) -> None:
    """Reports each op that `judge` objects to, and raises StepFailed with a summary of them."""
    if found := [(op, kind) for op in all_ops(module) if (kind := judge(op))]:
        raise StepFailed(report_unsupported(module, found, compiler))


def report_unsupported(
    module: Any, found: list[tuple[Any, Unsupported]], compiler: Compiler
) -> str:
    """Gives each op a diagnostic, and returns a summary."""
    sources, places = OpSources(module), defaultdict(list)
    for op, kind in found:
        source = sources.of(op)
        places[kind].append(str(source))
        message = f"Unsupported: {kind.what} at {source}"
        compiler.report(Diagnostic("error", message, kind.advice, str(op.location)))
    listed = "; ".join(f"{kind.what} at {_some(each)}" for kind, each in places.items())
    advice = " ".join(dict.fromkeys(kind.advice for kind in places))
    return f"IREE cannot lower {listed}. {advice}"


def _some(places: list[str]) -> str:
    places = list(dict.fromkeys(places))
    return first_few(places, _PLACES_SHOWN)
