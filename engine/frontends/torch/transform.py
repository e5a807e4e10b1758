"""Runs the passes that rewrite an imported PyTorch model. For workers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from passbench.engine.compiler.diagnostics import Findings, Rewrite
from passbench.engine.compiler.mlir.program import as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.frontends.torch.rewrites.calls import Call
from passbench.engine.frontends.torch.rewrites.cleanup import clean_up
from passbench.engine.frontends.torch.rewrites.decompositions import DECOMPOSITION
from passbench.engine.frontends.torch.rewrites.library import rules_for
from passbench.engine.frontends.torch.rewrites.rules import Rule
from passbench.engine.frontends.torch.rewrites.sweep import sweep
from passbench.engine.frontends.torch.unsupported import unknown_to_iree
from passbench.engine.passes.unsupported_ops import refuse_unsupported
from passbench.engine.pipeline.steps import Step


def decompose(step: Step, program: Program, compiler: Compiler) -> Program:
    """An op that has a rule of Passbench's is left to that, as its decomposition does not serve."""

    def decomposition_for(call: Call) -> list[Rule]:
        return [DECOMPOSITION] if DECOMPOSITION.applies(call) and not rules_for(call) else []

    return _swept(program, compiler, decomposition_for)


def rewrite(step: Step, program: Program, compiler: Compiler) -> Program:
    def rules_then_decomposition(call: Call) -> list[Rule]:
        rules = rules_for(call)
        return [*rules, DECOMPOSITION] if rules and DECOMPOSITION.applies(call) else rules

    return _swept(program, compiler, rules_then_decomposition)


def rewrite_without_pytorch(step: Step, program: Program, compiler: Compiler) -> Program:
    """Nothing is cleaned up: in MLIR from elsewhere, an unused op may write in place."""
    module = as_mlir(program).for_change()
    rewrites: list[Rewrite] = []
    # An op may need several edits. None applies to its own result.
    while fired := sweep(module, partial(rules_for, only_edits=True)):
        rewrites += fired
        module.verify()
    compiler.findings = Findings(rewrites=tuple(rewrites))
    return program


def _swept(program: Program, compiler: Compiler, rules: Callable[[Call], list[Rule]]) -> Program:
    module = as_mlir(program).for_change()
    if rewrites := sweep(module, rules):
        clean_up(module)
        module.verify()
    compiler.findings = Findings(rewrites=rewrites)
    return program


def check_support(step: Step, program: Program, compiler: Compiler) -> Program:
    refuse_unsupported(as_mlir(program).module, unknown_to_iree, compiler)
    return program


class TransformLoop:
    """Ends with the first round in which nothing is rewritten."""

    def __init__(self, settings: dict[str, int], compiler: Compiler) -> None:
        self.round = 0
        self._most_rounds, self._compiler = settings["threshold"], compiler
        self._changed = True

    def next_round(self, program: Program) -> bool:
        if self._changed and self.round == self._most_rounds:
            self._compiler.warn(f"Ops were left after round {self.round}. Raise the threshold.")
        if not self._changed or self.round == self._most_rounds:
            return False
        self.round, self._changed = self.round + 1, False
        return True

    @contextmanager
    def running(self, step: Step, program: Program) -> Iterator[Step]:
        yield step
        self._changed |= bool(self._compiler.findings.rewrites)
