"""The ways in which a build goes wrong, and whether two builds have the same fault."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from passbench.engine.checks.difference import Difference
from passbench.engine.errors import ModelError
from passbench.engine.trace.results import Trace

RUN = "run"
# What changes as a model shrinks: names, numbers, types, and all after the first of a list.
_PARTICULARS = re.compile(r" at nodes? .*|(?:tensor|memref|vector)<.*|[%@#][\w$.]+|\d+")


@dataclass(frozen=True)
class Fault:
    """`kind` is error, crash, hang or mismatch. `stage` is a step's id, or RUN.

    `node` is the source node that the compiler's message is about, if it is about one.
    """

    kind: str
    stage: str
    message: str
    node: str = ""
    signature: str = ""

    @staticmethod
    def of_build(trace: Trace) -> "Fault | None":
        if not (failure := trace.failure):
            return None
        node = next((d.node for d in failure.diagnostics if d.node and d.severity == "error"), "")
        name = trace.pipeline.step(failure.step).name
        return _failure(failure.step, f"{name} failed: {failure.error}", failure.error, node)

    @staticmethod
    def of_run(error: ModelError) -> "Fault":
        return _failure(
            RUN, str(error), re.sub(r"^The run of .*? (?=crashed|timed|was)", "", str(error))
        )

    @staticmethod
    def of_outputs(found: Sequence[Difference]) -> "Fault | None":
        if not (wrong := next((each for each in found if not each.matches), None)):
            return None
        nans = any(each.nans[0] > each.nans[1] for each in found)
        return Fault("mismatch", RUN, str(wrong), signature="NaN" if nans else "")

    def as_data(self) -> dict[str, str]:
        return {"kind": self.kind, "stage": self.stage, "message": self.message}

    def is_like(self, other: "Fault | None") -> bool:
        """A hang is caught wherever its time runs out, which may be a step sooner or later."""
        if other is None or self.kind != other.kind:
            return False
        if self.kind == "hang":
            return self.stage.partition("/")[0] == other.stage.partition("/")[0]
        return (self.stage, self.signature) == (other.stage, other.signature)


def _failure(stage: str, message: str, cause: str, node: str = "") -> Fault:
    if "timed out after" in cause:
        kind = "hang"
    elif re.search(r"crashed \(|was killed|out of memory|exited with", cause):
        kind = "crash"
    else:
        kind = "error"
    return Fault(kind, stage, message, node, _PARTICULARS.sub("", cause))
