"""Has a SPIR-V kernel reduce within each thread, if IREE cannot share it out over a subgroup.

IREE chooses that pipeline by the reduction alone. An op beside it that the pipeline cannot share
out, such as a gather or an index, then leaves vectors that are too long for SPIR-V. Which ops do so
depends on how they fold, so a copy of each such kernel is translated to find out.
"""

from typing import Any

from iree.compiler import ir
from iree.compiler.passmanager import PassManager

from passbench.engine.compiler.mlir.kernels import executables_in, text_without_resources
from passbench.engine.compiler.mlir.linalg_loops import reduced_loops
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.passes.correct_gpu_description import redescribe, without_subgroup_ops
from passbench.engine.passes.load_emulated_types_singly import has_emulated_types
from passbench.engine.pipeline.steps import Step
from passbench.engine.storage.cache import Cache, key_of

_CONFIGURE = "builtin.module(hal.executable(iree-hal-configure-executables))"
_TRANSLATE = "builtin.module(hal.executable(iree-hal-translate-all-executables))"
_ACROSS_A_SUBGROUP = "spirv_pipeline<SubgroupReduce>"


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    said = compiler.take_diagnostics()
    for executable in executables_in(mlir.module).values():
        if not any(map(reduced_loops, all_ops(executable))):
            continue
        for variant in [op for op in all_ops(executable) if op.name == "hal.executable.variant"]:
            # That pipeline also loads vectors, which `load-emulated-types-singly` could not undo.
            if has_emulated_types(variant) or _fails(executable, compiler):
                mlir.for_change()
                redescribe(variant, "target", without_subgroup_ops)
    # What the copies said is no news of this build.
    compiler.take_diagnostics()
    for diagnostic in said:
        compiler.report(diagnostic)
    return program


def _fails(executable: Any, compiler: Compiler) -> bool:
    key = key_of("fails across a subgroup", text_without_resources(executable), compiler.flags)
    return Cache.default().remembered(key, lambda: _copy_fails(executable))


def _copy_fails(executable: Any) -> bool:
    module = ir.Module.create(ir.Location.unknown(executable.context))
    copy = executable.clone(ip=ir.InsertionPoint(module.body))
    if not _survives(module, _CONFIGURE) or _ACROSS_A_SUBGROUP not in text_without_resources(copy):
        return False
    return not _survives(module, _TRANSLATE)


def _survives(module: Any, pipeline: str) -> bool:
    try:
        PassManager.parse(pipeline, module.context).run(module.operation)
    except ir.MLIRError:
        return False
    return True
