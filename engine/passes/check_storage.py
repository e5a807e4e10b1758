"""The step that stops a Vulkan build whose architecture cannot hold its tensors."""

import re

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.mlir.types import tensor_of
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step
from passbench.engine.targets.narrow_storage import unstorable

_BINDING = re.compile(r"dispatch\.tensor<\w+:(tensor<[^<>]*>)")


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    """A stock build only warns, since it has to give what iree-compile gives."""
    text = program.text()
    if fault := unstorable(text, (tensor_of("", type) for type in _BINDING.findall(text))):
        if dict(step.options)["stock"] == "false":
            raise StepFailed(fault)
        compiler.warn(fault)
    return program
