"""Reads the log of `--mlir-print-ir-before-all` with `--mlir-print-ir-after-all`."""

import re
from dataclasses import dataclass, field

AUTO_INPUT = "iree-auto-input-conversion"
ADAPTOR = "iree-op-pipeline-adaptor"
MODULE = "builtin.module"

_HEADER = re.compile(
    r"^// -----// IR Dump (Before|After) .*?( Failed)?: ([\w-]+)(?:\{(.*)\})? "
    r"\('([\w.]+)' operation(?:: @(.*))?\) //----- //$",
    re.MULTILINE,
)


@dataclass
class Run:
    """One execution of a pass, with those inside it. `dump` is None if it did not succeed."""

    name: str
    options: str = ""
    op: str = MODULE
    symbol: str | None = None
    inner: "list[Run]" = field(default_factory=list)
    dump: str | None = None


def runs_in(log: str) -> list[Run]:
    stack = [Run("")]
    for header in _HEADER.finditer(log):
        when, failed, name, options, op, symbol = header.groups()
        if when == "Before":
            stack[-1].inner.append(Run(name, options or "", op, symbol))
            stack.append(stack[-1].inner[-1])
        elif failed:
            stack.pop()
        else:
            # Warnings can follow the module, whose closing brace is the first at the margin.
            stack.pop().dump = log[header.end() : log.find("\n}", header.end()) + 2]
    return stack[0].inner


def one_run_a_pass(runs: list[Run]) -> list[Run]:
    """A nested pipeline runs once on every op of a kind. Keep what ran on the last."""
    kept: list[Run] = []
    last: dict[str, str | None] = {}
    for run in reversed(runs):
        if run.op == MODULE:
            last = {}
        if last.setdefault(run.op, run.symbol) == run.symbol:
            kept.append(run)
    return kept[::-1]
